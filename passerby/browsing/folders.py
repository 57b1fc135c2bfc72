"""A folder that a user names, a hub's data or a replay's output, and how it tells the time."""

import json
import re
import time
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from pathlib import Path

from passerby.replay.timeline.zones import read_zone
from passerby_hub.store.database import DATABASE_NAME, open_for_reading
from passerby_hub.store.totals import site_zone
from passerby_shared.config.settings import MANIFEST
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.messages import LATEST_TIME

TIME_OF_DAY = re.compile(r"[T ]\d\d:\d\d(?P<seconds>:\d\d)?(?![:.,\d])")


@dataclass(frozen=True)
class Timekeeping:
    """Times as users type and read them on the command line: a replay's as in its report."""

    zone: tzinfo | None = None  # None is this machine's
    origin: float | None = None  # the made-up start of footage that has no dates

    def read(self, text: str, is_end: bool) -> float:
        """Seconds since 1970. A date alone means the whole of that day."""
        if text.strip().lower() == "now":
            return time.time()
        if self.origin is not None:
            return self.origin + _offset(text)
        try:
            moment = datetime.fromisoformat(text.strip())
            if is_end and len(text.strip()) <= len(str(date.max)):
                moment = datetime.combine(moment, datetime.max.time())
            return max(moment.replace(tzinfo=moment.tzinfo or self.zone).timestamp(), 0)
        except (ValueError, OverflowError):
            raise PasserbyError(
                f'{text!r} is not a time: write it as "2026-03-01 14:30" or "2026-03-01T13:30:00Z"'
            ) from None

    def read_range(self, start: str | None, end: str | None) -> tuple[float, float]:
        """For a search, which takes in all of the last day, minute or second that is named."""
        since = self.read(start, False) if start else 0
        until = self.read(end, True) if end else LATEST_TIME
        if end and (clock := TIME_OF_DAY.search(end)):
            until += (1 if clock["seconds"] else 60) - 1e-3
        elif end and self.origin is not None:
            until += 1 - 1e-3
        if since > until:
            raise PasserbyError("--from is after --to: swap them")
        return since, until

    def write(self, moment: datetime) -> str:
        if self.origin is None:
            return f"{moment.astimezone(self.zone):%Y-%m-%d %H:%M:%S %Z}"
        return str(timedelta(seconds=max(int(moment.timestamp() - self.origin), 0)))


def timekeeping_of(folder: Path) -> Timekeeping:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        return Timekeeping(read_zone(manifest["zone"]), manifest["origin"])
    except (FileNotFoundError, NotADirectoryError):
        if not (folder / DATABASE_NAME).is_file():
            return Timekeeping()
        with closing(open_for_reading(folder / DATABASE_NAME)) as db:
            return Timekeeping(site_zone(db))
    except (ValueError, LookupError, TypeError):
        raise PasserbyError(f"{folder / MANIFEST} is damaged: replay the footage again") from None


def database_in(folder: Path) -> Path:
    if not (folder / DATABASE_NAME).is_file():
        raise PasserbyError(
            f"there is no {DATABASE_NAME} in {folder}: name the output folder of a replay, "
            "or the data folder of a hub that has run"
        )
    return folder / DATABASE_NAME


def _offset(text: str) -> float:
    if not re.fullmatch(r"\s*\d{1,9}(:\d\d){0,2}\s*", text):
        raise PasserbyError(
            f"this footage has no dates, so write {text!r} as 0:01:30 from its start"
        )
    return sum(int(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
