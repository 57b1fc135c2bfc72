"""Cuts a range of time into a zone's minutes, hours or days. A zone of None is the machine's."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import count, takewhile
from math import ceil
from typing import Literal, Self

from passerby_shared.errors import PasserbyError

Step = Literal["minute", "hour", "day"]
HOUR, DAY = 3600, 86400
STEP_SECONDS = {"minute": 60, "hour": HOUR, "day": DAY}
MAX_PERIODS = 2400  # 100 days of hours


@dataclass(frozen=True)
class Range:
    """What a figure is asked for: from `since` to just before `until`."""

    since: float
    until: float
    staff: bool  # whether they are counted
    zone: tzinfo | None

    def moment(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, self.zone).astimezone(self.zone)

    def check_length(self, step: Step, most: int = MAX_PERIODS) -> None:
        if (self.until - self.since) / STEP_SECONDS[step] > most:
            raise PasserbyError(f"that range has over {most} {step}s: ask for a shorter one")

    def starts(self, step: Step) -> list[float]:
        """Of each period that the range touches. The first may lie before the range."""
        local = self.moment(self.since)
        if step == "day":
            starts = (midnight(local.date() + timedelta(n), self.zone) for n in count())
        else:
            first = local.replace(minute=local.minute * (step == "minute"), second=0, microsecond=0)
            starts = (start for start in count(first.timestamp(), STEP_SECONDS[step]))
        return list(takewhile(lambda start: start < self.until, starts))

    def edges(self, step: Step) -> list[float]:
        """Of those periods, with the first and the last cut to the range."""
        starts = self.starts(step)
        return [self.since, *starts[1:], self.until] if starts else [self.since]

    def earlier(self, days: int | None = None) -> Self:
        """The same times on the clock, that many days before: by default as many as it touches."""
        since, until = (datetime.fromtimestamp(t, self.zone) for t in (self.since, self.until))
        shift = timedelta(days or max(ceil((until - since) / timedelta(1)), 1))
        return replace(self, since=(since - shift).timestamp(), until=(until - shift).timestamp())


def midnight(day: date, zone: tzinfo | None) -> float:
    """When that day begins."""
    return datetime.combine(day, time(), zone).timestamp()
