"""Turns the wall-clock times in names into moments."""

import re
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo, available_timezones

from passerby.replay.timeline.patterns import stated_zone
from passerby_shared.errors import PasserbyError

if TYPE_CHECKING:  # it imports the decoder
    from passerby.replay.timeline.clips import Timeline


def read_zone(zone: str | tzinfo | None) -> tzinfo | None:
    """Takes Europe/Berlin, UTC, +02:00 or UTC+2."""
    if not isinstance(zone, str):
        return zone
    known = {name.lower(): name for name in available_timezones()}
    if name := known.get(zone.strip().lower().replace(" ", "_")):
        return ZoneInfo(name)
    if re.search(r"\d", zone) and (fixed := stated_zone(zone.strip())):
        return fixed
    raise PasserbyError(f"{zone!r} is no time zone: give a name such as Europe/Berlin, or +02:00")


def zone_name(timeline: "Timeline") -> str | None:
    """As `read_zone` takes it."""
    if timeline.zone is None:
        return None
    first = next(iter(timeline.cameras.values()))[0]
    return getattr(timeline.zone, "key", None) or f"{timeline.moment(first.start):%z}"[:5]


def timestamp(moment: datetime, zone: tzinfo | None, source: object, trust_fold: bool) -> float:
    """A moment with no zone of its own is in `zone`, or else in this machine's."""
    if not 1970 <= moment.year < 2170:
        raise PasserbyError(f"{source} cannot begin in the year {moment.year}: check --start")
    if moment.tzinfo:
        return moment.timestamp()
    first, second = (moment.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    if first == second or (trust_fold and first < second):
        return second if moment.fold else first
    raise PasserbyError(
        f"{source} begins at {moment:%H:%M} on the night that the clocks change, a time that "
        f"{'comes twice' if first < second else 'does not exist'}: give the recorder's offset "
        "from UTC, as in --timezone +01:00"
    )
