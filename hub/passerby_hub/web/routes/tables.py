"""The site's figures, and its tracks, as CSV."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple
from datetime import datetime
from itertools import chain
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from passerby_hub.analytics.periods import Range, Step
from passerby_hub.store.queries.site import Seconds, tracks_after
from passerby_hub.web.context import Context, ContextDep
from passerby_hub.web.ranges import RangeDep
from passerby_hub.web.routes import site
from passerby_shared.spreadsheet import BYTE_ORDER_MARK, csv_text

router = APIRouter(prefix="/api", tags=["site"])
Rows = list[tuple]
QUARTILES = "low_seconds median_seconds high_seconds"
COLUMNS = {
    "report": "start measure camera name value watched",
    "zones": "camera zone stays median_seconds p90_seconds",
    "visitors": "start estimate low high ids",
    "flows": f"origin destination count {QUARTILES}",
    "dwells": f"camera visits {QUARTILES}",
    "tracks": "track person camera entry exit probability linked_by",
}


@router.get(
    "/export/{table}.csv",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/csv": {}}}},
)
def export(
    context: ContextDep,
    table: Literal["report", "zones", "visitors", "flows", "dwells", "tracks"],
    asked: RangeDep,
    step: Step = "hour",
) -> StreamingResponse:
    """The same figures, or every track that began in the range, for a spreadsheet."""
    batches: Iterable[Rows] = (
        _track_batches(context, asked)
        if table == "tracks"
        else [_figure_rows(context, table, asked, step)]
    )
    return StreamingResponse(
        chain([BYTE_ORDER_MARK + csv_text([COLUMNS[table].split()])], map(csv_text, batches)),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="{table}.csv"'},
    )


def _figure_rows(context: Context, table: str, asked: Range, step: Step) -> Rows:
    match table:
        case "zones":
            zones = site.dwell(context, asked)
            return [(z.camera, z.name, z.count, z.median_seconds, z.p90_seconds) for z in zones]
        case "visitors":
            periods = site.visitors(context, asked, step).periods
            return [(_time_cell(context, p.start), *astuple(p.visitors)) for p in periods]
        case "flows":
            flows = site.traffic(context, asked).flows
            return [(f.origin, f.destination, f.count, *_quartile_cells(f.seconds)) for f in flows]
        case "dwells":
            dwells = site.traffic(context, asked).dwells
            return [(d.camera, d.visits, *_quartile_cells(d.seconds)) for d in dwells]
    return _report_rows(context, asked, step)


def _report_rows(context: Context, asked: Range, step: Step) -> Rows:
    report = site.report(context, asked, step)
    columns = [("visitors", "", "", report.visitors.estimate, report.visitors.watched)]
    for line in report.lines:
        for measure, series in ("in", line.inward), ("out", line.outward):
            columns.append((measure, line.camera, line.name, series, line.watched))
    for zone in report.zones:
        for measure, series in ("people", zone.people), ("seconds", zone.seconds):
            columns.append((measure, zone.camera, zone.name, series, zone.watched))
    return [
        (_time_cell(context, start), *names, series.values[at], watched[at])
        for at, start in enumerate(report.starts)
        for *names, series, watched in columns
    ]


def _track_batches(context: Context, asked: Range) -> Iterator[Rows]:
    """Each batch is a snapshot of its own, as a slow reader must not hold the journal."""

    def cell(seconds: float) -> str | float:
        return _time_cell(context, asked.moment(seconds), "milliseconds")

    after = asked.since, 0
    while True:
        with context.reading() as db:
            rows = tracks_after(db, asked, after)
        if not rows:
            return
        yield [
            (track, person, camera, cell(entry), cell(exit), *link)
            for track, person, camera, entry, exit, *link in rows
        ]
        track, _, _, entry, *_ = rows[-1]
        after = entry, track


def _time_cell(context: Context, moment: datetime, timespec: str = "seconds") -> str | float:
    """For footage without dates, the seconds from its start."""
    if context.origin is None:
        return moment.isoformat(timespec=timespec)
    return max(round(moment.timestamp() - context.origin, 2), 0.0)


def _quartile_cells(seconds: Seconds | None) -> tuple[float | None, ...]:
    return (seconds.low, seconds.median, seconds.high) if seconds else (None,) * 3
