"""Finds stored persons by appearance or by clothes. It reads the store and not the gallery, so a
result does not depend on who can still be matched, or on whether a hub is running."""

import sqlite3
from collections.abc import Iterable

from pydantic import BaseModel

from passerby_hub.store.queries.tracks import StoredTrack, tracks_by_id

FITS = 0.5  # where no hit reaches this probability, users are told that nobody fits


class Hit(BaseModel, frozen=True):
    """A person, by the track of theirs that fits best."""

    track: StoredTrack
    probability: float  # by appearance alone


def load_hits(db: sqlite3.Connection, ranked: Iterable[tuple[int, float]]) -> list[Hit]:
    """From (track, probability), in the same order."""
    probabilities = dict(ranked)
    tracks = tracks_by_id(db, probabilities)
    return [Hit(track=tracks[id], probability=p) for id, p in probabilities.items()]
