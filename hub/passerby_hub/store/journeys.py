"""Reads the hub's whole answer: every event, and every track by person."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from passerby_hub.analytics.visits import Stay, join_tracks


def event_lines(db: sqlite3.Connection) -> list[str]:
    """As JSON, in order."""
    return [line for (line,) in db.execute("SELECT json FROM events ORDER BY seq")]


def linked_stays(db: sqlite3.Connection) -> Iterator[tuple[int, Stay, float | None]]:
    """(person, stay, the probability of the link that joins it to the journey), by person and
    then by entry. A person's first stay has no link."""
    query = """SELECT person, probability, id, camera, started, last_seen FROM tracks
               ORDER BY person, started, id"""
    for person, group in groupby(db.execute(query), itemgetter(0)):
        rows = list(group)
        chances = {row[2]: round(row[1], 4) for row in rows if row[1] is not None}
        stays = join_tracks(row[2:] for row in rows)
        links = [next((chances[t] for t in stay.tracks if t in chances), None) for stay in stays]
        # Where two cameras overlap, the stay that began first may be the one that was linked.
        links = [None, *(links[0] if link is None else link for link in links[1:])]
        for stay, link in zip(stays, links, strict=True):
            yield person, stay, link
