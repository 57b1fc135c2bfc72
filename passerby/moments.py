"""Times as users type and read them on the command line."""

import re
import time
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo

from passerby_shared.errors import PasserbyError


@dataclass(frozen=True)
class Timekeeping:
    """How a data folder tells the time: a replay's as in its report."""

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

    def write(self, moment: datetime) -> str:
        if self.origin is None:
            return f"{moment.astimezone(self.zone):%F %T}"
        return str(timedelta(seconds=max(int(moment.timestamp() - self.origin), 0)))


def _offset(text: str) -> float:
    if not re.fullmatch(r"\s*\d{1,9}(:\d\d){0,2}\s*", text):
        raise PasserbyError(
            f"this footage has no dates, so write {text!r} as 0:01:30 from its start"
        )
    return sum(int(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
