"""Tracks and their pictures."""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel

from passerby_shared.protocol.messages import LATEST_TIME

PICTURES = "FROM sightings WHERE length(thumbnail) > 0 AND track"
TRACKS = f"""
    SELECT id, camera, person, started, last_seen, ended, probability, by_operator,
        EXISTS (SELECT 1 {PICTURES} = tracks.id)
    FROM tracks
"""
LONGEST_STAY = 86400  # seconds: a search by time finds tracks that began this long before it
Position = tuple[float, int]  # of a track in a list by time: its start and its id


class StoredTrack(BaseModel, frozen=True):
    """One person's unbroken stay in one camera. `person` is the hub's present answer."""

    id: int
    camera: str
    person: int
    started: datetime
    last_seen: datetime
    ended: bool
    probability: float | None  # of the link that gave it its person
    by_operator: bool  # an operator made that link, and the probability is the hub's own
    has_picture: bool


@dataclass(frozen=True)
class Scope:
    """The tracks that a camera, or any, had in view at some time in a range."""

    camera: str | None = None
    since: float = 0
    until: float = LATEST_TIME

    @property
    def clause(self) -> str:
        """It takes the fields by name."""
        return f"""
            {"true" if self.camera is None else "camera = :camera"} AND last_seen >= :since
            AND started BETWEEN :since - {LONGEST_STAY} AND :until
        """


def select_tracks(
    db: sqlite3.Connection, clauses: str, values: Sequence[object] | Mapping[str, object]
) -> list[StoredTrack]:
    rows = db.execute(f"{TRACKS} {clauses}", values)
    return [StoredTrack(**dict(zip(StoredTrack.model_fields, row, strict=True))) for row in rows]


def tracks_by_id(db: sqlite3.Connection, ids: Iterable[int]) -> dict[int, StoredTrack]:
    """Those of them that are still stored."""
    clauses = "WHERE id IN (SELECT value FROM json_each(?))"
    return {track.id: track for track in select_tracks(db, clauses, [json.dumps(list(ids))])}


def find_tracks(
    db: sqlite3.Connection, scope: Scope, limit: int, before: Position = (LATEST_TIME, 0)
) -> list[StoredTrack]:
    """Latest start first. `before` is the position of the last track of the page before."""
    clauses = f"""
        WHERE {scope.clause} AND (started, id) < (:started, :id)
        ORDER BY started DESC, id DESC LIMIT :limit
    """
    page = {"until": min(scope.until, before[0]), "started": before[0], "id": before[1]}
    return select_tracks(db, clauses, vars(scope) | page | {"limit": limit})


def position_of(db: sqlite3.Connection, track: int) -> Position:
    """The stored start is finer than a datetime, and a cursor must be exact."""
    return db.execute("SELECT started, id FROM tracks WHERE id = ?", (track,)).fetchone()


def persons_by_track(db: sqlite3.Connection) -> dict[int, int]:
    return dict(db.execute("SELECT id, person FROM tracks"))


def tracks_by_number(db: sqlite3.Connection, camera: str, spool: str) -> dict[int, int]:
    """A worker's number for a track -> the hub's."""
    query = "SELECT number, id FROM tracks WHERE camera = ? AND spool = ?"
    return dict(db.execute(query, (camera, spool)))


def best_picture(db: sqlite3.Connection, track: int) -> bytes | None:
    query = f"SELECT thumbnail {PICTURES} = ? ORDER BY quality DESC LIMIT 1"
    row = db.execute(query, (track,)).fetchone()
    return row and row[0]


def camera_names(db: sqlite3.Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM cameras ORDER BY name")]


def earliest_time(db: sqlite3.Connection) -> float | None:
    """When anybody was first seen."""
    return db.execute("SELECT min(started) FROM tracks").fetchone()[0]


def latest_time(db: sqlite3.Connection) -> float | None:
    """When anybody was last seen."""
    return db.execute("SELECT max(last_seen) FROM persons").fetchone()[0]
