"""The query parameters that choose a range of time, its zone, and whether staff count."""

import re
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from fastapi import Depends, Query

from passerby_hub.analytics.periods import DAY, Range, midnight
from passerby_hub.store.shapes import has_staff_zone
from passerby_hub.web.context import ContextDep, Moment
from passerby_shared.errors import PasserbyError

Day = Annotated[
    date | None, Query(ge=date(1971, 1, 1), le=date(9000, 1, 1), description="In `zone`")
]
Staff = Annotated[
    bool | None, Query(description="Whether staff count; by default, unless a zone is staff-only")
]


def _counts_staff(context: ContextDep, staff: Staff = None) -> bool:
    with context.reading() as db:
        return not has_staff_zone(db) if staff is None else staff


StaffDep = Annotated[bool, Depends(_counts_staff)]


def _zone(
    context: ContextDep,
    zone: Annotated[
        str | None,
        Query(
            pattern=r"^[\w+/:-]{1,40}$", description="An IANA name or +02:00; the site's, or UTC"
        ),
    ] = None,
) -> tzinfo:
    try:
        if zone and re.fullmatch(r"[+-]\d\d:?\d\d", zone):
            return datetime.strptime(zone, "%z").tzinfo or UTC
        return ZoneInfo(zone) if zone else context.zone or UTC
    except (KeyError, ValueError, OSError):
        raise PasserbyError("unknown time zone: give a name such as Europe/Paris") from None


def _range(
    context: ContextDep,
    staff: StaffDep,
    zone: Annotated[tzinfo, Depends(_zone)],
    since: Annotated[Moment | None, Query(description="By default, a day before `until`")] = None,
    until: Annotated[Moment | None, Query(description="By default, the present")] = None,
    first_day: Day = None,
    last_day: Day = None,
    earlier: Annotated[
        Literal["period", "year"] | None,
        Query(description="Instead, the same length of time just before, or 52 weeks before"),
    ] = None,
) -> Range:
    end = until.timestamp() if until else context.now()
    end = min(midnight(last_day + timedelta(1), zone), end) if last_day else end
    start = midnight(first_day, zone) if first_day else since.timestamp() if since else end - DAY
    asked = Range(start, end, staff, zone)
    if not earlier:
        return asked
    asked.check_length("day", 36500)
    return asked.earlier(52 * 7 if earlier == "year" else None)


RangeDep = Annotated[Range, Depends(_range)]
