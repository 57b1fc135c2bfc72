"""Reads the event log by cursor."""

import sqlite3

from passerby_shared.errors import PasserbyError


class CursorError(PasserbyError):
    """The events after a cursor cannot be given whole."""


def store_id(db: sqlite3.Connection) -> str:
    return db.execute("SELECT id FROM hub").fetchone()[0]


def span(db: sqlite3.Connection) -> tuple[int, int]:
    """The lowest and the highest cursor that can be read after."""
    query = "SELECT coalesce((SELECT min(seq) - 1 FROM events), last_seq), last_seq FROM hub"
    return db.execute(query).fetchone()


def events_after(db: sqlite3.Connection, after: int, limit: int = 1000) -> list[tuple[int, str]]:
    """Up to `limit` of (seq, the event as JSON), from `after` + 1 on and without a gap."""
    lowest, highest = span(db)
    if after > highest:
        raise CursorError(f"cursor {after} is from another store: this one ends at {highest}")
    query = "SELECT seq, json FROM events WHERE seq > ? ORDER BY seq LIMIT ?"
    rows = db.execute(query, (after, limit)).fetchall()
    if after < lowest or (rows and rows[0][0] != after + 1):
        raise CursorError(f"events after {after} have expired: the oldest cursor is {span(db)[0]}")
    return rows
