"""The patterns that describe a recorder's file names: strftime codes, wildcards and {fields}."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, tzinfo
from email.utils import parsedate_to_datetime

from passerby_shared.errors import PasserbyError

Fields = Mapping[str, str]

CODES = {
    "%Y": r"(?P<year>19[79]\d|20\d\d)",
    "%y": r"(?P<year>\d\d)",
    "%m": r"(?P<month>0[1-9]|1[0-2])",
    "%-m": r"(?P<month>0?[1-9]|1[0-2])",
    "%d": r"(?P<day>0[1-9]|[12]\d|3[01])",
    "%-d": r"(?P<day>0?[1-9]|[12]\d|3[01])",
    "%H": r"(?P<hour>[01]\d|2[0-3])",
    "%-H": r"(?P<hour>[01]?\d|2[0-3])",
    "%I": r"(?P<hour>0[1-9]|1[0-2])",
    "%-I": r"(?P<hour>0?[1-9]|1[0-2])",
    "%p": r"(?P<half>[aApP][mM])",
    "%M": r"(?P<minute>[0-5]\d)",
    "%S": r"(?P<second>[0-5]\d)",
    "%f": r"(?P<fraction>\d{3}|\d{6})",
    "%z": r"(?P<zone>Z|(?!-00)[+-](?:0\d|1[0-4])[:_]?(?:00|30|45))",
    "%Z": r"(?P<zone>(?:GMT|UTC)(?:[+-]\d\d?(?:[.:_]\d\d)?)?|[ECMP][SD]T)",
    "%s": r"(?P<unix>1[4-9]\d{8})(?:\.?(?P<fraction>\d{3}|\d{6}))?",
    "%%": "%",
    "*": r"[^/]*?",
    "?": r"[^/]",
    "{camera}": r"(?P<camera>[^/]*?)",
    "{part}": r"(?P<part>\d+)",
    "{number}": r"\d+",
}
TOKEN = re.compile(r"%-?.|\{\w+\}|.", re.DOTALL)
MAX_WILDCARDS = 6  # each multiplies the time that a name which does not match can take


def translate(pattern: str, codes: Mapping[str, str] = CODES) -> re.Pattern:
    """A code that comes twice, as for a start and an end, is read where it comes first."""
    pieces, seen = [], set()
    for token in TOKEN.findall(pattern):
        if len(token) > 1 and token not in codes:
            raise PasserbyError(f"--pattern has {token}, which is none of {' '.join(CODES)}")
        piece = codes.get(token) or re.escape(token)
        for name in re.findall(r"\?P<(\w+)>", piece):
            piece = piece.replace(f"?P<{name}>", "?:") if name in seen else piece
            seen.add(name)
        pieces.append(piece)
    if pattern.count("*") > MAX_WILDCARDS:
        raise PasserbyError(f"--pattern may have at most {MAX_WILDCARDS} of *")
    return re.compile("".join(pieces))


def start_in(fields: Fields) -> datetime | time | None:
    """Raises ValueError for a day that does not exist."""
    microseconds = int(fields.get("fraction", "").ljust(6, "0"))
    if "unix" in fields:
        return datetime.fromtimestamp(int(fields["unix"]), UTC).replace(microsecond=microseconds)
    if "hour" not in fields:
        return None
    hour, minute, second = (int(fields.get(name, 0)) for name in ("hour", "minute", "second"))
    if "half" in fields:
        hour = hour % 12 + 12 * (fields["half"].lower() == "pm")
    clock = time(hour, minute, second, microseconds, stated_zone(fields.get("zone", "")))
    if not {"year", "month", "day"} <= fields.keys():
        return clock
    year = int(fields["year"].rjust(3, "0").rjust(4, "2"))
    return datetime.combine(date(year, int(fields["month"]), int(fields["day"])), clock)


def stated_zone(text: str) -> tzinfo | None:
    """Reads +02:00, UTC+2, Z, GMT and the North American names, such as CST."""
    if offset := re.fullmatch(r"(?i)(?:UTC|GMT)?([+-])([01]?\d)[.:_]?([0-5]\d)?", text):
        text = f"{offset[1]}{offset[2]:0>2}{offset[3] or '00'}"
    elif not re.fullmatch(r"Z|UTC|GMT|[ECMP][SD]T", text):
        return None
    return parsedate_to_datetime(f"1 Jan 2000 00:00 {text}").tzinfo or UTC
