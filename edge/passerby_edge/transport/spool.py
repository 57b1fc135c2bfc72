"""A spool file: one camera's numbered messages, in order, each under its own checksum."""

import os
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from passerby_shared.errors import PasserbyError
from passerby_shared.formats import check_format
from passerby_shared.protocol.messages import MAX_MESSAGE_BYTES, Body, Message, decode, encode

FORMAT_VERSION = 1
MAGIC = b"PBYSPOOL"
HEADER = MAGIC + FORMAT_VERSION.to_bytes(4, "little")
_CHECKSUM = struct.Struct("<I")  # CRC-32 of the rest of the entry
_FIELDS = struct.Struct("<IQ?")  # the message's length, its number, and `provisional`
_PREFIX_BYTES = _CHECKSUM.size + _FIELDS.size


class TornSpool(PasserbyError):
    """The rest of a spool file is cut off or damaged. What came before it was whole."""


@dataclass(frozen=True)
class Entry:
    number: int
    message: bytes
    provisional: bool = False  # timed by the worker's clock, before it had heard the hub's

    @property
    def size(self) -> int:
        return _PREFIX_BYTES + len(self.message)

    def __bytes__(self) -> bytes:
        checked = _FIELDS.pack(len(self.message), self.number, self.provisional) + self.message
        return _CHECKSUM.pack(zlib.crc32(checked)) + checked


def read_entries(path: Path, offset: int = len(HEADER)) -> Iterator[Entry]:
    """Yields the whole entries from a byte offset on, and raises TornSpool where they break off."""
    with path.open("rb") as file:
        header = file.read(len(HEADER))
        if len(header) < len(HEADER) or not header.startswith(MAGIC):
            raise TornSpool(f"{path} does not begin as a spool file does")
        check_format(path, int.from_bytes(header[len(MAGIC) :], "little"), FORMAT_VERSION)
        file.seek(offset)
        while prefix := file.read(_PREFIX_BYTES):
            fields = prefix[_CHECKSUM.size :].ljust(_FIELDS.size)
            length, number, provisional = _FIELDS.unpack(fields)
            entry = Entry(number, file.read(min(length, MAX_MESSAGE_BYTES)), provisional)
            if prefix[: _CHECKSUM.size] != _CHECKSUM.pack(zlib.crc32(fields + entry.message)):
                raise TornSpool(f"{path} is cut off or damaged at byte {offset}")
            offset += entry.size
            yield entry


def read_spool(path: Path) -> Iterator[Message]:
    """A file's messages, one at a time."""
    return (decode(entry.message) for entry in read_entries(path))


class SpoolWriter:
    """Writes one file, with no bound and no wait for the disk. Numbers messages from 1."""

    def __init__(self, path: Path, camera: str, spool: str) -> None:
        self._camera, self._spool, self._number = camera, spool, 0
        self._file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb")
        self._file.write(HEADER)

    def add(self, time: float, body: Body) -> None:
        self._number += 1
        message = Message(
            camera=self._camera, spool=self._spool, number=self._number, time=time, body=body
        )
        self._file.write(bytes(Entry(self._number, encode(message))))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
