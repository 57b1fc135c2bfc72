"""The site in figures, as JSON and as CSV."""

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import chain
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from passerby_hub.analytics.periods import DAY, Range, Step, midnight
from passerby_hub.analytics.visitors import Visitors
from passerby_hub.store.queries import places, presence, site
from passerby_hub.store.queries.report import Report, read_report
from passerby_hub.store.queries.tracks import latest_time
from passerby_hub.store.shapes import has_staff_zone
from passerby_hub.store.visitors import count_visitors
from passerby_hub.web.context import Context, Given, Moment
from passerby_shared.errors import PasserbyError
from passerby_shared.spreadsheet import BYTE_ORDER_MARK, csv_text

router = APIRouter(prefix="/api", tags=["site"])
Rows = Iterable[Iterable[object]]
Table = tuple[str, Iterable[Rows]]  # the columns' names, and the rows in batches
Day = Annotated[
    date | None, Query(ge=date(1971, 1, 1), le=date(9000, 1, 1), description="In `zone`")
]
Staff = Annotated[
    bool | None, Query(description="Whether staff count; by default, unless a zone is staff-only")
]
Place = Annotated[
    list[str],
    Query(
        min_length=1, max_length=3, description="Camera; camera, zone; or camera, line, in or out"
    ),
]
QUARTILES = "low_seconds median_seconds high_seconds"


def present(context: Context) -> float:
    """In a replay's output, time stopped just after the last person was seen."""
    with context.reading() as db:
        latest = latest_time(db) if context.recorded else None
    return time.time() if latest is None else latest + 1


def _counts_staff(context: Given, staff: Staff = None) -> bool:
    with context.reading() as db:
        return not has_staff_zone(db) if staff is None else staff


def _zone(
    context: Given,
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
    context: Given,
    staff: Annotated[bool, Depends(_counts_staff)],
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
    end = until.timestamp() if until else present(context)
    end = min(midnight(last_day + timedelta(1), zone), end) if last_day else end
    start = midnight(first_day, zone) if first_day else since.timestamp() if since else end - DAY
    asked = Range(start, end, staff, zone)
    if not earlier:
        return asked
    asked.check_length("day", 36500)
    return asked.earlier(52 * 7 if earlier == "year" else None)


Asked = Annotated[Range, Depends(_range)]


class VisitorFigures(BaseModel):
    total: Visitors
    periods: list[site.Period]


@router.get("/report")
def report(context: Given, asked: Asked, step: Step = "hour") -> Report:
    """Visitors, crossings of lines and stays in zones. Reaches back beyond the stored tracks."""
    with context.reading() as db:
        return read_report(db, asked, step)


@router.get("/now")
def now(context: Given, staff: Annotated[bool, Depends(_counts_staff)]) -> presence.Now:
    """How many are inside the site, and who is in each zone."""
    working = {camera.name for camera in context.host.cameras() if camera.up}
    with context.reading() as db:
        return presence.read_now(db, time.time(), working, staff)


@router.get("/occupancy")
def occupancy(context: Given, asked: Asked) -> presence.Occupancy:
    """How many were inside the site, through a range of up to two days."""
    with context.reading() as db:
        return presence.read_occupancy(db, asked)


@router.get("/dwell")
def dwell(context: Given, asked: Asked) -> list[places.ZoneDwell]:
    """How long stays in each zone lasted."""
    with context.reading() as db:
        return places.measure_dwells(db, asked)


@router.get("/transit")
def transit(context: Given, asked: Asked, origin: Place, destination: Place) -> places.Transit:
    """The time from leaving one place to next reaching another, whatever lies between."""
    with context.reading() as db:
        return places.measure_transit(db, asked, origin, destination)


@router.get("/visitors")
def visitors(context: Given, asked: Asked, step: Step = "hour") -> VisitorFigures:
    """How many different people arrived, with an interval: in all, and by hour or day."""
    with context.reading() as db:
        total = count_visitors(db, asked.since, asked.until, asked.staff)
        return VisitorFigures(total=total, periods=site.visitor_periods(db, asked, step))


@router.get("/traffic")
def traffic(context: Given, asked: Asked) -> site.Traffic:
    """Direct flows between cameras with their transit times, and dwell times in cameras."""
    with context.reading() as db:
        return site.measure_traffic(db, asked)


@router.get(
    "/export/{table}.csv",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/csv": {}}}},
)
def export(
    context: Given,
    table: Literal["report", "zones", "visitors", "flows", "dwells", "tracks"],
    asked: Asked,
    step: Step = "hour",
) -> StreamingResponse:
    """The same figures, or every track that began in the range, for a spreadsheet."""
    header, batches = _table(context, table, asked, step)
    return StreamingResponse(
        chain([BYTE_ORDER_MARK + csv_text([header.split()])], map(csv_text, batches)),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="{table}.csv"'},
    )


def _table(context: Context, name: str, asked: Range, step: Step) -> Table:
    if name == "report":
        return "start measure camera name value watched", [_report_rows(context, asked, step)]
    if name == "zones":
        return "camera zone stays median_seconds p90_seconds", [
            [
                (z.camera, z.name, z.count, z.median_seconds, z.p90_seconds)
                for z in dwell(context, asked)
            ]
        ]
    if name == "visitors":
        periods = visitors(context, asked, step).periods
        return "start estimate low high ids", [
            [(_time_cell(context, p.start), *astuple(p.visitors)) for p in periods]
        ]
    if name == "flows":
        flows = traffic(context, asked).flows
        return f"origin destination count {QUARTILES}", [
            [(f.origin, f.destination, f.count, *_quartile_cells(f.seconds)) for f in flows]
        ]
    if name == "dwells":
        dwells = traffic(context, asked).dwells
        return f"camera visits {QUARTILES}", [
            [(d.camera, d.visits, *_quartile_cells(d.seconds)) for d in dwells]
        ]
    return "track person camera entry exit probability linked_by", _track_rows(context, asked)


def _report_rows(context: Context, asked: Range, step: Step) -> Rows:
    whole = report(context, asked, step)
    columns = [("visitors", "", "", whole.visitors.estimate, whole.visitors.watched)]
    for line in whole.lines:
        for measure, series in ("in", line.inward), ("out", line.outward):
            columns.append((measure, line.camera, line.name, series, line.watched))
    for zone in whole.zones:
        for measure, series in ("people", zone.people), ("seconds", zone.seconds):
            columns.append((measure, zone.camera, zone.name, series, zone.watched))
    return [
        (_time_cell(context, start), *names, series.values[at], watched[at])
        for at, start in enumerate(whole.starts)
        for *names, series, watched in columns
    ]


def _track_rows(context: Context, asked: Range) -> Iterator[Rows]:
    """Each batch is a snapshot of its own, as a slow reader must not hold the journal."""

    def cell(seconds: float) -> str | float:
        return _time_cell(context, asked.moment(seconds), "milliseconds")

    after = asked.since, 0
    while True:
        with context.reading() as db:
            rows = site.tracks_after(db, asked, after)
        if not rows:
            return
        yield [(*row[:3], cell(row[3]), cell(row[4]), *row[5:]) for row in rows]
        after = rows[-1][3], rows[-1][0]


def _time_cell(context: Context, moment: datetime, timespec: str = "seconds") -> str | float:
    if context.origin is None:
        return moment.isoformat(timespec=timespec)
    return max(round(moment.timestamp() - context.origin, 2), 0.0)


def _quartile_cells(seconds: site.Seconds | None) -> tuple[float | None, ...]:
    return (seconds.low, seconds.median, seconds.high) if seconds else (None,) * 3
