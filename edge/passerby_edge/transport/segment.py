"""One of the spool files in a worker's folder."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from passerby_edge.transport.spool import HEADER, Entry, TornSpool, read_entries
from passerby_shared.private import sync_folder

LOCK_NAME = "lock"  # held by whoever may change the folder
PATTERN = "[0-9]*.*.*.spool"
# A file's numbers stay within this of its first. A restarted worker goes on above them, so no
# number is used twice even if a power cut took the file's end.
NUMBERS_PER_FILE = 1 << 16


@dataclass
class Segment:
    """Named FIRST.SPOOL.FEATURES.spool, so that it is known even if all its bytes are lost."""

    path: Path
    size: int
    born: float  # on the monotonic clock
    offset: int = len(HEADER)  # of the first entry not yet acknowledged

    @classmethod
    def find(cls, folder: Path) -> list[Self]:
        """Oldest first. Raises if one is from a newer release."""
        found = []
        for path in sorted(folder.glob(PATTERN)):
            status = path.stat()
            age = max(time.time() - status.st_mtime, 0)
            found.append(cls(path, status.st_size, time.monotonic() - age))
            next(found[-1].whole_entries(), None)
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
    def pending(self) -> int:
        """Bytes not yet acknowledged."""
        return max(self.size - self.offset, 0)

    def whole_entries(self) -> Iterator[Entry]:
        """Those not yet acknowledged, up to any damage."""
        try:
            yield from read_entries(self.path, self.offset)
        except (TornSpool, FileNotFoundError):
            return
