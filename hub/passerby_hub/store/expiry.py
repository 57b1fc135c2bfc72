"""Finds and deletes what is old, and gives the room back to the disk."""

import sqlite3
from collections.abc import Collection

from passerby_hub.store.ageing import Horizon

CLOCK_SLACK = 60.0  # seconds: a stamp further ahead of the hub's clock was made by a wrong one
_LATEST_TRACK = "(SELECT max(tracks.id) FROM tracks WHERE tracks.person = {})"


def old_negatives(db: sqlite3.Connection, horizon: Horizon, now: float) -> list[int]:
    """By person. A stamp may be wrong, so the number of the person's latest track counts too."""
    latest = _LATEST_TRACK.format("negatives.person")
    query = f"""SELECT person FROM negatives
                WHERE time < ? OR coalesce({latest}, iif(time > ?, 0, NULL)) <= ?"""
    values = horizon.time, now + CLOCK_SLACK, horizon.track
    return [person for (person,) in db.execute(query, values)]


def stuck_in_gallery(db: sqlite3.Connection, horizon: Horizon, now: float) -> list[int]:
    """Persons who are older than the horizon, but whose stamps lie in the future."""
    query = f"""SELECT id FROM persons WHERE last_seen > ? AND in_gallery
                AND {_LATEST_TRACK.format("persons.id")} <= ?
                AND NOT EXISTS (SELECT 1 FROM tracks WHERE person = persons.id AND NOT ended)"""
    return [person for (person,) in db.execute(query, (now + CLOCK_SLACK, horizon.track))]


def old_tracks(db: sqlite3.Connection, last: int, limit: int) -> list[int]:
    query = "SELECT id FROM tracks WHERE id <= ? AND ended ORDER BY id LIMIT ?"
    return [track for (track,) in db.execute(query, (last, limit))]


def delete_tracks(
    db: sqlite3.Connection, tracks: Collection[int], persons: Collection[int]
) -> None:
    """And those of the persons who are left with none. The caller holds the transaction."""
    db.executemany("DELETE FROM tracks WHERE id = ?", zip(tracks))
    db.executemany(
        "DELETE FROM persons WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM tracks WHERE person = ?1)",
        zip(persons),
    )


def delete_pictures(db: sqlite3.Connection, last: int, limit: int) -> int:
    oldest = "SELECT id FROM sightings WHERE id <= ? ORDER BY id LIMIT ?"
    with db:
        return db.execute(f"DELETE FROM sightings WHERE id IN ({oldest})", (last, limit)).rowcount


def delete_events(db: sqlite3.Connection, last: int, limit: int) -> int:
    oldest = "SELECT seq FROM events WHERE seq <= ? ORDER BY seq LIMIT ?"
    with db:
        return db.execute(f"DELETE FROM events WHERE seq IN ({oldest})", (last, limit)).rowcount


def delete_erasures(db: sqlite3.Connection, age: float) -> None:
    with db:
        db.execute("DELETE FROM erasures WHERE age < ?", (age,))


def used_and_free(db: sqlite3.Connection) -> tuple[int, int]:
    """Bytes of the database file."""
    size, pages, free = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_size", "page_count", "freelist_count")
    )
    return (pages - free) * size, free * size


def shrink(db: sqlite3.Connection, pages: int) -> None:
    """Cuts up to so many free pages off the file. Each may pass through the journal."""
    db.executescript(f"PRAGMA incremental_vacuum({pages})")


def empty_journal(db: sqlite3.Connection, wait: float = 0) -> bool:
    """Deleted rows are zeroed, but their old pages stay in the journal until this succeeds."""
    [(usual,)] = db.execute("PRAGMA busy_timeout")
    db.execute(f"PRAGMA busy_timeout = {wait * 1000:.0f}")
    try:
        [(busy, _, _)] = db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        db.execute(f"PRAGMA busy_timeout = {usual}")
    return not busy
