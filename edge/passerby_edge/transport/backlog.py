"""A live worker's spool: the messages that the hub has not acknowledged, on disk and bounded."""

import errno
import hashlib
import logging
import os
import secrets
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from filelock import Timeout

from passerby_edge.transport.segment import LOCK_NAME, Segment
from passerby_edge.transport.spool import HEADER, Entry
from passerby_shared.config.settings import Keep
from passerby_shared.errors import PasserbyError
from passerby_shared.private import check_owner, instant_lock, make_folder, private_folder
from passerby_shared.protocol.features import Signature
from passerby_shared.protocol.requests import MAX_BATCH

FILES = 24  # a full spool has about this many, and loses the oldest whole
LARGEST_FILE = 4 << 20
# Left free on the disk. It is more than a hub's reserve, so that a hub on the same disk can always
# take what was spooled, and delete.
FREE_BYTES = 40 << 20
MEMORY_BYTES = 4 << 20  # of messages that wait in memory while the disk has no room
LOCK_SECONDS = 3.0  # `forget` and other workers hold the folder of a stopped camera for a moment
WARNING_SECONDS = 60.0
GRACE_SECONDS = 600  # after a start: the clock that makes a file look old may be wrong
_STARTED = time.monotonic()

log = logging.getLogger("passerby")


def spool_folder(data: Path, camera: str) -> Path:
    """The digest keeps apart names that a file system would not."""
    digest = hashlib.sha256(camera.encode()).hexdigest()[:8]
    return data / "spools" / f"{quote(camera, safe='')[:60]}-{digest}"


def spool_folders(data: Path) -> list[Path]:
    return sorted((data / "spools").glob("*/"))


def is_expired(segment: Segment, keep: Keep) -> bool:
    now = time.monotonic()
    trusted = segment.born >= _STARTED or now - _STARTED > GRACE_SECONDS
    return trusted and now - segment.born > keep.spool_hours * 3600


@dataclass(frozen=True)
class Batch:
    """The oldest entries, which all have one spool id."""

    spool: str
    entries: Sequence[Entry] = ()
    segment: Segment | None = None  # None if they are in memory


class Backlog:
    """One thread may append while another reads and acknowledges.

    Each start takes a new spool id, so the hub cannot mistake new messages for ones that it has
    had, even if the folder was put back from a snapshot.
    """

    def __init__(self, data: Path, camera: str, signature: Signature, keep: Keep) -> None:
        check_owner(data)
        self._folder = spool_folder(make_folder(data), camera)
        self._camera, self._keep = camera, keep
        self._features = f"{signature.descriptors}-{signature.embedder}"
        self._owner, self._lock = instant_lock(self._folder / LOCK_NAME), threading.Lock()
        self._file: int | None = None  # appends to the last segment
        self._unsynced = False
        self._in_memory, self._memory_bytes = deque[Entry](), 0  # newer than all on disk
        self._warned = -WARNING_SECONDS
        self._offered = 0  # the highest number given out for delivery under this spool id
        self.next_number = 1
        self.lost = 0  # messages, since the start
        self.trouble = ""  # why the last message could not be written
        self._open_folder(secrets.token_hex(8))

    @property
    def pending(self) -> int:
        """Bytes."""
        with self._lock:
            on_disk = sum(max(s.size - s.offset, 1) for s in self._segments if s.pending)
            return on_disk + self._memory_bytes

    def append(self, message: Callable[[int], bytes], provisional: bool) -> None:
        """Spools `message(number)`."""
        with self._lock:
            self._check_folder()
            entry = Entry(self.next_number, message(self.next_number), provisional)
            self.next_number += 1
            self._in_memory.append(entry)
            self._memory_bytes += entry.size
            self._flush()

    def oldest(self, budget: int) -> Batch:
        """The first entries, up to `budget` bytes, but at least one unless the budget is 0."""
        with self._lock:
            self._check_folder()
            while head := self._head():
                if head.features != self._features:
                    self._lose_oldest("they were made with another embedder")
                elif (entries := _first(head.entries(), budget)) or not budget:
                    return self._offer(Batch(head.spool, entries, head))
                else:
                    self._lose(head.skip_damage(), f"{head.path} is damaged: check its disk")
                    if head is self._segments[-1]:
                        self._close_file()  # its end may not be where it was
            return self._offer(Batch(self.spool, _first(self._in_memory, budget)))

    def acknowledge(self, batch: Batch, taken: int = 0) -> None:
        """Drops what `oldest` gave. `taken` is the hub's cursor for that spool id."""
        with self._lock:
            if batch.spool == self.spool and taken > self._offered:
                why = "this machine was put back to a snapshot, and their numbers were used before"
                self._lose(
                    min(taken, self.next_number - 1) - self._offered + len(batch.entries), why
                )
                self._open_folder()
                return
            last = batch.entries[-1].number if batch.entries else 0
            if (segment := batch.segment) is None:
                while self._in_memory and self._in_memory[0].number <= last:
                    self._memory_bytes -= self._in_memory.popleft().size
                return
            segment.offset += sum(entry.size for entry in batch.entries)
            segment.taken = max(segment.taken, last, taken)
            if self._segments and segment is self._segments[-1] and not segment.pending:
                # With the hub keeping up, this comes before the bytes ever reach the disk.
                with suppress(FileNotFoundError):
                    os.truncate(segment.path, len(HEADER))
                segment.size = segment.offset = len(HEADER)
                self._unsynced = False

    def flush_and_expire(self) -> None:
        """Syncs waiting entries to the disk, and deletes files older than keep.spool_hours."""
        with self._lock:
            while (head := self._head()) and is_expired(head, self._keep):
                self._lose_oldest("they are older than keep.spool_hours")
            self._flush()
            self._sync()

    def close(self) -> None:
        with self._lock:
            self._flush()
            self._lose(len(self._in_memory), self.trouble)
            if self._file is not None and self._head():
                with suppress(OSError):  # its name says where the last file ends
                    self._begin_file(self.next_number)
            self._close_file()
            self._owner.release()

    def _open_folder(self, folder_id: str = "") -> None:
        """Takes what is in the folder, and a new spool id for what comes."""
        self._close_file()
        self._in_memory.clear()
        self._memory_bytes = self._offered = 0
        self._owner.release()
        private_folder(self._folder)
        try:
            self._owner.acquire(LOCK_SECONDS)
        except Timeout:
            raise PasserbyError(
                f"a worker for camera {self._camera!r} already runs here: "
                "stop it, or use another name"
            ) from None
        self._segments = Segment.find(self._folder)
        if self._segments:
            self.next_number = max(self.next_number, self._segments[-1].numbers.stop)
        known = self._segments[-1].spool if self._segments else folder_id or self.spool
        self.spool: str = f"{known.partition('-')[0]}-{secrets.token_hex(4)}"
        with suppress(OSError):  # the first message tries again
            self._begin_file(self.next_number)

    def _check_folder(self) -> None:
        """Starts afresh if the file being written was deleted, replaced or overwritten."""
        if self._file is None:
            return
        status = os.fstat(self._file)
        if status.st_nlink and status.st_size == self._segments[-1].size:
            return
        own = [segment for segment in self._segments if segment.spool == self.spool]
        owed = range(max(own[0].first, *(segment.taken + 1 for segment in own)), self.next_number)
        self._open_folder()
        left = (s.salvage()[0] for s in self._segments if s.spool == own[0].spool)
        kept = sum(entry.number in owed for entries in left for entry in entries)
        log.warning("%s: %s was changed by another program", self._camera, self._folder)
        self._lose(len(owed) - kept, "their files are gone")

    def _head(self) -> Segment | None:
        """The oldest file with anything in it. The last one stays, to keep the folder's id."""
        while len(self._segments) > 1 and not self._segments[0].pending:
            self._segments.pop(0).path.unlink(missing_ok=True)
        return self._segments[0] if self._segments and self._segments[0].pending else None

    def _offer(self, batch: Batch) -> Batch:
        if batch.entries and batch.spool == self.spool:
            self._offered = max(self._offered, batch.entries[-1].number)
        return batch

    def _flush(self) -> None:
        """Moves entries from memory to the disk, as far as it has room."""
        try:
            while self._in_memory:
                self._write(self._in_memory[0])
                self._memory_bytes -= self._in_memory.popleft().size
                self.trouble = ""
        except OSError as error:
            self.trouble = f"its spool cannot grow ({error.strerror}): free some room"
            while self._memory_bytes > MEMORY_BYTES:
                self._memory_bytes -= self._in_memory.popleft().size
                self.lost += 1
            if time.monotonic() - self._warned > WARNING_SECONDS:
                self._warned = time.monotonic()
                log.error("%s: %s; %d messages lost in all", self._camera, self.trouble, self.lost)

    def _write(self, entry: Entry) -> None:
        room = self._keep.spool_megabytes * 1e6 - entry.size
        while sum(segment.size for segment in self._segments) > room and self._head():
            self._lose_oldest("the spool has reached keep.spool_megabytes")
        if shutil.disk_usage(self._folder).free < FREE_BYTES + entry.size:
            raise OSError(errno.ENOSPC, "its disk is nearly full")
        file = self._file
        if file is None or self._is_full(self._segments[-1], entry):
            file = self._begin_file(entry.number)
        tail = self._segments[-1]
        if not tail.pending:
            tail.born = time.monotonic()
        try:
            if os.write(file, bytes(entry)) < entry.size:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError:
            os.ftruncate(file, tail.size)
            raise
        tail.size, tail.last, self._unsynced = tail.size + entry.size, entry.number, True

    def _is_full(self, tail: Segment, entry: Entry) -> bool:
        age = time.monotonic() - tail.born if tail.pending else 0
        return (
            entry.number not in tail.numbers
            or tail.size > min(self._keep.spool_megabytes * 1e6 / FILES, LARGEST_FILE)
            or age > self._keep.spool_hours * 3600 / FILES
        )

    def _begin_file(self, first: int) -> int:
        segment, file = Segment.create(self._folder, first, self.spool, self._features)
        self._close_file()
        self._segments.append(segment)
        self._file = file
        return file

    def _close_file(self) -> None:
        if self._file is not None:
            self._sync()
            os.close(self._file)
            self._file = None

    def _sync(self) -> None:
        if self._unsynced and self._file is not None:
            os.fsync(self._file)
        self._unsynced = False

    def _lose_oldest(self, why: str) -> None:
        head = self._segments.pop(0)
        entries, damaged = head.salvage()
        self._lose(damaged + sum(entry.number > head.taken for entry in entries), why)
        head.path.unlink(missing_ok=True)
        if not self._segments:
            self._close_file()

    def _lose(self, count: int, why: str) -> None:
        if count:
            self.lost += count
            log.warning("%s: lost %d messages (%d in all): %s", self._camera, count, self.lost, why)


def _first(entries: Iterable[Entry], budget: int) -> list[Entry]:
    chosen: list[Entry] = []
    for entry in entries if budget else ():
        budget -= entry.size
        if chosen and (budget < 0 or len(chosen) == MAX_BATCH):
            break
        chosen.append(entry)
    return chosen
