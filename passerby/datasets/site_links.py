"""A hub's store as labelled crops: the people whom it, or an operator, linked across cameras."""

import hashlib
import sqlite3
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from passerby_hub.reid.labels import Labels, one_site
from passerby_hub.reid.model import MAX_FINGERPRINTS, Model
from passerby_hub.store.links import LinkedTrack, all_labels, linked_tracks, read_features
from passerby_hub.store.log import store_id
from passerby_shared.protocol.features import Features

CONFIDENT = 0.9  # whatever the site links at, weaker links teach nothing
TRACKS_PER_CAMERA = 2  # of one person, so that a regular does not outweigh the rest
CROPS_PER_TRACK = 2
MAX_BYSTANDERS = 800
MAX_CROPS = 4000  # more takes longer, and gains little


@dataclass(frozen=True)
class SiteLinks:
    features: Features
    labels: Labels
    keys: np.ndarray  # for each crop, a hash of its person's track numbers: no trace of their looks
    answers: int  # an operator's, among these people


def read_links(db: sqlite3.Connection, model: Model) -> SiteLinks:
    """The latest people who were seen by two cameras, and a crop each of some who were not."""
    persons, answers = linked_tracks(db, model, CROPS_PER_TRACK), all_labels(db)
    confirmed = {track for *pair, same in answers if same for track in pair}
    people, store = [_trusted(tracks, confirmed) for tracks in persons], store_id(db)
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
        read_features(db, model, [sighting for _, _, sighting in rows]),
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
        if sure and track.probability < CONFIDENT and track.id not in confirmed:
            break
        sure.append(track)
    by_camera = defaultdict[str, list[LinkedTrack]](list)
    for track in sorted(sure, key=lambda track: track.id not in confirmed):
        by_camera[track.camera].append(track)
    return [track for group in by_camera.values() for track in group[:TRACKS_PER_CAMERA]]
