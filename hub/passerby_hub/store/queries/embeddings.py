"""The embedding of each track's best crop, for search."""

import sqlite3

import numpy as np

from passerby_hub.store.queries.tracks import Scope
from passerby_shared.protocol.features import Signature

BATCH = 2048  # embeddings in memory at once
BEST = """
    SELECT embedding FROM sightings WHERE track = tracks.id AND length(embedding) = :bytes
        AND coalesce(tracks.embedder, :embedder) = :embedder
    ORDER BY quality DESC LIMIT 1
"""


def track_embedding(db: sqlite3.Connection, embedder: Signature, track: int) -> np.ndarray | None:
    values = {"track": track, **_naming(embedder)}
    [(stored,)] = db.execute(f"SELECT ({BEST}) FROM tracks WHERE id = :track", values)
    return stored and np.frombuffer(stored, "<f4")


def scan_embeddings(
    db: sqlite3.Connection,
    embedder: Signature,
    scope: Scope,
    matrix: np.ndarray,
    in_colour: bool = False,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each track in scope that has one of this embedder's: its id, its person, and its
    embedding times `matrix`."""
    query = f"""
        SELECT id, person, ({BEST}) FROM tracks
        WHERE id IN (SELECT track FROM sightings) AND {scope.clause("+")}
            AND NOT (:in_colour AND grey)
    """
    values = vars(scope) | _naming(embedder) | {"in_colour": in_colour}
    cursor = db.execute(query, values)
    tracks, persons, products = [], [], [np.empty((0, *matrix.shape[1:]), np.float32)]
    while batch := cursor.fetchmany(BATCH):
        rows = [row for row in batch if row[2]]
        tracks += [row[0] for row in rows]
        persons += [row[1] for row in rows]
        embeddings = np.frombuffer(b"".join([row[2] for row in rows]), "<f4")
        products.append(embeddings.reshape(-1, len(matrix)) @ matrix)
    return np.array(tracks, int), np.array(persons, int), np.concatenate(products)


def _naming(embedder: Signature) -> dict[str, object]:
    return {"embedder": embedder.embedder, "bytes": 4 * embedder.embedding_size}
