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
DRAWN = "({}) * 2654435761 % 4294967296 < :share * 4294967296"
HEAT_COLUMNS, HEAT_ROWS = 64, 36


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
        self._db, self._values = db, vars(asked) | {"place": names[0], "direction": 0}
        self._columns = "id, started, last_seen"
        self._rows = "FROM tracks WHERE camera = :place AND started >= :since AND started < :until"
        self._time = "started"
        if names[1:]:
            kind, shapes = "line" if names[2:] else "zone", read_shapes(db, names[:1]).items()
            ids = [id for id, shape in shapes if (shape.kind, shape.name) == (kind, names[1])]
            directions: dict[tuple[str, ...], int] = {(): 0, ("in",): 1, ("out",): -1}
            if not ids or tuple(names[2:]) not in directions:
                raise PasserbyError(
                    f"there is no place {list(names)}: give a camera, a camera and a zone, "
                    'or a camera, a line and "in" or "out"'
                )
            self._values |= {"place": ids[0], "direction": directions[tuple(names[2:])]}
            self._columns, self._time = "track, time, until", "time"
            self._rows = """FROM passages WHERE shape = :place AND direction = :direction
                            AND time >= :since AND time < :until AND NOT ongoing"""
        self._values["midnight"] = midnight(asked.moment(asked.since).date(), asked.zone)

    def size(self) -> int:
        return self._db.execute(f"SELECT count(*) {self._rows}", self._values).fetchone()[0]

    def visits(self, share: float) -> dict[int, list[Span]]:
        """By person. A regular may have most of them, so what is drawn is a day of a person."""
        drawn = DRAWN.format(f"person + 7919 * CAST(({self._time} - :midnight) / {DAY} AS INTEGER)")
        query = f"""SELECT person, {self._columns} {self._rows} AND {drawn}
                    AND (:staff OR person NOT IN ({STAFF})) ORDER BY 1, 3"""
        rows = self._db.execute(query, self._values | {"share": share})
        return {
            person: join_tracks((track, "", entry, exit) for _, track, entry, exit in group)
            for person, group in groupby(rows, itemgetter(0))
        }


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
                AND {DRAWN.format("id")} AND (:staff OR person NOT IN ({STAFF}))"""
    paths = db.execute(query, vars(asked) | {"camera": camera, "share": share}).fetchall()
    return (heat_map(Paths.unpack(paths), HEAT_COLUMNS, HEAT_ROWS) / share).round(1).tolist()


def _times(seconds: Sequence[float], share: float) -> Times:
    median, p90 = np.quantile(seconds, (0.5, 0.9)).round(2).tolist() if seconds else (None, None)
    return Times(count=round(len(seconds) / share), median_seconds=median, p90_seconds=p90)
