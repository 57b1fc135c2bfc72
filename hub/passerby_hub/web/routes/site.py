"""The site in figures, as JSON and as CSV."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from datetime import datetime
from itertools import chain
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from passerby_hub.analytics.visitors import Visitors, count_visitors
from passerby_hub.store.passages import STAFF
from passerby_hub.store.queries import site
from passerby_hub.store.queries.tracks import latest_time
from passerby_hub.web.context import Context, Given, Moment
from passerby_shared.errors import PasserbyError
from passerby_shared.spreadsheet import BYTE_ORDER_MARK, csv_text

router = APIRouter(prefix="/api", tags=["site"])
Rows = Iterable[Iterable[object]]
EXPORT_BATCH = 2000  # rows read in one snapshot


@dataclass(frozen=True)
class Range:
    since: float
    until: float
    staff: bool
    zone: ZoneInfo
    step: site.Step


def _range(
    context: Given,
    since: Annotated[Moment | None, Query(description="By default, a day before `until`")] = None,
    until: Annotated[Moment | None, Query(description="By default, the present")] = None,
    staff: Annotated[bool, Query(description="Whether staff count")] = True,
    zone: Annotated[str, Query(pattern=r"^[\w+/-]{1,40}$", description="An IANA name")] = "UTC",
    step: site.Step = "hour",
) -> Range:
    end = until.timestamp() if until else present(context)
    try:
        clock = ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise PasserbyError("unknown time zone: give a name such as Europe/Paris") from None
    return Range(since.timestamp() if since else end - 86400, end, staff, clock, step)


Asked = Annotated[Range, Depends(_range)]


class VisitorFigures(BaseModel):
    total: Visitors
    periods: list[site.Period]


def present(context: Context) -> float:
    """In a replay's output, time stopped just after the last person was seen."""
    with context.reading() as db:
        latest = latest_time(db) if context.recorded else None
    return time.time() if latest is None else latest + 1


@router.get("/visitors")
def visitors(context: Given, asked: Asked) -> VisitorFigures:
    """How many different people arrived, with an interval: in all, and by hour or day."""
    with context.reading() as db:
        range_ = asked.since, asked.until, asked.staff
        periods = site.visitors_by_period(db, *range_, asked.step, asked.zone)
        return VisitorFigures(total=count_visitors(db, *range_), periods=periods)


@router.get("/traffic")
def traffic(context: Given, asked: Asked) -> site.Traffic:
    """Flows between cameras with their transit times, and dwell times."""
    with context.reading() as db:
        return site.measure_traffic(db, asked.since, asked.until, asked.staff)


@router.get(
    "/export/{table}.csv",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/csv": {}}}},
)
def export(
    context: Given, table: Literal["visitors", "flows", "dwells", "tracks"], asked: Asked
) -> StreamingResponse:
    """The same figures, or every track that began in the range, for a spreadsheet."""
    quartiles = ("low_seconds", "median_seconds", "high_seconds")
    batches: Iterable[Rows]
    if table == "visitors":
        header: tuple[str, ...] = ("start", "estimate", "low", "high", "ids")
        periods = visitors(context, asked).periods
        batches = [[(p.start.isoformat(), *astuple(p.visitors)) for p in periods]]
    elif table == "flows":
        header = ("origin", "destination", "count", *quartiles)
        flows = traffic(context, asked).flows
        batches = [[(f.origin, f.destination, f.count, *_cells(f.seconds)) for f in flows]]
    elif table == "dwells":
        header = ("camera", "visits", *quartiles)
        dwells = traffic(context, asked).dwells
        batches = [[(d.camera, d.visits, *_cells(d.seconds)) for d in dwells]]
    else:
        header = ("track", "person", "camera", "entry", "exit", "probability")
        batches = _track_rows(context, asked)
    return StreamingResponse(
        chain([BYTE_ORDER_MARK + csv_text([header])], map(csv_text, batches)),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="{table}.csv"'},
    )


def _cells(seconds: site.Seconds | None) -> tuple[float | None, ...]:
    return (seconds.low, seconds.median, seconds.high) if seconds else (None,) * 3


def _track_rows(context: Context, asked: Range) -> Iterator[Rows]:
    query = f"""
        SELECT id, person, camera, started, last_seen, probability FROM tracks
        WHERE (started, id) > (?, ?) AND started < ? AND (? OR person NOT IN ({STAFF}))
        ORDER BY started, id LIMIT {EXPORT_BATCH}
    """

    def text(time: float) -> str:
        return datetime.fromtimestamp(time, asked.zone).isoformat(timespec="milliseconds")

    cursor = (asked.since, 0)
    while True:
        with context.reading() as db:
            rows = db.execute(query, (*cursor, asked.until, asked.staff)).fetchall()
        if not rows:
            return
        yield [(*names, text(entry), text(exit_), chance) for *names, entry, exit_, chance in rows]
        cursor = rows[-1][3], rows[-1][0]
