"""Times as users type them on the command line."""

import time
from datetime import date, datetime

from passerby_shared.errors import PasserbyError


def read_moment(text: str, is_end: bool) -> float:
    """Seconds since 1970. A date alone means the whole of that day."""
    if text.strip().lower() == "now":
        return time.time()
    try:
        moment = datetime.fromisoformat(text.strip())
        if is_end and len(text.strip()) <= len(str(date.max)):
            moment = datetime.combine(moment, datetime.max.time())
        return max(moment.timestamp(), 0)
    except (ValueError, OverflowError):
        raise PasserbyError(
            f'{text!r} is not a time: write it as "2026-03-01 14:30" or "2026-03-01T13:30:00Z"'
        ) from None
