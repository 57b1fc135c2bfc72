"""Stored features: which embedder made them, and their projection for a model."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np

from passerby_hub.reid.model import Model
from passerby_hub.store.saving import save_vectors
from passerby_shared.protocol.features import DESCRIPTOR_BYTES, EMBEDDING, Features, Signature

PROJECTED_AT_ONCE = 64  # tracks; more is faster, and holds more crops in memory
# Whether a model can use a row of `sightings` joined to its track. Give it `usable_by(model)`.
USABLE = """descriptors IS NOT NULL AND embedding IS NOT NULL
    AND descriptor_version = coalesce(:descriptors, descriptor_version)
    AND (:embedder IS NULL
         OR coalesce(embedder, :embedder) = :embedder AND length(embedding) = :bytes)"""
_GALLERY_TRACKS = """SELECT t.id, (SELECT max(id) FROM sightings WHERE track = t.id)
                     FROM tracks t JOIN persons p ON p.id = person WHERE in_gallery"""
Projected = dict[int, tuple[int, np.ndarray]]  # track -> its newest stored sighting, its vector


def usable_by(model: Model) -> dict[str, object]:
    """The same test as `Model.refusal`, as values for USABLE."""
    own, blocks = model.signature, set(model.blocks)
    return {
        "descriptors": own.descriptors if blocks != {EMBEDDING} else None,
        "embedder": own.embedder if EMBEDDING in blocks else None,
        "bytes": 4 * own.embedding_size,
    }


def sign_tracks(db: sqlite3.Connection, tracks: Iterable[int], default: Signature) -> None:
    """Records what describes each new track: as its spool's hello said, or else `default`."""
    db.executemany(
        """UPDATE tracks SET (embedder, descriptor_version) = (
               SELECT coalesce(max(c.embedder), ?), coalesce(max(c.descriptor_version), ?)
               FROM cursors c WHERE c.camera = tracks.camera AND c.spool = tracks.spool
           ) WHERE id = ? AND embedder IS NULL""",
        [(default.embedder, default.descriptors, track) for track in tracks],
    )


def sign_old_tracks(db: sqlite3.Connection, model: Model) -> None:
    """Format 1 named only the model that filled the store. Migration knows the default one's
    embedder. Of any other but this one, nothing shows that its embeddings can be compared."""
    embedder = model.signature.embedder if stored_model(db) == model.id else "unknown"
    with db:
        db.execute("UPDATE tracks SET embedder = ? WHERE embedder IS NULL", (embedder,))


def stack_features(model: Model, rows: Sequence[tuple[bytes, bytes]]) -> Features:
    """From the (descriptors, embedding) of USABLE sightings."""
    size = model.signature.embedding_size
    descriptors = np.frombuffer(b"".join(row[0] for row in rows), np.uint8)
    if EMBEDDING in model.blocks:
        embeddings = np.frombuffer(b"".join(row[1] for row in rows), "<f4")
    else:  # they may be any embedder's, and of any size
        embeddings = np.zeros(len(rows) * size, np.float32)
    return Features(descriptors.reshape(-1, DESCRIPTOR_BYTES), embeddings.reshape(-1, size))


def project_tracks(db: sqlite3.Connection, model: Model, tracks: list[int]) -> Projected:
    """Leaves out tracks whose crops have expired, or were described by another embedder."""
    query = f"""SELECT track, s.id, quality, descriptors, embedding
                FROM sightings s JOIN tracks ON tracks.id = track
                WHERE track IN (SELECT value FROM json_each(:tracks)) AND {USABLE} ORDER BY track"""
    projected = {}
    for start in range(0, len(tracks), PROJECTED_AT_ONCE):
        batch = json.dumps(tracks[start : start + PROJECTED_AT_ONCE])
        if not (rows := db.execute(query, usable_by(model) | {"tracks": batch}).fetchall()):
            continue
        vectors = model.project(stack_features(model, [row[3:] for row in rows]))
        for track, group in groupby(range(len(rows)), key=lambda i: rows[i][0]):
            members = list(group)
            mean = np.average(vectors[members], 0, [rows[i][2] for i in members])
            projected[track] = max(rows[i][1] for i in members), mean.astype(np.float32)
    return projected


def project_gallery(db: sqlite3.Connection, model: Model, known: Projected) -> Projected:
    """Reuses what is `known` of tracks that have had no sighting since."""
    newest = dict(db.execute(_GALLERY_TRACKS))
    kept = {track: entry for track, entry in known.items() if entry[0] == newest.get(track)}
    return kept | project_tracks(db, model, sorted(newest.keys() - kept))


def stored_model(db: sqlite3.Connection) -> str:
    """The id of the model that the stored vectors and negatives belong to; "" in a new store."""
    return db.execute("SELECT model FROM hub").fetchone()[0]


def change_model(db: sqlite3.Connection, model: Model, gallery: Projected) -> None:
    """The site's negatives cannot be projected again, so they start afresh."""
    db.execute("DELETE FROM vectors")
    db.execute("DELETE FROM negatives")
    save_vectors(db, {track: vector for track, (_, vector) in gallery.items()})
    db.execute("UPDATE hub SET model = ?", (model.id,))
