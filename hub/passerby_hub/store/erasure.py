"""Finds and erases what is to be forgotten, and remembers what to drop from late messages."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import astuple
from datetime import UTC, datetime
from typing import NamedTuple

from passerby_hub.store.expiry import empty_journal
from passerby_shared.protocol.erasure import Erasure
from passerby_shared.protocol.events import Correction

# In one transaction: about 3 MB of journal each, so that a nearly full disk has room for it.
PICTURES_AT_ONCE, EVENTS_AT_ONCE = 80, 300
_LISTED = "(SELECT value FROM json_each(?))"


class ErasedTrack(NamedTuple):
    id: int
    person: int
    camera: str
    spool: str
    number: int
    started: float
    ended: bool


def known_persons(db: sqlite3.Connection, persons: Collection[int]) -> set[int]:
    query = f"""SELECT id FROM persons WHERE id IN {_LISTED}
                UNION SELECT person FROM negatives WHERE person IN {_LISTED}"""
    return {person for (person,) in db.execute(query, [json.dumps([*persons])] * 2)}


def tracks_of(db: sqlite3.Connection, persons: Collection[int]) -> list[ErasedTrack]:
    query = f"SELECT {', '.join(ErasedTrack._fields)} FROM tracks WHERE person IN {_LISTED}"
    return [ErasedTrack(*row) for row in db.execute(query, (json.dumps([*persons]),))]


def tracks_by_key(db: sqlite3.Connection, keys: Sequence[tuple[str, str, int]]) -> list[int]:
    """Those that are stored, of each (camera, spool, the worker's number)."""
    query = """SELECT id FROM tracks WHERE (camera, spool, number) IN (
                   SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]'),
                          json_extract(value, '$[2]') FROM json_each(?))"""
    return [track for (track,) in db.execute(query, (json.dumps(keys),))] if keys else []


def tracks_between(
    db: sqlite3.Connection, start: float, end: float, camera: str | None
) -> list[int]:
    query = """SELECT id FROM tracks
               WHERE started <= ? AND last_seen >= ? AND camera = coalesce(?, camera)"""
    return [track for (track,) in db.execute(query, (end, start, camera))]


def trackless_negatives(db: sqlite3.Connection, start: float, end: float) -> set[int]:
    """Persons last seen then, of whom only a negative is left."""
    query = """SELECT person FROM negatives WHERE time BETWEEN ? AND ?
               AND NOT EXISTS (SELECT 1 FROM persons WHERE id = person)"""
    return {person for (person,) in db.execute(query, (start, end))}


def expired_tracks(
    db: sqlite3.Connection,
    persons: Collection[int],
    ranges: Iterable[tuple[float, float]],
    camera: str | None,
) -> dict[int, int]:
    """A track's last events expire after it does. The tracks that only such events name, if they
    are of these persons or times, each with the person that it last had."""
    conditions: list[tuple[str, tuple]] = [(f"person IN {_LISTED}", (json.dumps([*persons]),))]
    conditions += [
        ("time BETWEEN ? AND ? AND (?3 IS NULL OR json_extract(json, '$.camera') = ?3)",
         (start, end, camera))
        for start, end in ranges
    ]  # fmt: skip
    query = """SELECT track, person FROM events WHERE track IN (
                   SELECT track FROM events WHERE {} AND track NOT IN (SELECT id FROM tracks)
               ) ORDER BY seq"""
    return dict(
        row for where, values in conditions for row in db.execute(query.format(where), values)
    )


def blank_events(
    db: sqlite3.Connection, erased: Mapping[int, int], persons: Collection[int], now: float
) -> None:
    """Subscribers count on `seq` having no gap, and may be anywhere in the log. So an event about
    an erased track becomes a correction that names only its person, whom `forgotten` then takes.
    A match that leads back to such a track keeps its own half."""
    if not (erased or persons):
        return
    tracks = json.dumps([*erased])
    query = f"""
        SELECT seq, time, person, track, json_extract(json, '$.camera') FROM events
        WHERE track IN {_LISTED} OR type = 'match'
            AND (json_extract(json, '$.previous_track') IN {_LISTED} OR person IN {_LISTED})
        ORDER BY seq"""
    events, rows = db.execute(query, (tracks, tracks, json.dumps([*persons]))), []
    for seq, time, person, track, camera in events:
        if track in erased:
            time, person, camera = now, erased[track], ""
        blank = Correction(
            seq=seq,
            time=datetime.fromtimestamp(time, UTC),
            person=person,
            previous_person=person,
            camera=camera,
            track=track,
        )
        rows.append((time, blank.type, person, blank.model_dump_json(), seq))
    update = "UPDATE events SET time = ?, type = ?, person = ?, json = ?, why = NULL WHERE seq = ?"
    _in_batches(db, update, rows, EVENTS_AT_ONCE)


def delete_pictures_of(db: sqlite3.Connection, tracks: Collection[int]) -> None:
    query = f"SELECT id FROM sightings WHERE track IN {_LISTED} ORDER BY id"
    rows = db.execute(query, (json.dumps([*tracks]),)).fetchall()
    _in_batches(db, "DELETE FROM sightings WHERE id = ?", rows, PICTURES_AT_ONCE)


def delete_persons(db: sqlite3.Connection, persons: Collection[int]) -> None:
    """From every table but `events`. The caller holds the transaction."""
    for table, column in ("tracks", "person"), ("persons", "id"), ("negatives", "person"):
        db.execute(f"DELETE FROM {table} WHERE {column} IN {_LISTED}", (json.dumps([*persons]),))


def add_erasures(db: sqlite3.Connection, erasures: Iterable[Erasure]) -> None:
    with db:
        db.executemany(
            "INSERT INTO erasures SELECT ?, ?, ?, ?, ?, coalesce(max(age), 0) FROM marks",
            map(astuple, dict.fromkeys(erasures)),
        )


def erasures_of(db: sqlite3.Connection) -> list[Erasure]:
    query = "SELECT start, end, camera, spool, track FROM erasures"
    return [Erasure(*row) for row in db.execute(query)]


def _in_batches(db: sqlite3.Connection, statement: str, rows: Sequence[tuple], size: int) -> None:
    for first in range(0, len(rows), size):
        with db:
            db.executemany(statement, rows[first : first + size])
        empty_journal(db)
