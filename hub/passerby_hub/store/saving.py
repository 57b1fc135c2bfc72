"""Writes what the matcher changed. The caller holds the transaction."""

import sqlite3

import msgpack
import numpy as np
from pydantic_core import to_json

from passerby_hub.matching.changes import Changes
from passerby_hub.matching.records import Person, Track
from passerby_hub.matching.state import MatcherState
from passerby_hub.matching.topology import SECONDS

KEPT_SIGHTINGS = 4  # the best of each track


def save(db: sqlite3.Connection, state: MatcherState, changes: Changes) -> None:
    db.execute(
        """UPDATE hub SET last_seq = ?1, last_track = ?2, last_person = ?3
           WHERE (last_seq, last_track, last_person) != (?1, ?2, ?3)""",
        (changes.last_seq, changes.last_track, changes.last_person),
    )
    _save_tracks(db, state, changes)
    _save_sightings(db, changes)
    _save_persons(db, state, changes)
    _save_learning(db, state, changes)
    whys = {seq: _text(why) for seq, why in changes.whys.items()}
    db.executemany(
        "INSERT INTO events (seq, time, type, person, track, json, why) VALUES (?,?,?,?,?,?,?)",
        [
            (e.seq, e.time.timestamp(), e.type, e.person, getattr(e, "track", None),
             e.model_dump_json(), whys.get(e.seq))
            for e in changes.events
        ],
    )  # fmt: skip


def _save_tracks(db: sqlite3.Connection, state: MatcherState, changes: Changes) -> None:
    # SQLite rewrites a page of each index whose column is set, even to the same value.
    db.executemany(
        "UPDATE tracks SET person = ?2 WHERE id = ?1 AND person != ?2",
        [(track.id, track.person) for track in changes.tracks.values()],
    )
    db.executemany(
        """INSERT INTO tracks (id, camera, spool, number, person, started, last_seen, ended, origin,
                               box, probability, sightings, weight, grey, via, by_operator, matcher)
           VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)
           ON CONFLICT DO UPDATE SET
               last_seen = excluded.last_seen, ended = excluded.ended,
               box = excluded.box, probability = excluded.probability,
               sightings = excluded.sightings, weight = excluded.weight, via = excluded.via,
               by_operator = excluded.by_operator, matcher = excluded.matcher""",
        [
            (t.id, t.camera, t.spool, t.number, t.person, t.started, t.last_seen, t.ended,
             _text(t.origin), _text(t.box), t.probability, t.sightings, t.weight, t.grey,
             t.via, t.by_operator, _pack_track(state, t))
            for t in changes.tracks.values()
        ],
    )  # fmt: skip
    db.executemany("DELETE FROM candidates WHERE track = ?", [(id,) for id in changes.candidates])
    db.executemany(
        """INSERT INTO candidates SELECT ?1, ?2, ?3, ?4
           WHERE (SELECT count(*) FROM tracks WHERE id IN (?1, ?2)) = 2""",
        [
            (track, other, probability, _text(why))
            for track, rows in changes.candidates.items()
            for other, probability, why in rows
        ],
    )


def _save_sightings(db: sqlite3.Connection, changes: Changes) -> None:
    for track, sighting in changes.sightings:
        if track.sightings > KEPT_SIGHTINGS:
            query = "SELECT id, quality FROM sightings WHERE track = ? ORDER BY quality"
            kept = db.execute(query, (track.id,)).fetchall()
            if len(kept) >= KEPT_SIGHTINGS:
                if sighting.quality <= kept[0][1]:
                    continue
                db.execute("DELETE FROM sightings WHERE id = ?", (kept[0][0],))
        db.execute(
            """INSERT INTO sightings (track, time, quality, box, thumbnail, embedding, descriptors)
               VALUES (?,?,?,?,?,?,?)""",
            (track.id, sighting.taken, sighting.quality, _text(sighting.box),
             sighting.thumbnail, sighting.embedding, sighting.descriptors),
        )  # fmt: skip
    save_vectors(db, {track.id: track.vector for track, _ in changes.sightings})


def save_vectors(db: sqlite3.Connection, vectors: dict[int, np.ndarray]) -> None:
    db.executemany(
        "INSERT INTO vectors VALUES (?, ?) ON CONFLICT DO UPDATE SET vector = excluded.vector",
        [(track, vector.astype("<f4").tobytes()) for track, vector in vectors.items()],
    )


def _save_persons(db: sqlite3.Connection, state: MatcherState, changes: Changes) -> None:
    db.executemany(
        "DELETE FROM persons WHERE id = ?", [(id,) for id, p in changes.persons.items() if not p]
    )
    db.executemany(
        """INSERT INTO persons (id, first_seen, last_seen, novelty, matcher) VALUES (?,?,?,?,?)
           ON CONFLICT DO UPDATE SET first_seen = excluded.first_seen,
               last_seen = excluded.last_seen, novelty = excluded.novelty,
               matcher = excluded.matcher""",
        [
            (p.id, p.first.started, p.last_seen, p.novelty, _pack_person(state, p))
            for p in changes.persons.values()
            if p
        ],
    )
    retired = [(person.id,) for person in changes.retired]
    db.executemany("UPDATE persons SET in_gallery = 0 WHERE id = ?", retired)
    db.executemany(
        "DELETE FROM vectors WHERE track IN (SELECT id FROM tracks WHERE person = ?)", retired
    )


def _save_learning(db: sqlite3.Connection, state: MatcherState, changes: Changes) -> None:
    for person, negative in changes.negatives.items():
        if negative:
            time, vector = negative
            row = (person, time, vector.astype("<f4").tobytes())
            db.execute("REPLACE INTO negatives VALUES (?,?,?)", row)
        else:
            db.execute("DELETE FROM negatives WHERE person = ?", (person,))
    for name in sorted(changes.cameras):
        camera, departures = state.cameras[name], state.routes.departures[name]
        learned = {
            "departures": departures.count,
            "seconds_in_view": departures.seconds_in_view,
            "span": (departures.first, departures.last),
            "gone": _floats(departures.gone),
            "entries": _floats(camera.entries),
        }
        packed = msgpack.packb(learned)
        db.execute("REPLACE INTO cameras VALUES (?,?,?)", (name, camera.since, packed))
    for pair in sorted(changes.routes):
        (steps,) = (counts := state.routes.found[pair]).nonzero()
        values = _floats(SECONDS[steps]), _floats(counts[steps])
        db.execute("REPLACE INTO routes VALUES (?,?,?,?)", (*pair, *values))
    for pair in sorted(changes.overlaps):
        rows = state.overlaps.correspondences[pair]
        values = _floats(rows[:, :6]), rows[:, 6:].astype("<i8").tobytes()
        db.execute("REPLACE INTO overlaps VALUES (?,?,?,?)", (*pair, *values))


def _text(value: object) -> str:
    return to_json(value).decode()


def _floats(values: np.ndarray) -> bytes:
    return values.astype("<f8").tobytes()


def _pack_track(state: MatcherState, track: Track) -> bytes:
    first, last = track.first_velocity, track.velocity
    saved = {
        "checked_weight": track.checked_weight,
        "in_view": track.in_view,
        "review": state.scheduler.reviews.get(track),
        "arrival": track.arrival,
        "motion": (track.box_time, first.real, first.imag, last.real, last.imag),
    }
    return msgpack.packb(saved)


def _pack_person(state: MatcherState, person: Person) -> bytes:
    persons = state.gallery.persons
    guesses = [
        (id, probability, persons[id].claims.get(person.id, 0))
        for id, probability in person.guesses.items()
        if id in persons
    ]
    due = state.scheduler.due.get(person.id)
    return msgpack.packb({"due": due, "challenges": person.challenges, "guesses": guesses})
