"""How far each worker's spool has been read."""

import sqlite3
from collections.abc import Mapping, Sequence

from passerby_shared.protocol.messages import Hello, Message


def cursor_of(db: sqlite3.Connection, camera: str, spool: str) -> int:
    query = "SELECT coalesce(max(number), 0) FROM cursors WHERE camera = ? AND spool = ?"
    return db.execute(query, (camera, spool)).fetchone()[0]


def has_heard(db: sqlite3.Connection, camera: str) -> bool:
    return bool(db.execute("SELECT 1 FROM cursors WHERE camera = ?", (camera,)).fetchone())


def take_fresh(
    db: sqlite3.Connection, messages: Sequence[Message], refused: Mapping[tuple[str, str], int]
) -> list[Message]:
    """Those past their spool's cursor. Moves the cursors past them, and on to `refused`."""
    cursors = {key: cursor_of(db, *key) for key in {(m.camera, m.spool) for m in messages}}
    fresh = []
    for message in messages:
        if message.number > cursors[message.camera, message.spool]:
            cursors[message.camera, message.spool] = message.number
            fresh.append(message)
    db.executemany(
        """INSERT INTO cursors (camera, spool, number) VALUES (?,?,?)
           ON CONFLICT DO UPDATE SET number = max(number, excluded.number)""",
        [(*key, number) for key, number in (*sorted(cursors.items()), *refused.items())],
    )
    db.executemany(
        "UPDATE cursors SET embedder = ?, descriptor_version = ? WHERE camera = ? AND spool = ?",
        [
            (m.body.signature.embedder, m.body.signature.descriptors, m.camera, m.spool)
            for m in fresh
            if isinstance(m.body, Hello)
        ],
    )
    return fresh
