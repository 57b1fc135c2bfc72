"""A replay's CSV files: journeys, crossings and stays."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from operator import attrgetter
from pathlib import Path

from passerby.replay.folder import CROSSINGS, JOURNEYS, STAYS, create
from passerby.replay.result import Replay
from passerby.replay.timeline.clips import ORIGIN, printable
from passerby.result import Visit
from passerby_hub.analytics.records import Crossing, Stay
from passerby_shared.spreadsheet import csv_text

VISIT_COLUMNS = ("person", "camera", "entry", "exit", "probability", "file", "offset", "linked_by")


def write_tables(folder: Path, replay: Replay, has_shapes: bool) -> None:
    dated = replay.timeline.dated
    _write(folder / JOURNEYS, VISIT_COLUMNS, map(_visit_row, replay.visits), dated)
    for name, kind, rows in (CROSSINGS, Crossing, replay.crossings), (STAYS, Stay, replay.stays):
        columns = [field.name for field in fields(kind)]
        if has_shapes:
            _write(folder / name, columns, map(attrgetter(*columns), rows), dated)
        else:
            (folder / name).unlink(missing_ok=True)


def _visit_row(visit: Visit) -> tuple:
    linked_by = "operator" if visit.by_operator else None if visit.probability is None else "hub"
    stay = visit.person, visit.camera, visit.entry, visit.exit
    return *stay, visit.probability, printable(visit.file), visit.offset, linked_by


def _write(path: Path, columns: Sequence[str], rows: Iterable[Iterable], dated: bool) -> None:
    """Times are ISO 8601, or seconds from the start where the footage has no dates."""

    def cell(value: object) -> object:
        if not isinstance(value, datetime):
            return value
        if dated:
            return value.isoformat(timespec="milliseconds")
        return max(round((value - ORIGIN).total_seconds(), 2), 0.0)

    with create(path) as file:
        file.write(",".join(columns) + "\r\n" + csv_text(map(cell, row) for row in rows))
