"""After each step of the matcher: extends paths, notes which cameras were watched, and logs the
events of lines, zones and arrivals. The caller holds the transaction."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from passerby_hub.analytics.paths import BRIDGE_SECONDS, Position, bridged, extend
from passerby_hub.analytics.shapes import Shape
from passerby_hub.store.passages import PATHS, Passage, find_passages, read_shapes, save_passages
from passerby_hub.store.shapes import publishes_arrivals
from passerby_shared.protocol.events import Arrived, Crossed, Entered, Event, Exited
from passerby_shared.protocol.messages import Boxes, Message, TrackEnd

# A track that is still unlinked at this age is announced as new. Later knows more returns, and
# a camera reports only once a second, so the event may come that much later still.
ARRIVAL_SECONDS = 3.5
COVERAGE_STEP = 30.0  # seconds to which coverage is rounded: an idle camera speaks this often
OUTAGE_SECONDS = 120.0  # a camera that was silent for longer was down
SAME_TIME = 0.01  # seconds


class TrackRow(NamedTuple):
    id: int
    person: int
    camera: str
    spool: str
    number: int
    started: float
    ended: bool
    origin: str  # its first box, as JSON
    points: bytes


class _Draft(NamedTuple):
    """An event that has no number yet."""

    kind: type[Event]
    time: float
    track: TrackRow
    fields: dict[str, Any]


def record(
    db: sqlite3.Connection, messages: Sequence[Message], changed: Collection[int], last_seq: int
) -> list[Event]:
    """`changed` are the tracks that the step saved. Events are numbered on from `last_seq`."""
    _note_coverage(db, messages)
    if not changed:
        return []
    query = """
        SELECT id, person, camera, spool, number, started, ended, origin, ifnull(points, x'')
        FROM tracks LEFT JOIN paths ON track = id WHERE id IN (SELECT value FROM json_each(?))"""
    tracks = list(map(TrackRow._make, db.execute(query, (json.dumps(list(changed)),))))
    _extend_paths(db, messages, tracks)
    if not publishes_arrivals(db):
        return []
    shapes = defaultdict[str, dict[int, Shape]](dict)
    for id, shape in read_shapes(db, {track.camera for track in tracks}).items():
        shapes[shape.camera][id] = shape
    drafts = list(_arrivals(db, messages, tracks))
    for camera, its in shapes.items():
        drafts += _update_passages(db, [track for track in tracks if track.camera == camera], its)
    return _log(db, sorted(drafts, key=lambda draft: draft.time), last_seq)


def _note_coverage(db: sqlite3.Connection, messages: Sequence[Message]) -> None:
    query = "SELECT since, until FROM coverage WHERE camera = ? AND since <= ? ORDER BY since DESC"
    for camera, step in sorted({(m.camera, m.time // COVERAGE_STEP) for m in messages}):
        start, end = step * COVERAGE_STEP, (step + 1) * COVERAGE_STEP
        since, until = db.execute(f"{query} LIMIT 1", (camera, start)).fetchone() or (start, start)
        if until < end:
            since = since if start - until < OUTAGE_SECONDS else start
            db.execute("REPLACE INTO coverage VALUES (?,?,?)", (camera, since, end))


def _extend_paths(
    db: sqlite3.Connection, messages: Sequence[Message], tracks: Sequence[TrackRow]
) -> None:
    positions = defaultdict[tuple[str, str, int], list[Position]](list)
    ends = dict[tuple[str, str, int], Position]()
    for message in messages:
        body, source = message.body, (message.camera, message.spool)
        if isinstance(body, Boxes):
            for number, time, box, _ in body.positions:
                positions[*source, number].append((time, box, body.turns))
        elif isinstance(body, TrackEnd):
            ends[*source, body.track] = body.last_seen, body.box, body.turns
    rows = []
    for track in reversed(tracks):  # of two tracks with one number, the later goes on
        key = track.camera, track.spool, track.number
        new, end = positions.pop(key, []), ends.pop(key, None)
        if new and not track.points:
            time, _, turns = new[0]
            if time > track.started + SAME_TIME:
                new.insert(0, (track.started, json.loads(track.origin), turns))
        if end and (new or track.points):  # a track that is only crops has no path
            new.append(end)
        if (points := extend(track.points, track.started, new, track.ended)) != track.points:
            rows.append((track.id, points))
    db.executemany("REPLACE INTO paths VALUES (?, ?)", rows)


def _arrivals(
    db: sqlite3.Connection, messages: Sequence[Message], tracks: Sequence[TrackRow]
) -> Iterator[_Draft]:
    clocks = {message.camera: message.time for message in messages}
    query = """
        SELECT EXISTS (SELECT 1 FROM tracks WHERE person = ?2 AND (+started, id) < (?3, ?1))
        WHERE NOT EXISTS (SELECT 1 FROM events WHERE track = ?1 AND +type = 'arrived')"""
    for track in tracks:
        if track.camera in clocks:  # an answer about last week's track is no arrival
            for (returning,) in db.execute(query, (track.id, track.person, track.started)):
                is_due = track.ended or clocks[track.camera] - track.started >= ARRIVAL_SECONDS
                if returning or is_due:
                    yield _Draft(Arrived, track.started, track, {"returning": returning})


def _update_passages(
    db: sqlite3.Connection, tracks: Sequence[TrackRow], shapes: dict[int, Shape]
) -> Iterator[_Draft]:
    """Counts one camera's changed tracks afresh, and yields the passages that are new."""
    by_id = {track.id: track for track in tracks}
    query = f"""{PATHS} WHERE person IN (SELECT value FROM json_each(?)) AND +camera = ?
                AND last_seen >= ? ORDER BY started, id"""
    persons = json.dumps([track.person for track in tracks])
    since = min(track.started for track in tracks) - BRIDGE_SECONDS
    nearby = db.execute(query, (persons, tracks[0].camera, since))
    paths = [path for path in bridged(nearby) if path[0] in by_id]
    known = defaultdict(list)
    query = "DELETE FROM passages WHERE track IN (SELECT value FROM json_each(?)) RETURNING *"
    for old in map(Passage._make, db.execute(query, (json.dumps(list(by_id)),)).fetchall()):
        known[old.track, old.shape].append(old)
    found = list(map(Passage._make, find_passages(paths, shapes)))
    save_passages(db, found)
    for new in found:
        track, name = by_id[new.track], shapes[new.shape].name
        same = [
            old
            for old in known[new.track, new.shape]
            if max(old.time, new.time) <= min(old.until, new.until) + SAME_TIME
        ]
        if new.direction and not same:
            direction = "in" if new.direction > 0 else "out"
            yield _Draft(Crossed, new.time, track, {"line": name, "direction": direction})
        elif not new.direction:
            if not same:
                yield _Draft(Entered, new.time, track, {"zone": name})
            if not new.ongoing and all(old.ongoing for old in same):
                dwell = round(new.until - new.time, 3)
                yield _Draft(Exited, new.until, track, {"zone": name, "dwell_seconds": dwell})


def _log(db: sqlite3.Connection, drafts: Sequence[_Draft], last_seq: int) -> list[Event]:
    events = []
    for seq, (kind, time, track, fields) in enumerate(drafts, last_seq + 1):
        fields |= {"camera": track.camera, "track": track.id}
        event = kind(seq=seq, time=datetime.fromtimestamp(time, UTC), person=track.person, **fields)
        db.execute(
            "INSERT INTO events (seq, time, type, person, track, json) VALUES (?,?,?,?,?,?)",
            (seq, time, event.type, track.person, track.id, event.model_dump_json()),
        )
        db.execute("UPDATE hub SET last_seq = ?", (seq,))
        events.append(event)
    return events
