"""Where people walk, and how long they take in and between places."""

import sqlite3
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np
from pydantic import BaseModel

from passerby_hub.analytics.paths import Paths, heat_map
from passerby_hub.analytics.periods import DAY, Range, midnight
from passerby_hub.analytics.visits import Span, join_tracks, transits_between
from passerby_hub.store.passages import PATHS, STAFF, read_shapes
from passerby_shared.errors import PasserbyError

SAMPLE = 2000  # visits or paths read at most, which gives a median to about 2%; more is slower
LEAST_SAMPLE = 300  # of one zone among many
# Multiples of the golden ratio spread any run of numbers evenly over 0..1 (Knuth's hash).
SAMPLED = "({}) * 2654435761 % 4294967296 < :share * 4294967296"
HEAT_COLUMNS, HEAT_ROWS = 64, 36
DIRECTIONS = {None: 0, "in": 1, "out": -1}


class Times(BaseModel, frozen=True):
    """Counts are scaled up where only a sample was read."""

    count: int
    median_seconds: float | None
    p90_seconds: float | None


class ZoneDwell(Times, frozen=True):
    camera: str
    name: str


class Transit(Times, frozen=True):
    people: int  # who were at the origin
    share: float | None  # of them who were followed to the destination


class Place:
    """[camera], [camera, zone] or [camera, line, "in" or "out"], as a source of visits."""

    def __init__(self, db: sqlite3.Connection, names: Sequence[str], asked: Range) -> None:
        self._db, self._values = db, dict(vars(asked))
        self._values["midnight"] = midnight(asked.moment(asked.since).date(), asked.zone)
        camera, *shape = names
        if shape:
            self._values["shape"], self._values["direction"] = _find_shape(db, camera, *shape)
            self._rows = """SELECT person, track, time AS entry, until AS exit FROM passages
                            WHERE shape = :shape AND direction = :direction AND NOT ongoing"""
        else:
            self._values["camera"] = camera
            self._rows = """SELECT person, id, started AS entry, last_seen AS exit FROM tracks
                            WHERE camera = :camera"""
        self._rows += " AND entry >= :since AND entry < :until"

    def size(self) -> int:
        query = f"SELECT count(*) FROM ({self._rows})"
        return self._db.execute(query, self._values).fetchone()[0]

    def visits(self, share: float) -> dict[int, list[Span]]:
        """By person. A regular may have most of them, so the unit sampled is one person's day."""
        person_day = f"person + 7919 * CAST((entry - :midnight) / {DAY} AS INTEGER)"
        query = f"""{self._rows} AND {SAMPLED.format(person_day)}
                    AND (:staff OR person NOT IN ({STAFF})) ORDER BY person, entry"""
        rows = self._db.execute(query, self._values | {"share": share})
        return {
            person: join_tracks((track, "", entry, exit) for _, track, entry, exit in group)
            for person, group in groupby(rows, itemgetter(0))
        }


def _find_shape(
    db: sqlite3.Connection, camera: str, name: str, way: str | None = None
) -> tuple[int, int]:
    """A zone's or, given a way, a line's id, and the direction of its passages."""
    wanted = "zone" if way is None else "line", name
    for id, shape in read_shapes(db, [camera]).items():
        if (shape.kind, shape.name) == wanted and way in DIRECTIONS:
            return id, DIRECTIONS[way]
    raise PasserbyError(
        f"there is no place {name!r} in {camera!r}: give a camera, a camera and a zone, "
        'or a camera, a line and "in" or "out"'
    )


def measure_dwells(db: sqlite3.Connection, asked: Range) -> list[ZoneDwell]:
    zones, dwells = [shape for shape in read_shapes(db).values() if shape.kind == "zone"], []
    for zone in zones:
        place, wanted = Place(db, (zone.camera, zone.name), asked), SAMPLE / len(zones)
        share = min(max(wanted, LEAST_SAMPLE) / max(place.size(), 1), 1)
        seconds = [v.exit - v.entry for visits in place.visits(share).values() for v in visits]
        dwells.append(ZoneDwell(camera=zone.camera, name=zone.name, **vars(_times(seconds, share))))
    return dwells


def measure_transit(
    db: sqlite3.Connection, asked: Range, origin: Sequence[str], destination: Sequence[str]
) -> Transit:
    places = Place(db, origin, asked), Place(db, destination, asked)
    share = SAMPLE / max(SAMPLE, *(place.size() for place in places))
    starts, ends = (place.visits(share) for place in places)
    found = [transits_between(starts[p], ends[p], asked.zone) for p in starts.keys() & ends]
    return Transit(
        people=round(len(starts) / share),
        share=round(sum(map(bool, found)) / len(starts), 3) if starts else None,
        **vars(_times([seconds for own in found for seconds in own], share)),
    )


def read_heat(db: sqlite3.Connection, asked: Range, camera: str) -> list[list[float]]:
    """Rows of the seconds spent in each cell of the picture."""
    share = SAMPLE / max(SAMPLE, Place(db, [camera], asked).size())
    query = f"""{PATHS} WHERE camera = :camera AND started >= :since AND started < :until
                AND {SAMPLED.format("id")} AND (:staff OR person NOT IN ({STAFF}))"""
    paths = db.execute(query, vars(asked) | {"camera": camera, "share": share}).fetchall()
    return (heat_map(Paths.unpack(paths), HEAT_COLUMNS, HEAT_ROWS) / share).round(1).tolist()


def _times(seconds: Sequence[float], share: float) -> Times:
    median, p90 = np.quantile(seconds, (0.5, 0.9)).round(2).tolist() if seconds else (None, None)
    return Times(count=round(len(seconds) / share), median_seconds=median, p90_seconds=p90)
