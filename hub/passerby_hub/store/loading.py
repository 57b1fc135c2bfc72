"""Reads back what the matcher needs in order to go on."""

import json
import sqlite3

import msgpack
import numpy as np

from passerby_hub.matching.parameters import MatcherParameters
from passerby_hub.matching.records import Person, Track
from passerby_hub.matching.state import MatcherState
from passerby_hub.matching.topology import Transit
from passerby_hub.reid.model import Model
from passerby_hub.store.features import project_tracks
from passerby_shared.config.rules import Rules

TRACKS = """SELECT t.id, camera, spool, number, person, started, t.last_seen, ended, origin, box,
                   probability, sightings, weight, grey, via, by_operator, t.matcher, vector
            FROM tracks t LEFT JOIN vectors v ON v.track = t.id"""


def load(
    db: sqlite3.Connection,
    model: Model,
    rules: Rules,
    with_vectors: bool,
    parameters: MatcherParameters | None = None,
) -> MatcherState:
    """Without vectors, as when those are another model's, the gallery and negatives stay empty."""
    state = MatcherState(model, rules, parameters)
    counters = db.execute("SELECT last_seq, last_track, last_person FROM hub").fetchone()
    state.changes.last_seq, state.changes.last_track, state.changes.last_person = counters
    for name, since, learned in db.execute("SELECT name, since, learned FROM cameras"):
        traffic, camera = msgpack.unpackb(learned, use_list=False), state.camera(name, since)
        camera.arrivals = dict(traffic["arrivals"])
        state.routes.departures[state.routes.numbers[name]] = traffic["departures"]
    for origin, destination, times, tracks in db.execute("SELECT * FROM routes"):
        rows = _taught(times, 1, tracks).tolist()
        state.routes.learn((origin, destination), [Transit(s, int(a), int(b)) for s, a, b in rows])
    for first, second, points, tracks in db.execute("SELECT * FROM overlaps"):
        state.overlaps.put((first, second), _taught(points, 6, tracks))
    if with_vectors:
        for person, time, vector in db.execute("SELECT * FROM negatives ORDER BY time, person"):
            state.negatives.add(person, time, np.frombuffer(vector, "<f4"))
        _load_gallery(db, state)
        load_labels(db, state)
    state.changes.take()
    return state


def load_labels(db: sqlite3.Connection, state: MatcherState, person: int | None = None) -> None:
    """Those between two tracks of the gallery: all, or those of one person."""
    query = """SELECT track, other, same, a.person, b.person
               FROM labels JOIN tracks a ON a.id = track JOIN tracks b ON b.id = other
               WHERE coalesce(?, a.person) IN (a.person, b.person)"""
    for track, other, same, *persons in db.execute(query, (person,)):
        if all(id in state.gallery.persons for id in persons):
            state.labels.put(track, other, bool(same))


def load_person(db: sqlite3.Connection, model: Model, id: int) -> Person:
    """Someone who has left the gallery. Tracks whose crops have expired have vectors of zero."""
    rows = db.execute(f"{TRACKS} WHERE person = ? ORDER BY started, t.id", (id,)).fetchall()
    projected = project_tracks(db, model, [row[0] for row in rows])
    blank = (0, np.zeros(model.negatives.shape[1], np.float32))
    [(novelty,)] = db.execute("SELECT coalesce(max(novelty), 1) FROM persons WHERE id = ?", (id,))
    return Person(id, [_track(row, projected.get(row[0], blank)[1]) for row in rows], novelty)


def _load_gallery(db: sqlite3.Connection, state: MatcherState) -> None:
    stored = db.execute("SELECT id, novelty, matcher FROM persons WHERE in_gallery").fetchall()
    persons = {id: Person(id, [], novelty) for id, novelty, _ in stored}
    tracks: dict[int, Track] = {}
    blank = np.zeros(state.model.negatives.shape[1], np.float32)
    in_gallery = "person IN (SELECT id FROM persons WHERE in_gallery)"
    for row in db.execute(f"{TRACKS} WHERE {in_gallery} ORDER BY started, t.id"):
        track = _track(row, np.frombuffer(row[-1], "<f4").copy() if row[-1] else blank)
        persons[track.person].tracks.append(track)
        tracks[track.id] = track
        if (challenger := _unpack(row[-2]).get("review")) is not None:
            state.scheduler.review(track, challenger)
        if (previous := tracks.get(track.via)) and not previous.ended:
            previous.successors.append(track)
        if not track.ended:
            state.camera(track.camera, track.started).open[track.spool, track.number] = track
    for id, _, packed in stored:
        _resume(state, persons, persons[id], _unpack(packed))
    # In order of time, so that each camera's bias moves as it did.
    unmoved = dict.fromkeys(state.cameras, True)
    latest = {(t.person, t.camera, t.grey): t for p in persons.values() for t in p.tracks}
    for track in sorted(latest.values(), key=lambda track: track.last_seen):
        camera = state.camera(track.camera, track.started)
        if track.last_seen >= camera.since and unmoved.pop(track.camera, False):
            state.gallery.restart_bias(track.camera)
        state.gallery.put(persons[track.person], [track])
    for name in unmoved:
        state.gallery.restart_bias(name)


def _resume(state: MatcherState, persons: dict[int, Person], person: Person, saved: dict) -> None:
    person.challenges = saved.get("challenges", 0)
    for other, probability, claim in saved.get("guesses", ()):
        if other in persons:
            person.guesses[other], persons[other].claims[person.id] = probability, claim
    if due := saved.get("due"):
        state.scheduler.at(person, *due)


def _track(row: tuple, vector: np.ndarray) -> Track:
    *head, ended, origin, box, probability, sightings, weight, grey, via, by_operator, packed, _ = (
        row
    )
    boxes = tuple(json.loads(origin)), tuple(json.loads(box))
    fields: list = [*head, bool(ended), *boxes, probability, sightings, weight, bool(grey), vector]
    track, saved = Track(*fields), _unpack(packed)
    track.via, track.checked_weight = via, saved.get("checked_weight", weight)
    track.by_operator, track.in_view = bool(by_operator), saved.get("in_view", False)
    return track


def _taught(values: bytes, width: int, tracks: bytes | None) -> np.ndarray:
    """Rows of `width` values, then the two tracks whose link taught them: 0 if unknown."""
    rows = np.frombuffer(values, "<f8").reshape(-1, width)
    ids = np.frombuffer(tracks, "<i8").reshape(-1, 2) if tracks else np.zeros((len(rows), 2))
    return np.hstack((rows, ids))


def _unpack(packed: bytes | None) -> dict:
    return msgpack.unpackb(packed, use_list=False) if packed else {}
