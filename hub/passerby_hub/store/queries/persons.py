"""One person's journey, and whether they are staff."""

import sqlite3
from datetime import datetime

from pydantic import BaseModel

from passerby_hub.store.passages import STAFF
from passerby_hub.store.queries.pairs import (
    AnsweredPair,
    Pair,
    answers_of,
    candidates_of,
    matches_of,
)
from passerby_hub.store.queries.tracks import StoredTrack, select_tracks

MAX_CANDIDATES = 6


class StoredPerson(BaseModel, frozen=True):
    id: int
    first_seen: datetime
    last_seen: datetime
    staff: bool
    track_count: int
    tracks: list[StoredTrack]  # oldest first
    matches: list[Pair]  # that led to those tracks
    candidates: list[Pair]  # links to other persons that fell short of the least probability
    answers: list[AnsweredPair]  # about those tracks


def load_person(db: sqlite3.Connection, person: int, skip: int, limit: int) -> StoredPerson:
    """With `limit` tracks, from before the latest `skip`."""
    query = f"""
        SELECT count(*), min(started), max(last_seen), ?1 IN ({STAFF}) FROM tracks WHERE person = ?1
    """
    count, first_seen, last_seen, staff = db.execute(query, (person,)).fetchone()
    clauses = "WHERE person = ? ORDER BY started DESC, id DESC LIMIT ? OFFSET ?"
    tracks = select_tracks(db, clauses, (person, limit, skip))
    ids = [track.id for track in tracks]
    return StoredPerson(
        id=person,
        first_seen=first_seen,
        last_seen=last_seen,
        staff=staff,
        track_count=count,
        tracks=tracks[::-1],
        matches=matches_of(db, ids),
        candidates=candidates_of(db, ids, MAX_CANDIDATES),
        answers=answers_of(db, ids),
    )


def mark_staff(db: sqlite3.Connection, person: int, staff: bool) -> None:
    """The mark sits on the latest track. So it outlives a merge, which moves tracks, and after a
    split it stays with one side alone. Clearing it excuses their past stays in staff zones."""
    tracks = "SELECT id FROM tracks WHERE person = ?"
    with db:
        db.execute(f"DELETE FROM staff WHERE track IN ({tracks})", (person,))
        if staff:
            db.execute(f"INSERT INTO staff {tracks} ORDER BY started DESC LIMIT 1", (person,))
        else:
            db.execute(f"INSERT OR IGNORE INTO excused {tracks}", (person,))


def in_gallery(db: sqlite3.Connection, person: int) -> bool:
    query = "SELECT 1 FROM persons WHERE id = ? AND in_gallery"
    return db.execute(query, (person,)).fetchone() is not None


def last_forgotten(db: sqlite3.Connection) -> int:
    """The seq of the latest such event, or 0."""
    return db.execute("SELECT max(seq) FROM events WHERE type = 'forgotten'").fetchone()[0] or 0
