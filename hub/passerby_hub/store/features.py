"""Reads the stored features of tracks, and projects them for a model."""

import json
import sqlite3
from itertools import groupby

import numpy as np

from passerby_hub.reid.model import Model
from passerby_shared.protocol.features import Features

PROJECTED_AT_ONCE = 64  # tracks; more is faster, and holds more crops in memory
Projected = dict[int, tuple[int, np.ndarray]]  # track -> its newest stored sighting, its vector


def project_tracks(db: sqlite3.Connection, model: Model, tracks: list[int]) -> Projected:
    """From the sightings that are still stored."""
    projected = {}
    for start in range(0, len(tracks), PROJECTED_AT_ONCE):
        rows = db.execute(
            """SELECT track, id, quality, descriptors, embedding FROM sightings
               WHERE track IN (SELECT value FROM json_each(?))
                   AND descriptors IS NOT NULL AND embedding IS NOT NULL ORDER BY track""",
            (json.dumps(tracks[start : start + PROJECTED_AT_ONCE]),),
        ).fetchall()
        if not rows:
            continue
        size = model.signature.embedding_size
        descriptors = np.array([np.frombuffer(row[3], np.uint8) for row in rows])
        embeddings = np.array([np.resize(np.frombuffer(row[4], "<f4"), size) for row in rows])
        vectors = model.project(Features(descriptors, embeddings))
        for track, group in groupby(range(len(rows)), key=lambda i: rows[i][0]):
            members = list(group)
            mean = np.average(vectors[members], 0, [rows[i][2] for i in members])
            projected[track] = max(rows[i][1] for i in members), mean.astype(np.float32)
    return projected
