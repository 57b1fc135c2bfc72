"""Reads back what the matcher needs in order to go on."""

import json
import sqlite3

import msgpack
import numpy as np

from passerby_hub.matching.records import Person, Track
from passerby_hub.matching.state import MatcherState
from passerby_hub.reid.model import Model
from passerby_hub.store.features import Projected, project_tracks
from passerby_shared.config.rules import Rules

TRACKS = """SELECT t.id, camera, spool, number, person, started, t.last_seen, ended, origin, box,
                   probability, sightings, weight, grey, vector
            FROM tracks t LEFT JOIN vectors v ON v.track = t.id"""


def load(
    db: sqlite3.Connection, model: Model, rules: Rules, projected: Projected | None
) -> MatcherState:
    """`projected` stands in for the stored vectors, when those belong to another model."""
    site = MatcherState(model, rules)
    counters = db.execute("SELECT last_seq, last_track, last_person FROM hub").fetchone()
    site.changes.last_seq, site.changes.last_track, site.changes.last_person = counters
    for name, since, learned in db.execute("SELECT name, since, learned FROM cameras"):
        traffic, camera = msgpack.unpackb(learned, use_list=False), site.camera(name, since)
        camera.arrivals = dict(traffic["arrivals"])
        site.routes.departures[site.routes.numbers[name]] = traffic["departures"]
    for origin, destination, lapses in db.execute("SELECT * FROM routes"):
        site.routes.learn((origin, destination), np.frombuffer(lapses, "<f8").tolist())
    for first, second, footprints in db.execute("SELECT * FROM overlaps"):
        site.overlaps.put((first, second), np.frombuffer(footprints, "<f8").reshape(-1, 6))
    if projected is None:
        for person, time, vector in db.execute("SELECT * FROM negatives ORDER BY time, person"):
            site.negatives.add(person, time, np.frombuffer(vector, "<f4"))
    _load_gallery(db, site, projected)
    load_labels(db, site)
    site.changes.take()
    return site


def load_labels(db: sqlite3.Connection, site: MatcherState, person: int | None = None) -> None:
    """Those between two tracks of the gallery: all, or those of one person."""
    query = """SELECT track, other, same, a.person, b.person
               FROM labels JOIN tracks a ON a.id = track JOIN tracks b ON b.id = other
               WHERE coalesce(?, a.person) IN (a.person, b.person)"""
    for track, other, same, *persons in db.execute(query, (person,)):
        if all(id in site.gallery.persons for id in persons):
            site.labels.put(track, other, bool(same))


def load_person(db: sqlite3.Connection, model: Model, id: int) -> Person:
    """Someone who has left the gallery. Tracks whose crops have expired have vectors of zero."""
    rows = db.execute(f"{TRACKS} WHERE person = ? ORDER BY started, t.id", (id,)).fetchall()
    projected = project_tracks(db, model, [row[0] for row in rows])
    blank = (0, np.zeros(model.negatives.shape[1], np.float32))
    [(novelty,)] = db.execute("SELECT coalesce(max(novelty), 1) FROM persons WHERE id = ?", (id,))
    return Person(id, [_track(row, projected.get(row[0], blank)[1]) for row in rows], novelty)


def _load_gallery(db: sqlite3.Connection, site: MatcherState, projected: Projected | None) -> None:
    novelty = dict(db.execute("SELECT id, novelty FROM persons WHERE in_gallery"))
    persons: dict[int, Person] = {}
    blank = np.zeros(site.model.negatives.shape[1], np.float32)
    in_gallery = "person IN (SELECT id FROM persons WHERE in_gallery)"
    for row in db.execute(f"{TRACKS} WHERE {in_gallery} ORDER BY started, t.id"):
        if projected is None:
            track = _track(row, np.frombuffer(row[-1], "<f4").copy() if row[-1] else blank)
        else:
            track = _track(row, projected.get(row[0], (0, blank))[1])
        persons.setdefault(
            track.person, Person(track.person, [], novelty[track.person])
        ).tracks.append(track)
        if not track.ended:
            site.camera(track.camera, track.started).open[track.spool, track.number] = track
    # In order of time, so that each camera's bias moves as it did.
    unmoved = dict.fromkeys(site.cameras, True)
    for track in sorted((t for p in persons.values() for t in p.tracks), key=lambda t: t.last_seen):
        camera = site.camera(track.camera, track.started)
        if track.last_seen >= camera.since and unmoved.pop(track.camera, False):
            site.gallery.restart_bias(track.camera)
        site.gallery.put(persons[track.person], [track])
    for name in unmoved:
        site.gallery.restart_bias(name)


def _track(row: tuple, vector: np.ndarray) -> Track:
    *head, ended, origin, box, probability, sightings, weight, grey, _ = row
    boxes = tuple(json.loads(origin)), tuple(json.loads(box))
    fields: list = [*head, bool(ended), *boxes, probability, sightings, weight, bool(grey), vector]
    track = Track(*fields)
    track.checked_weight = weight
    return track
