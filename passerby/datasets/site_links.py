"""A hub's store as labelled crops: the people whom it, or an operator, linked across cameras."""

import hashlib
import json
import sqlite3
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from passerby_hub.reid.labels import Labels, one_site
from passerby_hub.reid.model import MAX_FINGERPRINTS
from passerby_shared.protocol.features import DESCRIPTOR_BYTES, Features

CONFIDENT = 0.9  # whatever the site links at, weaker links teach nothing
TRACKS_PER_CAMERA = 2  # of one person, so that a regular does not outweigh the rest
CROPS_PER_TRACK = 2
MAX_BYSTANDERS = 800
MAX_CROPS = 4000  # more takes longer, and gains little

USABLE = "descriptors IS NOT NULL AND length(embedding) = :bytes"
TRACKS = f"""
    SELECT person, id, camera || char(10, 48 + grey), coalesce(probability, 1) >= {CONFIDENT},
           (SELECT json_group_array(id) FROM (SELECT id FROM sightings WHERE track = t.id
            AND {USABLE} ORDER BY quality DESC LIMIT {CROPS_PER_TRACK}))
    FROM tracks t WHERE id IN (SELECT track FROM sightings WHERE {USABLE})
    ORDER BY started DESC, id"""


class LinkedTrack(NamedTuple):
    id: int
    camera: str  # a camera's infrared picture counts as another camera
    confident: bool
    sightings: list[int]


@dataclass(frozen=True)
class SiteLinks:
    features: Features
    labels: Labels
    keys: np.ndarray  # for each crop, a hash of its person's track numbers: no trace of their looks
    answers: int  # an operator's, among these people


def read_links(db: sqlite3.Connection, embedding_size: int) -> SiteLinks:
    """The latest people who were seen by two cameras, and a crop each of some who were not."""
    db.execute("BEGIN")  # one view of the store, whatever the hub erases meanwhile
    persons = defaultdict[int, list[LinkedTrack]](list)
    for person, track, camera, sure, crops in db.execute(TRACKS, {"bytes": 4 * embedding_size}):
        persons[person].append(LinkedTrack(track, camera, sure, json.loads(crops)))
    answers = db.execute("SELECT track, other, same FROM labels").fetchall()
    confirmed = {track for *pair, same in answers if same for track in pair}
    [(store,)] = db.execute("SELECT id FROM hub")
    people = [_trusted(tracks, confirmed) for tracks in persons.values()]
    linked = [tracks for tracks in people if len({track.camera for track in tracks}) > 1]
    counts = np.cumsum([sum(len(track.sightings) for track in tracks) for tracks in linked])
    bystanders = [
        [tracks[0]._replace(sightings=tracks[0].sightings[:1])]
        for tracks in people
        if len({track.camera for track in tracks}) == 1
    ]
    chosen = (
        linked[: min((counts <= MAX_CROPS).sum(), MAX_FINGERPRINTS)] + bystanders[:MAX_BYSTANDERS]
    )
    rows = [
        (_key(store, tracks), track.camera, crop)
        for tracks in chosen
        for track in tracks
        for crop in track.sightings
    ]
    used = {track.id for tracks in chosen for track in tracks}
    keys = np.array([key for key, _, _ in rows], np.uint64)
    return SiteLinks(
        _features(db, [sighting for _, _, sighting in rows], embedding_size),
        one_site(keys, [camera for _, camera, _ in rows]),
        keys,
        sum(track in used and other in used for track, other, _ in answers),
    )


def _key(store: str, tracks: list[LinkedTrack]) -> int:
    ids = sorted(track.id for track in tracks)
    return int.from_bytes(hashlib.sha256(f"{store}{ids}".encode()).digest()[:7])


def _trusted(tracks: list[LinkedTrack], confirmed: set[int]) -> list[LinkedTrack]:
    """A person's tracks up to the first doubtful link, and a few from each camera."""
    sure: list[LinkedTrack] = []
    for track in reversed(tracks):  # from the earliest
        if sure and not track.confident and track.id not in confirmed:
            break
        sure.append(track)
    by_camera = defaultdict[str, list[LinkedTrack]](list)
    for track in sorted(sure, key=lambda track: track.id not in confirmed):
        by_camera[track.camera].append(track)
    return [track for group in by_camera.values() for track in group[:TRACKS_PER_CAMERA]]


def _features(db: sqlite3.Connection, sightings: list[int], embedding_size: int) -> Features:
    query = "SELECT descriptors, embedding FROM sightings WHERE id = ?"
    blobs = [db.execute(query, (sighting,)).fetchone() for sighting in sightings]
    return Features(
        np.frombuffer(b"".join(row[0] for row in blobs), np.uint8).reshape(-1, DESCRIPTOR_BYTES),
        np.frombuffer(b"".join(row[1] for row in blobs), "<f4").reshape(-1, embedding_size),
    )
