"""Which person a track belongs to, and who is in the gallery or still in view."""

import sqlite3
from collections.abc import Iterable

from passerby_shared.errors import PasserbyError


def persons_of(db: sqlite3.Connection, tracks: Iterable[int]) -> dict[int, int]:
    """By track."""
    rows = [
        db.execute("SELECT id, person FROM tracks WHERE id = ?", (t,)).fetchone() for t in tracks
    ]
    if None in rows:
        raise PasserbyError("there is no such track: it may have expired or been forgotten")
    return dict(rows)


def count_tracks(db: sqlite3.Connection, person: int) -> int:
    return db.execute("SELECT count(*) FROM tracks WHERE person = ?", (person,)).fetchone()[0]


def retired_since(db: sqlite3.Connection, time: float) -> list[int]:
    """Persons who were seen at or after that time, and have left the gallery."""
    query = "SELECT id FROM persons WHERE last_seen >= ? AND NOT in_gallery ORDER BY last_seen, id"
    return [person for (person,) in db.execute(query, (time,))]


def return_to_gallery(db: sqlite3.Connection, person: int) -> None:
    db.execute("UPDATE persons SET in_gallery = 1 WHERE id = ?", (person,))


def gallery_size(db: sqlite3.Connection) -> int:
    return db.execute("SELECT count(*) FROM persons WHERE in_gallery").fetchone()[0]


def cameras_with_open_tracks(db: sqlite3.Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT DISTINCT camera FROM tracks WHERE NOT ended")]
