"""Counts visitors, and the people in view."""

import sqlite3

from passerby_hub.analytics.visitors import MISCALIBRATION, Visitors, interval, most_at_once
from passerby_hub.store.passages import STAFF
from passerby_shared.protocol.messages import LATEST_TIME

DENSEST = 100  # more people than a camera can follow at once
VISITORS = f"first_seen >= ?1 AND first_seen < ?2 AND (?3 OR persons.id NOT IN ({STAFF}))"


def count_visitors(
    db: sqlite3.Connection, since: float = 0, until: float = LATEST_TIME, staff: bool = True
) -> Visitors:
    """The people first seen from `since` to just before `until`, with or without the staff.

    The interval starts no lower than the most of them whom one camera saw at once.
    """
    query = f"""
        SELECT count(*), total(novelty), total(novelty * (1 - novelty)),
            total(novelty / (novelty + ?4 * (1 - novelty))),
            total(novelty / (novelty + (1 - novelty) / ?4))
        FROM persons WHERE {VISITORS}"""
    ids, mean, *spread = db.execute(query, (since, until, staff, MISCALIBRATION)).fetchone()
    low, high = interval(mean, *spread)
    at_once = 0
    if low < min(ids, DENSEST):
        query = f"""SELECT camera, person, started, tracks.last_seen
                    FROM persons CROSS JOIN tracks ON person = persons.id WHERE {VISITORS}"""
        at_once = most_at_once(db.execute(query, (since, until, staff)))
    return Visitors(max(mean, at_once), max(low, at_once), min(max(high, at_once), ids), ids)


def people_in_view(db: sqlite3.Connection) -> dict[str, int]:
    """By camera, for those that see anybody."""
    return dict(db.execute("SELECT camera, count(*) FROM tracks WHERE NOT ended GROUP BY camera"))
