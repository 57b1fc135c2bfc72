"""Reads back what the matcher needs in order to go on."""

import json
import sqlite3

import msgpack
import numpy as np

from passerby_hub.matching.parameters import MatcherParameters
from passerby_hub.matching.records import Arrival, Person, Track, Transit
from passerby_hub.matching.state import MatcherState
from passerby_hub.matching.topology import STEPS, Departures, step_of
from passerby_hub.reid.model import Model
from passerby_hub.store.features import project_tracks
from passerby_shared.config.rules import Rules

USUAL_STAY = 5.0  # seconds, assumed for the departures of format 1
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
    _load_site(db, state)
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


def _load_site(db: sqlite3.Connection, state: MatcherState) -> None:
    """Format 1 held only the number of departures, each link's transit time, and bare points."""
    [(latest,)] = db.execute("SELECT coalesce(max(started), 0) FROM tracks")
    for name, since, packed in db.execute("SELECT name, since, learned FROM cameras"):
        camera, learned = state.camera(name, since), _unpack(packed)
        count = learned["departures"]
        departures = Departures(count, USUAL_STAY * count, since, max(latest, since))
        if "entries" in learned:
            departures.seconds_in_view = learned["seconds_in_view"]
            departures.first, departures.last = learned["span"]
            departures.gone = np.frombuffer(learned["gone"], "<f8")
            camera.entries.flat[:] = np.frombuffer(learned["entries"], "<f8")
        state.routes.add_departures(name, departures)
    for origin, destination, times, counts in db.execute("SELECT * FROM routes"):
        steps = np.array([step_of(seconds) for seconds in np.frombuffer(times, "<f8")], int)
        weights = np.frombuffer(counts, "<f8") if counts else None
        state.routes.add_found((origin, destination), np.bincount(steps, weights, STEPS))
    for first, second, packed, tracks in db.execute("SELECT * FROM overlaps"):
        points = np.frombuffer(packed, "<f8").reshape(-1, 6)
        ids = np.frombuffer(tracks, "<i8").reshape(-1, 2) if tracks else np.zeros((len(points), 2))
        state.overlaps.put((first, second), np.hstack((points, ids)))


def _load_gallery(db: sqlite3.Connection, state: MatcherState) -> None:
    stored = db.execute("SELECT id, novelty, matcher FROM persons WHERE in_gallery").fetchall()
    persons = {id: Person(id, [], novelty) for id, novelty, _ in stored}
    blank = np.zeros(state.model.negatives.shape[1], np.float32)
    in_gallery = "person IN (SELECT id FROM persons WHERE in_gallery)"
    for row in db.execute(f"{TRACKS} WHERE {in_gallery} ORDER BY started, t.id"):
        track = _track(row, np.frombuffer(row[-1], "<f4").copy() if row[-1] else blank)
        persons[track.person].tracks.append(track)
        if (challenger := _unpack(row[-2]).get("review")) is not None:
            state.scheduler.review(track, challenger)
        (camera := state.camera(track.camera, track.started)).add(track)
        if not track.ended:
            camera.open[track.spool, track.number] = track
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
            person.guesses[other] = probability
            if claim:
                persons[other].claims[person.id] = claim
    if due := saved.get("due"):
        state.scheduler.at(person, *due)


def _track(row: tuple, vector: np.ndarray) -> Track:
    *head, ended, origin, box, probability, sightings, weight, grey = row[:-4]
    via, by_operator, packed, _ = row[-4:]
    boxes = tuple(json.loads(origin)), tuple(json.loads(box))
    fields: list = [*head, bool(ended), *boxes, probability, sightings, weight, bool(grey), vector]
    track, saved = Track(*fields), _unpack(packed)
    track.via, track.checked_weight = via, saved.get("checked_weight", weight)
    track.by_operator, track.in_view = bool(by_operator), saved.get("in_view", False)
    arrival = Arrival(*saved.get("arrival", [float(probability is None)]))
    track.arrival = arrival._replace(transits=tuple(map(Transit._make, arrival.transits)))
    track.box_time, *motion = saved.get("motion", (track.started, 0, 0, 0, 0))
    track.first_velocity, track.velocity = complex(*motion[:2]), complex(*motion[2:])
    return track


def _unpack(packed: bytes | None) -> dict:
    return msgpack.unpackb(packed, use_list=False) if packed else {}
