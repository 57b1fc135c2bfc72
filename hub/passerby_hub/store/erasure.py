"""Forgets persons or a stretch of time, down to the bytes in the database's files."""

import json
import sqlite3
from collections.abc import Collection
from dataclasses import astuple
from datetime import UTC, datetime

from passerby_hub.hub import Hub
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.erasure import Erasure
from passerby_shared.protocol.events import Correction
from passerby_shared.protocol.link import Forget, Receipt

_LISTED = "(SELECT value FROM json_each(?))"
_JOURNAL_HELD = "the database's journal: another program is reading it; it is emptied after that"


def erase(hub: Hub, request: Forget, now: float) -> Receipt:
    """Safe to repeat: the persons go last, so one cut short still finds them."""
    db, persons, erasures = hub.db, set(request.persons), list[Erasure]()
    if unknown := persons - _known(db, persons):
        raise PasserbyError(f"there is no person {min(unknown)}: expired, forgotten or never seen")
    heard = db.execute("SELECT 1 FROM cursors WHERE camera = ?", (request.camera,)).fetchone()
    if request.camera and not heard:
        raise PasserbyError(f"the hub knows no camera {request.camera!r}: check its spelling")
    if request.between:
        start, end = request.between[0], min(request.between[1], now)
        if start > end:
            raise PasserbyError("that time range is empty or in the future: check its two ends")
        erasures.append(Erasure(start, end, request.camera))
        query = """SELECT id FROM tracks
                   WHERE started <= ? AND last_seen >= ? AND camera = coalesce(?, camera)"""
        within = [track for (track,) in db.execute(query, (end, start, request.camera))]
        hub.separate(within, now)
        query = f"SELECT person FROM tracks WHERE id IN {_LISTED}"
        persons |= {person for (person,) in db.execute(query, (json.dumps(within),))}
    query = f"SELECT id, person, camera, spool, number, ended FROM tracks WHERE person IN {_LISTED}"
    tracks = db.execute(query, (json.dumps([*persons]),)).fetchall()
    erasures += [
        Erasure(camera=camera, spool=spool, track=number)
        for _, person, camera, spool, number, ended in tracks
        if person in request.persons or not ended
    ]
    erased = _expired_tracks(db, request) | {track: person for track, person, *_ in tracks}
    with db:
        _blank_events(db, erased, persons, now)
        db.executemany(
            "INSERT INTO erasures SELECT ?, ?, ?, ?, ?, coalesce(max(age), 0) FROM marks",
            map(astuple, erasures),
        )
    hub.forget(persons, now)
    unreached = () if empty_journal(db, wait=5) else (_JOURNAL_HELD,)
    return Receipt(persons=len(persons), tracks=len(tracks), unreached=unreached)


def erasures_of(db: sqlite3.Connection) -> list[Erasure]:
    query = "SELECT start, end, camera, spool, track FROM erasures"
    return [Erasure(*row) for row in db.execute(query)]


def empty_journal(db: sqlite3.Connection, wait: float = 0) -> bool:
    """Deleted rows are zeroed, but their old pages stay in the journal until this succeeds."""
    [(usual,)] = db.execute("PRAGMA busy_timeout")
    db.execute(f"PRAGMA busy_timeout = {wait * 1000:.0f}")
    try:
        [(busy, _, _)] = db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    finally:
        db.execute(f"PRAGMA busy_timeout = {usual}")
    return not busy


def _known(db: sqlite3.Connection, persons: Collection[int]) -> set[int]:
    query = f"""SELECT id FROM persons WHERE id IN {_LISTED}
                UNION SELECT person FROM negatives WHERE person IN {_LISTED}"""
    return {person for (person,) in db.execute(query, [json.dumps([*persons])] * 2)}


def _expired_tracks(db: sqlite3.Connection, request: Forget) -> dict[int, int]:
    """A track's last events expire after it does. Those that the request covers, by track, with
    the person that they last named."""
    query = f"""
        SELECT track, person FROM events WHERE track IN (
            SELECT track FROM events
            WHERE (person IN {_LISTED} OR time BETWEEN ? AND ?
                    AND (?4 IS NULL OR json_extract(json, '$.camera') = ?4))
                AND track NOT IN (SELECT id FROM tracks)
        ) ORDER BY seq"""
    start, end = request.between or (None, None)
    return dict(db.execute(query, (json.dumps(request.persons), start, end, request.camera)))


def _blank_events(
    db: sqlite3.Connection, erased: dict[int, int], persons: set[int], now: float
) -> None:
    """Subscribers count on `seq` having no gap, and may be anywhere in the log. So an event about
    an erased track becomes a correction that names only its person, whom `forgotten` then takes.
    A match that leads back to such a track keeps its own half."""
    tracks = json.dumps([*erased])
    query = f"""
        SELECT seq, time, person, track, json_extract(json, '$.camera') FROM events
        WHERE track IN {_LISTED} OR type = 'match'
            AND (json_extract(json, '$.previous_track') IN {_LISTED} OR person IN {_LISTED})"""
    events = db.execute(query, (tracks, tracks, json.dumps([*persons]))).fetchall()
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
        db.execute(
            "UPDATE events SET time = ?, type = ?, person = ?, json = ?, why = NULL WHERE seq = ?",
            (time, blank.type, person, blank.model_dump_json(), seq),
        )
