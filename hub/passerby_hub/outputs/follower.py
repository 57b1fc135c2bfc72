"""Follows the event log for one output, from a cursor of its own.

The hub never waits for an output. One that is down falls behind, and catches up when it is back.
The cursor is saved after delivery, so a crash may repeat events but skips none.
"""

import hashlib
import logging
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Protocol

from passerby_hub.host import Host
from passerby_hub.store.database import open_for_reading
from passerby_hub.store.log import CursorError, events_after, span, store_id
from passerby_shared.private import make_folder, write_private

log = logging.getLogger("passerby")
BATCH = 200
IDLE_SECONDS = 1.0  # how soon an idle output notices a camera's fall, or the hub's end
RETRY_SECONDS = (0.5, 60.0)  # the first wait after a failure, and the most that it doubles to
SAVE_SECONDS = 1.0  # a crash repeats about this much; less wears the disk more


class Undelivered(Exception):
    """The other side is away or refuses. Its text holds no secret."""


TELLING = (Undelivered, CursorError, OSError, sqlite3.Error)  # any other's text may hold a secret


class Output(Protocol):
    name: str  # for people
    identity: str  # the same across restarts; may hold a secret

    def deliver(self, db: sqlite3.Connection, events: Sequence[tuple[int, str]]) -> Iterator[int]:
        """Sends (seq, JSON) in order, and yields a seq once all up to it have arrived. When the
        log is idle it is given no events now and then."""

    def close(self) -> None: ...


class Follower:
    def __init__(self, output: Output, host: Host, database: Path) -> None:
        self.name = output.name
        self.trouble = ""
        self.missed = 0  # events that expired before they could be delivered
        self._output, self._host, self._database = output, host, database
        self._stopping = threading.Event()
        with closing(open_for_reading(database)) as db:
            store, last = store_id(db), span(db)[1]
        key = hashlib.sha256(f"{store} {output.identity}".encode()).hexdigest()[:16]
        self._file = make_folder(database.parent / "outputs") / key
        # A new output starts at the present: nobody wants last month's matches as alerts.
        self._cursor = min(int(self._file.read_text()), last) if self._file.exists() else last
        self._save()

    def behind(self, seq: int) -> int:
        return max(seq - self._cursor, 0)

    @contextmanager
    def running(self) -> Iterator["Follower"]:
        thread = threading.Thread(target=self._run, name=self.name, daemon=True)
        thread.start()
        try:
            yield self
        finally:
            self._stopping.set()
            thread.join(3 * IDLE_SECONDS)  # a receiver that hangs must not hold the hub up

    def _run(self) -> None:
        pause = RETRY_SECONDS[0]
        with closing(open_for_reading(self._database)) as db, closing(self._output):
            while not self._stopping.is_set():
                try:
                    self._step(db)
                except Exception as error:  # an output must never die unnoticed
                    self._report(str(error) if isinstance(error, TELLING) else type(error).__name__)
                    self._stopping.wait(pause)
                    pause = min(2 * pause, RETRY_SECONDS[1])
                else:
                    self._report("")
                    pause = RETRY_SECONDS[0]
                    self._host.wait(self._cursor, IDLE_SECONDS)
        with suppress(OSError):  # it only spares the next run some repeats
            self._save()

    def _step(self, db: sqlite3.Connection) -> None:
        if (expired := span(db)[0] - self._cursor) > 0:
            log.warning("%s: %d events expired before they could be delivered", self.name, expired)
            self.missed += expired
            self._cursor += expired
        for seq in self._output.deliver(db, events_after(db, self._cursor, BATCH)):
            self._cursor = seq
            if self._stopping.is_set():
                break
        if self._cursor != self._saved and monotonic() - self._saved_at > SAVE_SECONDS:
            self._save()

    def _save(self) -> None:
        write_private(self._file, b"%d\n" % self._cursor)
        self._saved, self._saved_at = self._cursor, monotonic()

    def _report(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.warning("%s: %s", self.name, f"{trouble}; retrying" if trouble else "delivering")
        self.trouble = trouble
