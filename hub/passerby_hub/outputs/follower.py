"""Follows the event log for one output, from a cursor of its own.

The hub never waits for an output. One that is down falls behind, and catches up when it is back.
The cursor is saved after delivery, so a crash may repeat events but skips none.
"""

import logging
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import Protocol

from passerby_hub.host import Host
from passerby_hub.outputs.cursors import Cursor, open_cursors
from passerby_hub.store.database import explaining, open_for_reading
from passerby_hub.store.log import events_after, span
from passerby_shared.errors import PasserbyError

BATCH = 200
IDLE_SECONDS = 1.0  # how soon an idle output notices a camera's fall, or the hub's end
RETRY_SECONDS = (0.5, 60.0)  # the first wait after a failure, and the most that it doubles to
SAVE_SECONDS = 1.0  # a crash repeats about this much; less wears the disk more
REJECTIONS = 5  # of one event, before later ones are tried
PROBED = 1000  # of the later ones
REJECTED_RETRY_SECONDS = 600.0

Row = tuple[int, str]  # an event's seq and JSON

log = logging.getLogger("passerby")


class Undelivered(Exception):
    """The other side is away or refuses. Its text holds no secret."""

    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after  # the seconds that the other side asks us to wait


class Rejected(Undelivered):
    """The other side is there, and did not take the next event. It may take others."""


SAFE_TO_LOG = (Undelivered, PasserbyError, OSError)  # others may quote a secret


class Output(Protocol):
    name: str  # for people
    kind: str
    identity: str  # the same across restarts; may hold a secret
    warning: str  # a fault that holds no event up

    def wants(self, event: str) -> bool: ...

    def deliver(self, db: sqlite3.Connection, events: Sequence[Row]) -> Iterator[int]:
        """Sends those that it wants in order, and yields a seq once all up to it have arrived.
        When the log is idle it is given no events now and then."""

    def close(self) -> None: ...


class Follower:
    def __init__(self, output: Output, host: Host, database: Path, file: Path, cursor: Cursor):
        self.name = output.name
        self.trouble = ""
        self.missed = 0  # events that expired before they could be delivered
        self._output, self._host, self._database = output, host, database
        self._file, self._cursor = file, cursor
        self._saved, self._saved_at = cursor.model_copy(deep=True), monotonic()
        self._stopping = threading.Event()
        self._rejections = self._probes = 0  # since the cursor last moved
        self._retry_due = 0.0

    def behind(self, seq: int) -> int:
        return max(seq - self._cursor.seq, 0) + len(self._cursor.rejected)

    @contextmanager
    def running(self) -> Iterator["Follower"]:
        thread = threading.Thread(target=self._run, name=self.name, daemon=True)
        thread.start()
        try:
            yield self
        finally:
            self._stopping.set()
            thread.join(3 * IDLE_SECONDS)  # a receiver that hangs must not hold the hub up
            with suppress(OSError):  # it only spares the next run some repeats
                self._save()

    def _run(self) -> None:
        pause = RETRY_SECONDS[0]
        with closing(open_for_reading(self._database)) as db, closing(self._output):
            while not self._stopping.is_set():
                try:
                    with explaining(self._database):
                        self._step(db)
                except Exception as error:  # an output must never die unnoticed
                    safe = isinstance(error, SAFE_TO_LOG)
                    self._report(str(error) if safe else type(error).__name__)
                    self._stopping.wait(max(pause, getattr(error, "retry_after", 0)))
                    pause = min(2 * pause, RETRY_SECONDS[1])
                else:
                    count = len(self._cursor.rejected)
                    aside = f"{count} events were rejected, and are tried again now and then"
                    self._report(aside if count else self._output.warning)
                    pause = RETRY_SECONDS[0]
                    self._host.wait(self._cursor.seq, IDLE_SECONDS)

    def _step(self, db: sqlite3.Connection) -> None:
        cursor = self._cursor
        self._count_expired(span(db)[0])
        try:
            for seq in self._output.deliver(db, events_after(db, cursor.seq, BATCH)):
                cursor.seq, self._rejections, self._probes = seq, 0, 0
                if self._stopping.is_set():
                    return
        except Rejected:
            self._rejections += 1
            if self._rejections < REJECTIONS or not self._pass_rejected(db):
                raise
        if monotonic() >= self._retry_due:
            for seq in cursor.rejected.copy():
                if self._send(db, events_after(db, seq - 1, 1)[0]):
                    cursor.rejected.remove(seq)
            self._retry_due = monotonic() + REJECTED_RETRY_SECONDS
        if monotonic() - self._saved_at > SAVE_SECONDS and not self._stopping.is_set():
            self._save()

    def _pass_rejected(self, db: sqlite3.Connection) -> bool:
        """Tells a receiver that is out of order from one that rejects certain events, by trying
        later ones. If it takes one, those before it that it still rejects are set aside."""
        rows = list(islice(self._owed(db), PROBED))
        if len(rows) < 2:
            return False
        further, self._probes = 1 + self._probes % (len(rows) - 1), self._probes + 1
        for index in sorted({1, further}):
            if self._send(db, rows[index]):
                for row in rows[:index]:
                    if not self._send(db, row):
                        log.warning("%s: event %d is rejected, and set aside", self.name, row[0])
                        self._cursor.rejected.append(row[0])
                    self._cursor.seq = row[0]
                self._cursor.seq, self._rejections, self._probes = rows[index][0], 0, 0
                return True
        return False

    def _owed(self, db: sqlite3.Connection) -> Iterator[Row]:
        after = self._cursor.seq
        while rows := events_after(db, after):
            yield from (row for row in rows if self._output.wants(row[1]))
            after = rows[-1][0]

    def _send(self, db: sqlite3.Connection, row: Row) -> bool:
        try:
            return bool(list(self._output.deliver(db, [row])))
        except Rejected:
            return False

    def _count_expired(self, oldest: int) -> None:
        cursor = self._cursor
        kept = [seq for seq in cursor.rejected if seq > oldest]
        if expired := max(oldest - cursor.seq, 0) + len(cursor.rejected) - len(kept):
            log.warning("%s: %d events expired before they could be delivered", self.name, expired)
            self.missed += expired
            cursor.seq, cursor.rejected = max(cursor.seq, oldest), kept

    def _save(self) -> None:
        if (cursor := self._cursor.model_copy(deep=True)) != self._saved:
            cursor.save(self._file)
            self._saved, self._saved_at = cursor, monotonic()

    def _report(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.warning("%s: %s", self.name, trouble or "delivering")
        self.trouble = trouble


def open_followers(outputs: Sequence[Output], host: Host, database: Path) -> list[Follower]:
    with explaining(database), closing(open_for_reading(database)) as db:
        wanted = [(output.kind, output.identity) for output in outputs]
        cursors = open_cursors(db, database.parent / "outputs", wanted)
    return [Follower(o, host, database, *kept) for o, kept in zip(outputs, cursors, strict=True)]
