"""The persons who look most like a photo or a track."""

import heapq
import sqlite3
from collections.abc import Iterable

import numpy as np
from pydantic import BaseModel
from scipy.special import expit

from passerby_hub.hub import Hit
from passerby_hub.reid.model import Model
from passerby_hub.reid.olmans import Negatives
from passerby_hub.reid.openset import scores
from passerby_hub.store.features import project_tracks
from passerby_hub.store.queries.tracks import StoredTrack, tracks_by_id
from passerby_shared.protocol.features import Features

BEST_EMBEDDING = """
    SELECT embedding FROM sightings WHERE track = tracks.id AND length(embedding) = ?1
    ORDER BY quality DESC LIMIT 1
"""
SHORTLIST_PER_HIT = 4  # tracks that the whole model compares: more misses fewer, more slowly
SCAN_BATCH = 2048


class Likeness(BaseModel, frozen=True):
    """A person, by the track of theirs that is most alike."""

    track: StoredTrack
    probability: float  # by looks alone


def likenesses(db: sqlite3.Connection, hits: Iterable[Hit], limit: int) -> list[Likeness]:
    best = heapq.nlargest(limit, hits, key=lambda hit: hit.probability)
    tracks = tracks_by_id(db, (hit.track for hit in best))
    return [
        Likeness(track=tracks[hit.track], probability=hit.probability)
        for hit in best
        if hit.track in tracks
    ]


def search_earlier(
    db: sqlite3.Connection, model: Model, probe: Features | int, limit: int
) -> list[Hit]:
    """Among persons who have left the gallery, for as long as their pictures are kept. They do not
    compete for the probe: one human may be a person of yesterday and another of the day before."""
    size, own = 4 * model.signature.embedding_size, 0
    if isinstance(probe, Features):
        embedding, vector = probe.embeddings[0], model.project(probe)[0]
    elif projected := project_tracks(db, model, [probe]):
        query = f"SELECT person, ({BEST_EMBEDDING}) FROM tracks WHERE id = ?2"
        [(own, stored)] = db.execute(query, (size, probe))
        embedding, vector = np.frombuffer(stored or bytes(size), "<f4"), projected[probe][1]
    else:
        return []
    owners, searched = _shortlist(db, embedding, own, SHORTLIST_PER_HIT * limit)
    if not (projected := project_tracks(db, model, list(owners))):
        return []
    templates = model.unit(np.array([vector for _, vector in projected.values()]))
    table = scores(model.unit(vector), templates, Negatives(model.negatives), model.olmans)
    line = model.calibration
    chances = expit(line.intercept - line.slope * table + line.pooled_offset - np.log(searched))
    ranked = sorted(zip(chances.tolist(), projected, strict=True))  # a person's best comes last
    return list({owners[track]: Hit(owners[track], track, p) for p, track in ranked}.values())


def _shortlist(
    db: sqlite3.Connection, embedding: np.ndarray, besides: int, size: int
) -> tuple[dict[int, int], int]:
    """The person of each of the nearest tracks by embedding, and how many persons were searched."""
    query = f"""
        SELECT tracks.id, person, ({BEST_EMBEDDING})
        FROM tracks CROSS JOIN persons ON person = persons.id
        WHERE NOT in_gallery AND person != ?2 ORDER BY tracks.id DESC
    """
    cursor = db.execute(query, (4 * len(embedding), besides))
    nearest: list[tuple[float, int, int]] = []
    searched: set[int] = set()
    # Pictures expire oldest first, so a whole batch without one is the end of them.
    while rows := [row for row in cursor.fetchmany(SCAN_BATCH) if row[2]]:
        tracks, persons, stored = zip(*rows, strict=True)
        cosines = np.frombuffer(b"".join(stored), "<f4").reshape(len(rows), -1) @ embedding
        nearest += zip(cosines.tolist(), tracks, persons, strict=True)
        nearest = heapq.nlargest(size, nearest)
        searched.update(persons)
    return {track: person for _, track, person in nearest}, len(searched)
