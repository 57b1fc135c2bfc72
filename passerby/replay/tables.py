"""A replay's CSV files of crossings and stays."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from operator import attrgetter
from pathlib import Path

from passerby.replay.folder import CROSSINGS, STAYS, create
from passerby.replay.result import Replay
from passerby.replay.timeline.clips import ORIGIN
from passerby_hub.analytics.records import Crossing, Stay
from passerby_shared.spreadsheet import csv_text


def write_table(
    path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]], dated: bool
) -> None:
    """Times are ISO 8601, or seconds from the start where the footage has no dates."""

    def cell(value: object) -> object:
        if not isinstance(value, datetime):
            return value
        if dated:
            return value.isoformat(timespec="milliseconds")
        return max(round((value - ORIGIN).total_seconds(), 2), 0.0)

    with create(path) as file:
        file.write(",".join(columns) + "\r\n" + csv_text(map(cell, row) for row in rows))


def write_passages(folder: Path, replay: Replay, has_shapes: bool) -> None:
    for name, kind, rows in (CROSSINGS, Crossing, replay.crossings), (STAYS, Stay, replay.stays):
        columns = [field.name for field in fields(kind)]
        if has_shapes:
            cells = map(attrgetter(*columns), rows)
            write_table(folder / name, columns, cells, replay.timeline.dated)
        else:
            (folder / name).unlink(missing_ok=True)
