"""One of the spool files in a worker's folder."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

from passerby_edge.transport.spool import (
    FORMAT_VERSION,
    HEADER,
    Entry,
    find_entry,
    format_of,
    is_one_entry,
    read_entry,
)
from passerby_shared.errors import check_format
from passerby_shared.private import sync_folder
from passerby_shared.protocol.messages import BadMessage, Message, decode

LOCK_NAME = "lock"  # held by whoever may change the folder
PATTERN = "[0-9]*.*.*.spool"
NUMBERS_PER_FILE = 1 << 16  # a file's numbers stay within this of its first


@dataclass
class Segment:
    """Named FIRST.SPOOL.FEATURES.spool, so that it is known even if all its bytes are lost."""

    path: Path
    size: int
    born: float  # on the monotonic clock
    offset: int = len(HEADER)  # of the first entry not yet acknowledged
    taken: int = 0  # no number up to this one is still owed to the hub
    last: int | None = None  # the number of its last entry, unless a crash left that unknown

    @classmethod
    def find(cls, folder: Path) -> list[Self]:
        """Oldest first. Raises if one is from a newer release."""
        found = []
        for path in sorted(folder.glob(PATTERN)):
            with suppress(FileNotFoundError):  # a running worker has just delivered it
                status = path.stat()
                age = max(time.time() - status.st_mtime, 0)
                segment = cls(path, status.st_size, time.monotonic() - age)
                segment._check_format()
                found.append(segment)
        for segment, following in pairwise(found):
            if following.spool == segment.spool and following.first in segment.numbers:
                segment.last = following.first - 1
        return found

    @classmethod
    def create(cls, folder: Path, first: int, spool: str, features: str) -> tuple[Self, int]:
        """A new file, and a descriptor that appends to it."""
        path = folder / f"{first:020}.{spool}.{features}.spool"
        file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
        try:
            os.write(file, HEADER)
            sync_folder(folder)
        except OSError:
            os.close(file)
            path.unlink(missing_ok=True)
            raise
        return cls(path, len(HEADER), time.monotonic()), file

    @property
    def first(self) -> int:
        return int(self.path.name.split(".")[0])

    @property
    def spool(self) -> str:
        return self.path.name.split(".")[1]

    @property
    def features(self) -> str:
        return self.path.name.split(".")[2]

    @property
    def numbers(self) -> range:
        return range(self.first, self.first + NUMBERS_PER_FILE)

    @property
    def pending(self) -> bool:
        """Whether there is anything left to deliver, or to count as lost."""
        emptied = self.size < len(HEADER) and self.last is not None and self.last > self.taken
        return self.size > self.offset or emptied

    def entries(self) -> Iterator[Entry]:
        """Those not yet acknowledged, up to any damage."""
        with suppress(OSError), self.path.open("rb") as file:
            file.seek(self.offset)
            while file.tell() < self.size and (entry := read_entry(file)):
                yield entry

    def skip_damage(self) -> int:
        """Moves on to the next whole entry. Returns how many messages the hub will never get."""
        try:
            content = self.path.read_bytes()[: self.size]
        except OSError:
            content = b""
        start, before = self.offset, max(self.taken, self.first - 1)
        self.offset, self.size = find_entry(content, start + 1, self.numbers), len(content)
        following = next(self.entries(), None)
        last = following.number - 1 if following else self.last
        self.taken = before + 1 if last is None else max(before, last)
        # A file that has been emptied and written again starts later than its name says.
        if is_one_entry(content[start : self.offset], self.taken):
            return min(self.taken - before, 1)
        return self.taken - before

    def salvage(self) -> tuple[list[Entry], int]:
        """Every whole entry not yet acknowledged, and how many more were damaged."""
        rest, entries, damaged = replace(self), list[Entry](), 0
        while rest.pending:
            for entry in rest.entries():
                entries.append(entry)
                rest.offset, rest.taken = rest.offset + entry.size, max(rest.taken, entry.number)
            if rest.pending:
                damaged += rest.skip_damage()
        return entries, damaged

    def messages(self) -> Iterator[Message]:
        for entry in self.salvage()[0]:
            with suppress(BadMessage):
                yield decode(entry.message)

    def _check_format(self) -> None:
        """A header that claims a newer format over one of this release's messages is damaged."""
        with self.path.open("rb") as file:
            version = format_of(file.read(len(HEADER))) or 0
        if version > FORMAT_VERSION and self.pending:
            try:
                decode(next(self.entries()).message)
            except (StopIteration, BadMessage):
                check_format(self.path, version, FORMAT_VERSION)
