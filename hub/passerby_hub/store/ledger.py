"""Notices a store that was put back from a copy, so that no number is ever issued twice.

A file beside the database holds the last seq, track and person issued. A database that is behind it
was put back. If the whole folder was, a marker file shows it: no copy can keep a file's ctime.
"""

import os
import sqlite3
import struct
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from passerby_hub.store.log import skip_to
from passerby_shared.private import write_private

LEDGER_NAME, MARKER_NAME = "hub.issued", "hub.marker"
LAG_SECONDS = 60.0  # the ledger is not flushed, so a power cut may take its latest entries
MOST_PER_SECOND = 1000  # of each kind of number, on average: a hub cannot issue more
_RECORD = struct.Struct("<4q")  # the marker's ctime in nanoseconds, then the Counters


class Counters(NamedTuple):
    seq: int = 0
    track: int = 0
    person: int = 0

    @classmethod
    def of(cls, db: sqlite3.Connection) -> "Counters":
        return cls(*db.execute("SELECT last_seq, last_track, last_person FROM hub").fetchone())

    def at_least(self, other: "Counters") -> "Counters":
        return Counters(*map(max, self, other))


def was_served(db: sqlite3.Connection) -> bool:
    """Whether a live hub has run on it, so that others may hold its numbers."""
    return bool(db.execute("SELECT served FROM hub").fetchone()[0])


class Ledger:
    """For whoever holds the data folder's lock."""

    def __init__(self, folder: Path) -> None:
        self._path, self._marker = folder / LEDGER_NAME, folder / MARKER_NAME
        self._file: BinaryIO | None = None
        self.issued, self._stamp, self._original = Counters(), 0, False
        with suppress(FileNotFoundError, struct.error):
            self._stamp, *counters = _RECORD.unpack(self._path.read_bytes())
            self.issued = Counters(*counters)
            self._original = self._stamp == self._marker.stat().st_ctime_ns

    def is_put_back(self, db: sqlite3.Connection) -> bool:
        held = Counters.of(db)
        return held != held.at_least(self.issued) or (was_served(db) and not self._original)

    def skip_ahead(self, db: sqlite3.Connection, now: float) -> Counters:
        """Moves the store's counters past all that can have been issued since it was copied."""
        query = "SELECT time FROM marks ORDER BY age DESC LIMIT 1"
        (copied,) = db.execute(query).fetchone() or (now,)
        unrecorded = LAG_SECONDS + (0 if self._original else max(now - copied, 0))
        known = Counters.of(db).at_least(self.issued)
        counters = Counters(*(n + round(unrecorded * MOST_PER_SECOND) for n in known))
        with db:
            skip_to(db, counters.seq)
            db.execute("UPDATE hub SET last_track = ?, last_person = ?", counters[1:])
        return counters

    def open(self, db: sqlite3.Connection) -> None:
        """From now on, this is the folder's store."""
        self.issued = Counters.of(db)
        self._renew()
        self._file = self._path.open("r+b", buffering=0)
        with db:
            db.execute("UPDATE hub SET served = 1 WHERE NOT served")

    def note(self, db: sqlite3.Connection) -> None:
        if self._file and (counters := Counters.of(db)) != self.issued:
            self.issued = counters
            self._file.seek(0)
            self._file.write(_RECORD.pack(self._stamp, *counters))

    def close(self) -> None:
        if self._file:
            self._renew()
            self._file.close()
            self._file = None

    def _renew(self) -> None:
        """Touches the marker, or a tool that copies only what differs would leave it in place.
        An existing ledger is written in place, which a full disk allows."""
        if not self._path.exists():
            write_private(self._path, bytes(_RECORD.size))
        with self._path.open("r+b", buffering=0) as file:
            self._marker.touch(0o600)
            self._stamp, self._original = self._marker.stat().st_ctime_ns, True
            file.write(_RECORD.pack(self._stamp, *self.issued))
            file.truncate()
            os.fsync(file)
