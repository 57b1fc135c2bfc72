"""Passages are the crossings and stays that paths and shapes give. They are stored, so that a
report need not read paths, and can always be worked out again."""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

from passerby_hub.analytics.paths import Paths, TrackPath, bridged
from passerby_hub.analytics.records import Crossing, Stay
from passerby_hub.analytics.shapes import Shape, passages
from passerby_hub.analytics.visits import join_tracks

PATHS = "SELECT id, person, started, ended, points FROM tracks JOIN paths ON track = id"
# The persons whom an operator marked, or who were in a staff-only zone. CROSS JOIN makes SQLite
# start from the small table.
STAFF = """
    SELECT tracks.person FROM staff CROSS JOIN tracks ON tracks.id = staff.track UNION ALL
    SELECT passages.person FROM shapes CROSS JOIN passages ON passages.shape = shapes.id
    WHERE shapes.kind = 'zone' AND shapes.marked AND passages.track NOT IN excused
"""
CHUNK = 2000  # paths worked on at once: their arrays then fit the processor's cache


class Passage(NamedTuple):
    """A row of the table."""

    shape: int
    time: float
    track: int
    person: int
    direction: int
    until: float
    ongoing: bool


def read_shapes(db: sqlite3.Connection, cameras: Collection[str] | None = None) -> dict[int, Shape]:
    """By id; those of all cameras, or of the ones named."""
    some = "" if cameras is None else "WHERE camera IN (SELECT value FROM json_each(:cameras))"
    query = f"SELECT * FROM shapes {some} ORDER BY camera, kind, name"
    rows = db.execute(query, {"cameras": json.dumps(list(cameras or ()))})
    return {
        id: Shape(camera, kind, name, tuple(map(tuple, json.loads(points))), bool(marked))
        for id, camera, kind, name, points, marked in rows
    }


def read_paths(db: sqlite3.Connection, camera: str) -> Iterator[TrackPath]:
    return db.execute(f"{PATHS} WHERE camera = ? ORDER BY started, id", (camera,))


def find_passages(paths: Sequence[TrackPath], shapes: Mapping[int, Shape]) -> Iterator[tuple]:
    """Rows for the table, from one camera's paths and shapes."""
    points = Paths.unpack(paths)
    for id, shape in shapes.items():
        columns = (column.tolist() for column in passages(points, shape))
        for at, time, direction, until, ongoing in zip(*columns, strict=True):
            yield id, time, paths[at][0], paths[at][1], direction, until, ongoing


def save_passages(db: sqlite3.Connection, rows: Iterable[tuple]) -> None:
    db.executemany("INSERT OR IGNORE INTO passages VALUES (?,?,?,?,?,?,?)", rows)


def count_the_past(db: sqlite3.Connection, camera: str, shapes: Mapping[int, Shape]) -> None:
    paths = bridged(read_paths(db, camera))
    while chunk := list(islice(paths, CHUNK)):
        save_passages(db, find_passages(chunk, shapes))


def read_crossings(db: sqlite3.Connection, moment: Callable[[float], datetime]) -> list[Crossing]:
    """All but the staff's, in order of time."""
    query = f"""SELECT time, person, camera, name, direction FROM shapes JOIN passages ON shape = id
                WHERE kind = 'line' AND person NOT IN ({STAFF}) ORDER BY time, camera, name"""
    return [
        Crossing(moment(time), person, camera, line, "in" if direction > 0 else "out")
        for time, person, camera, line, direction in db.execute(query)
    ]


def read_stays(db: sqlite3.Connection, moment: Callable[[float], datetime]) -> list[Stay]:
    """All but the staff's, in order of entry."""
    query = f"""
        SELECT person, camera, track, name, time, until FROM shapes JOIN passages ON shape = id
        WHERE kind = 'zone' AND person NOT IN ({STAFF}) ORDER BY person, camera, time"""
    stays = [
        Stay(person, camera, span.place, moment(span.entry), moment(span.exit))
        for (person, camera), rows in groupby(db.execute(query), itemgetter(0, 1))
        for span in join_tracks(row[2:] for row in rows)
    ]
    return sorted(stays, key=lambda stay: stay.entry.timestamp())
