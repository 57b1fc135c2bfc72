"""The embedding of each track's best crop, for search."""

import sqlite3
from datetime import UTC, date, datetime, time

import numpy as np

from passerby_hub.store.queries.tracks import Scope
from passerby_shared.protocol.features import Signature

BATCH = 128  # embeddings at once: these stay in the processor's cache
DAY_TRACKS = 64  # enough for a camera's mean
OURS = "coalesce(embedder, :embedder) = :embedder AND length(embedding) = :bytes"
EMBEDDINGS = f"FROM best_embeddings CROSS JOIN tracks ON id = track WHERE {OURS}"


def track_embedding(db: sqlite3.Connection, embedder: Signature, track: int) -> np.ndarray | None:
    query = f"SELECT embedding {EMBEDDINGS} AND track = :track"
    row = db.execute(query, _naming(embedder) | {"track": track}).fetchone()
    return row and np.frombuffer(row[0], "<f4")


def embeddings_of_day(
    db: sqlite3.Connection, embedder: Signature, camera: str, day: date
) -> np.ndarray:
    """One for each person among a camera's latest tracks on a day of UTC."""
    query = f"""
        SELECT person, embedding FROM tracks CROSS JOIN best_embeddings ON id = track
        WHERE {OURS} AND camera = :camera AND started >= :midnight AND started < :midnight + 86400
        ORDER BY started DESC LIMIT {DAY_TRACKS}
    """
    values = {"camera": camera, "midnight": datetime.combine(day, time(), UTC).timestamp()}
    stored = dict(db.execute(query, _naming(embedder) | values)).values()
    return np.frombuffer(b"".join(stored), "<f4").reshape(-1, embedder.embedding_size)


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
        SELECT id, person, embedding {EMBEDDINGS} AND {scope.clause} AND NOT (:in_colour AND grey)
    """
    cursor = db.execute(query, vars(scope) | _naming(embedder) | {"in_colour": in_colour})
    tracks, persons = list[int](), list[int]()
    products = [np.empty((0, *matrix.shape[1:]), np.float32)]
    while rows := cursor.fetchmany(BATCH):
        ids, owners, embeddings = zip(*rows, strict=True)
        tracks += ids
        persons += owners
        products.append(np.frombuffer(b"".join(embeddings), "<f4").reshape(len(rows), -1) @ matrix)
    return np.array(tracks, int), np.array(persons, int), np.concatenate(products)


def _naming(embedder: Signature) -> dict[str, object]:
    return {"embedder": embedder.embedder, "bytes": 4 * embedder.embedding_size}
