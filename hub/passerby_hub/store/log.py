"""Reads the event log by cursor. Only a restore or a repair leaves a gap in its `seq`."""

import sqlite3

from passerby_shared.errors import PasserbyError


class CursorError(PasserbyError):
    """The events after a cursor cannot be given whole."""


def store_id(db: sqlite3.Connection) -> str:
    return db.execute("SELECT id FROM hub").fetchone()[0]


def span(db: sqlite3.Connection) -> tuple[int, int]:
    """The lowest cursor that can be read after, and the `seq` of the latest event. After a
    restore, a valid cursor may be above that."""
    query = """
        SELECT coalesce((SELECT after FROM gaps WHERE last = lowest), lowest),
               coalesce((SELECT after FROM gaps WHERE last = last_seq), last_seq)
        FROM (SELECT coalesce((SELECT min(seq) - 1 FROM events), last_seq) AS lowest, last_seq
              FROM hub)"""
    return db.execute(query).fetchone()


def events_after(db: sqlite3.Connection, after: int, limit: int = 1000) -> list[tuple[int, str]]:
    """Up to `limit` of (seq, the event as JSON), leaving out none since `after`."""
    [(issued,)] = db.execute("SELECT last_seq FROM hub")
    if after > issued:
        raise CursorError(f"cursor {after} is from another store: this one ends at {issued}")
    query = "SELECT seq, json FROM events WHERE seq > ? ORDER BY seq LIMIT ?"
    rows = db.execute(query, (after, limit)).fetchall()
    # Asked last, as they may expire meanwhile.
    if not (rows and rows[0][0] == after + 1) and after < (lowest := span(db)[0]):
        raise CursorError(f"events after {after} have expired: the oldest cursor is {lowest}")
    return rows


def skip_to(db: sqlite3.Connection, seq: int) -> None:
    """The next event is numbered `seq` + 1. The caller holds the transaction."""
    db.execute("REPLACE INTO gaps VALUES (?, ?)", (span(db)[1], seq))
    db.execute("UPDATE hub SET last_seq = ?", (seq,))
