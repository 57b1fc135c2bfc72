"""How many are inside the site, and who is in each zone."""

import sqlite3
from datetime import datetime

import numpy as np
from pydantic import BaseModel

from passerby_hub.analytics.occupancy import Crossings, occupancy
from passerby_hub.analytics.periods import DAY, HOUR, Range
from passerby_hub.store.passages import STAFF, read_shapes
from passerby_hub.store.totals import watched_shares

OCCUPANCY_POINTS = 300  # at most
OCCUPANCY_STEPS = 1, 5, 15, 60, 300, 600  # seconds between them


class Occupancy(BaseModel, frozen=True):
    times: list[datetime]
    inside: list[int | None]  # None while an entrance was not watched


class ZoneNow(BaseModel, frozen=True):
    camera: str
    name: str
    persons: list[int] | None  # None while the camera is down


class Now(BaseModel, frozen=True):
    inside: int | None  # None with no entrance, or while one's camera is down
    zones: list[ZoneNow]


def read_occupancy(db: sqlite3.Connection, asked: Range) -> Occupancy:
    """At evenly spaced times; at none if the site has no entrance."""
    asked.check_length("day", 2)
    if not (cameras := entrance_cameras(db)) or asked.until <= asked.since:
        return Occupancy(times=[], inside=[])
    step = next(s for s in OCCUPANCY_STEPS if asked.until - asked.since <= s * OCCUPANCY_POINTS)
    edges = np.append(np.arange(asked.since - step, asked.until - 1e-3, step), asked.until)
    query = f"SELECT ifnull(max(hour) + {HOUR}, 0) FROM totals WHERE staff = 0 AND hour < ?"
    [(kept_since,)] = db.execute(query, (asked.until,))  # earlier crossings have expired
    shares = watched_shares(db, edges.tolist())
    known = np.all([shares.get(camera, 0 * edges[1:]) > 0 for camera in cameras], axis=0)
    known &= edges[1:] > kept_since
    counts = _count_inside(db, edges[1:], asked.staff).tolist()
    return Occupancy(
        times=list(map(asked.moment, edges[1:].tolist())),
        inside=[count if is_known else None for count, is_known in zip(counts, known, strict=True)],
    )


def read_now(db: sqlite3.Connection, now: float, working: set[str], staff: bool) -> Now:
    """`working` names the cameras that are up."""
    query = f"""SELECT DISTINCT person FROM passages INDEXED BY ongoing_passages
                WHERE shape = ? AND ongoing AND (? OR person NOT IN ({STAFF}))"""
    zones = []
    for id, shape in read_shapes(db).items():
        if shape.kind == "zone":
            persons = [person for (person,) in db.execute(query, (id, staff))]
            known = persons if shape.camera in working else None
            zones.append(ZoneNow(camera=shape.camera, name=shape.name, persons=known))
    if (cameras := entrance_cameras(db)) and cameras <= working:
        return Now(inside=_count_inside(db, np.array([now]), staff)[0], zones=zones)
    return Now(inside=None, zones=zones)


def entrance_cameras(db: sqlite3.Connection) -> set[str]:
    return {s.camera for s in read_shapes(db).values() if s.kind == "line" and s.marked}


def _count_inside(db: sqlite3.Connection, times: np.ndarray, staff: bool) -> np.ndarray:
    query = f"""
        SELECT time, direction, person, last_seen
        FROM shapes CROSS JOIN passages ON shape = shapes.id
            CROSS JOIN persons ON person = persons.id
        WHERE kind = 'line' AND marked AND time BETWEEN ? AND ? AND (? OR person NOT IN ({STAFF}))
        ORDER BY time"""
    rows = db.execute(query, (float(times[0]) - DAY, float(times[-1]), staff)).fetchall()
    time, direction, person, last_seen = np.array(rows).reshape(-1, 4).T
    return occupancy(Crossings(time, direction.astype(int), person, last_seen), times)
