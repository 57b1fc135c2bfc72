"""Reads what a result is made of: every event, and every track by person."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from passerby_hub.analytics.visits import Span, join_tracks


def event_lines(db: sqlite3.Connection) -> list[str]:
    """As JSON, in order."""
    return [line for (line,) in db.execute("SELECT json FROM events ORDER BY seq")]


def linked_stays(
    db: sqlite3.Connection, only: int | None = None
) -> Iterator[tuple[int, Span, float | None, bool]]:
    """(person, stay, the probability of the link that joins it to the journey, whether an operator
    made it), by person and then by entry. A person's first stay has no link."""
    query = f"""SELECT person, probability, by_operator, id, camera, started, last_seen FROM tracks
                WHERE {"? IS NULL" if only is None else "person = ?"}
                ORDER BY person, started, id"""
    for person, group in groupby(db.execute(query, (only,)), itemgetter(0)):
        rows = list(group)
        linked = {id: (p and round(p, 4), bool(by)) for _, p, by, id, *_ in rows if p or by}
        stays = join_tracks(row[3:] for row in rows)
        # An operator's link is the one to show, wherever in the stay it is.
        links = [
            max((linked[t] for t in stay.tracks if t in linked), key=itemgetter(1), default=None)
            for stay in stays
        ]
        # Where two cameras overlap, the stay that began first may be the one that was linked.
        first = links[0] if links[0] and links[0][1] else None
        for stay, link in zip(stays, [first, *(x or links[0] for x in links[1:])], strict=True):
            probability, by_operator = link or (None, False)
            yield person, stay, probability, by_operator


def last_seen_by_camera(db: sqlite3.Connection) -> dict[str, float]:
    return dict(db.execute("SELECT camera, max(last_seen) FROM tracks GROUP BY camera"))
