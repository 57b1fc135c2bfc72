"""A live worker's spool: the messages that the hub has not acknowledged, on disk and bounded."""

import errno
import hashlib
import logging
import os
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import quote

from filelock import Timeout

from passerby_edge.transport.segment import LOCK_NAME, NUMBERS_PER_FILE, Segment
from passerby_edge.transport.spool import HEADER, Entry
from passerby_shared.config.settings import Keep
from passerby_shared.errors import PasserbyError
from passerby_shared.private import instant_lock, make_folder, private_folder
from passerby_shared.protocol.features import Signature
from passerby_shared.protocol.link import MAX_BATCH

FILES = 24  # a full spool has about this many, and loses the oldest whole
LARGEST_FILE = 4 << 20
COMPLAINT_SECONDS = 60.0
GRACE_SECONDS = 600  # after a start: the clock that makes a file look old may be wrong

log = logging.getLogger("passerby")


def spool_folder(data: Path, camera: str) -> Path:
    """The digest keeps apart names that a file system would not."""
    digest = hashlib.sha256(camera.encode()).hexdigest()[:8]
    return data / "spools" / f"{quote(camera, safe='')[:60]}-{digest}"


class Backlog:
    """One thread may append while another reads and acknowledges."""

    def __init__(self, data: Path, camera: str, signature: Signature, keep: Keep) -> None:
        self._folder = private_folder(spool_folder(make_folder(data), camera))
        self._owner = instant_lock(self._folder / LOCK_NAME)
        try:
            self._owner.acquire()
        except Timeout:
            raise PasserbyError(
                f"a worker for camera {camera!r} already runs here: stop it, or use another name"
            ) from None
        self._camera, self._features = camera, f"{signature.descriptors}-{signature.embedder}"
        self._room, self._lifetime = keep.spool_megabytes * 1e6, keep.spool_hours * 3600
        self._segments = Segment.find(self._folder)
        for old in self._segments:
            old.born = max(old.born, time.monotonic() - self._lifetime + GRACE_SECONDS)
        last = self._segments[-1] if self._segments else None
        self.spool = last.spool if last else secrets.token_hex(8)
        self.next_number = last.first + NUMBERS_PER_FILE if last else 1
        self.lost = 0  # messages, since the start
        self.trouble = ""  # why messages could lately not be written
        self._complained = -COMPLAINT_SECONDS
        self._lock = threading.Lock()
        self._file = -1
        self._unsynced = False
        self._begin_file()

    @property
    def pending(self) -> int:
        """Bytes."""
        with self._lock:
            return sum(segment.pending for segment in self._segments)

    def append(self, message: Callable[[int], bytes], provisional: bool) -> None:
        """Spools `message(number)`."""
        with self._lock:
            entry = Entry(self.next_number, message(self.next_number), provisional)
            try:
                self._write(entry)
                if time.monotonic() - self._complained > COMPLAINT_SECONDS:
                    self.trouble = ""
            except OSError as error:
                self.lost += 1
                self.trouble = f"its spool cannot grow ({error.strerror}): free some room"
                if time.monotonic() - self._complained > COMPLAINT_SECONDS:
                    self._complained = time.monotonic()
                    log.error(
                        "%s: lost %d messages in all: %s", self._camera, self.lost, self.trouble
                    )

    def oldest(self, budget: int) -> list[Entry]:
        """The first entries, up to `budget` bytes but at least one if there are any."""
        with self._lock:
            while True:
                head, entries = self._segments[0], list[Entry]()
                if head.features != self._features:
                    self._lose_oldest("they were made with another embedder")
                    continue
                for entry in head.whole_entries() if head.pending else ():
                    budget -= entry.size
                    if entries and (budget < 0 or len(entries) == MAX_BATCH):
                        break
                    entries.append(entry)
                if entries or (len(self._segments) == 1 and not head.pending):
                    return entries
                if head.pending:
                    self.lost += 1
                    log.warning("%s: lost %d torn bytes of its spool", self._camera, head.pending)
                self._remove_oldest()

    def acknowledge(self, entries: Sequence[Entry]) -> None:
        """Takes what `oldest` gave, unless the bound has forced it out since."""
        with self._lock:
            head = self._segments[0]
            if not entries or entries[0].number < head.first:
                return
            head.offset += sum(entry.size for entry in entries)
            if len(self._segments) == 1 and not head.pending:
                # With the hub keeping up, this comes before the bytes ever reach the disk.
                os.ftruncate(self._file, len(HEADER))
                head.size = head.offset = len(HEADER)
                self._unsynced = False

    def tend(self) -> None:
        """Puts what is waiting safely on the disk, and lets go of what is too old."""
        with self._lock:
            while self._segments[0].pending and self._age(self._segments[0]) > self._lifetime:
                self._lose_oldest("they are older than keep.spool_hours")
            self._sync()

    def close(self) -> None:
        with self._lock:
            self._sync()
            os.close(self._file)
            self._owner.release()

    def _write(self, entry: Entry) -> None:
        tail = self._segments[-1]
        if not tail.pending:
            tail.born = time.monotonic()
        if (
            entry.number >= tail.first + NUMBERS_PER_FILE
            or tail.size > min(self._room / FILES, LARGEST_FILE)
            or self._age(tail) > self._lifetime / FILES
        ):
            tail = self._begin_file()
        while len(self._segments) > 1 and (
            sum(segment.size for segment in self._segments) + entry.size > self._room
        ):
            self._lose_oldest("the spool has reached keep.spool_megabytes")
        try:
            if os.write(self._file, bytes(entry)) < entry.size:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError:
            os.ftruncate(self._file, tail.size)
            raise
        tail.size += entry.size
        self.next_number += 1
        self._unsynced = True

    def _begin_file(self) -> Segment:
        if self._segments and self._segments[-1].first == self.next_number:
            self.next_number += 1
        segment, file = Segment.create(self._folder, self.next_number, self.spool, self._features)
        if self._file >= 0:
            self._sync()
            os.close(self._file)
        self._file = file
        self._segments.append(segment)
        return segment

    def _lose_oldest(self, why: str) -> None:
        if count := sum(1 for _ in self._segments[0].whole_entries()):
            self.lost += count
            log.warning("%s: lost %d messages (%d in all): %s", self._camera, count, self.lost, why)
        self._remove_oldest()

    def _remove_oldest(self) -> None:
        if len(self._segments) == 1:
            self._begin_file()
        self._segments.pop(0).path.unlink(missing_ok=True)

    def _sync(self) -> None:
        if self._unsynced:
            os.fsync(self._file)
            self._unsynced = False

    @staticmethod
    def _age(segment: Segment) -> float:
        return time.monotonic() - segment.born
