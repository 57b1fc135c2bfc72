"""How far each worker's spool has been read."""

import sqlite3
from collections.abc import Mapping, Sequence

from passerby_shared.protocol.messages import Hello, Message


class Cursors:
    """For the store's one writer. After a rollback, make a new one."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._latest: dict[str, tuple[str, int]] = {}  # camera -> its last spool, and the cursor

    def of(self, camera: str, spool: str) -> int:
        if (latest := self._latest.get(camera)) and latest[0] == spool:
            return latest[1]
        query = "SELECT coalesce(max(number), 0) FROM cursors WHERE camera = ? AND spool = ?"
        return self._db.execute(query, (camera, spool)).fetchone()[0]

    def take_fresh(
        self, messages: Sequence[Message], refused: Mapping[tuple[str, str], int]
    ) -> list[Message]:
        """Those past their spool's cursor. Moves the cursors past them, and on to `refused`."""
        keys = sorted({*((m.camera, m.spool) for m in messages), *refused})
        cursors, fresh = {key: self.of(*key) for key in keys}, []
        for message in messages:
            if message.number > cursors[message.camera, message.spool]:
                cursors[message.camera, message.spool] = message.number
                fresh.append(message)
        rows = [(*key, max(number, refused.get(key, 0))) for key, number in cursors.items()]
        self._db.executemany(
            """INSERT INTO cursors (camera, spool, number) VALUES (?,?,?)
               ON CONFLICT DO UPDATE SET number = excluded.number""",
            rows,
        )
        self._latest |= {camera: (spool, number) for camera, spool, number in rows}
        self._db.executemany(
            """UPDATE cursors SET embedder = ?, descriptor_version = ?
               WHERE camera = ? AND spool = ?""",
            [
                (m.body.signature.embedder, m.body.signature.descriptors, m.camera, m.spool)
                for m in fresh
                if isinstance(m.body, Hello)
            ],
        )
        return fresh


def has_heard(db: sqlite3.Connection, camera: str) -> bool:
    return bool(db.execute("SELECT 1 FROM cursors WHERE camera = ?", (camera,)).fetchone())
