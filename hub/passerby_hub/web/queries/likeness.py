"""The persons who look most like a photo or a track."""

import sqlite3
from collections.abc import Sequence

from pydantic import BaseModel

from passerby_hub.hub import Hit
from passerby_hub.web.queries.tracks import Track, tracks_by_id


class Likeness(BaseModel, frozen=True):
    """A person, by the track of theirs that is most alike."""

    track: Track
    probability: float


def likenesses(db: sqlite3.Connection, hits: Sequence[Hit]) -> list[Likeness]:
    tracks = tracks_by_id(db, (hit.track for hit in hits))
    return [
        Likeness(track=tracks[hit.track], probability=hit.probability)
        for hit in hits
        if hit.track in tracks
    ]
