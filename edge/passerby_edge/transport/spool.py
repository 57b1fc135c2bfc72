"""A spool file: one camera's numbered messages, in order, each under its own checksum."""

import io
import os
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from passerby_shared.errors import PasserbyError, check_format
from passerby_shared.protocol.messages import MAX_MESSAGE_BYTES, Body, Message, decode, encode

FORMAT_VERSION = 2  # laid out as 1, but a release that reads only 1 would lose its messages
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


def format_of(header: bytes) -> int | None:
    """None unless these are a spool file's first bytes."""
    if len(header) == len(HEADER) and header.startswith(MAGIC):
        return int.from_bytes(header[len(MAGIC) :], "little")
    return None


def read_entry(file: BinaryIO) -> Entry | None:
    """The entry at the file's position, unless it is cut off or fails its checksum."""
    prefix = file.read(_PREFIX_BYTES)
    if len(prefix) < _PREFIX_BYTES:
        return None
    fields = prefix[_CHECKSUM.size :]
    length, number, provisional = _FIELDS.unpack(fields)
    message = file.read(min(length, MAX_MESSAGE_BYTES))
    whole = prefix[: _CHECKSUM.size] == _CHECKSUM.pack(zlib.crc32(message, zlib.crc32(fields)))
    return Entry(number, message, provisional) if whole else None


def find_entry(content: bytes, start: int, numbers: range) -> int:
    """The offset of the first whole entry from `start` on that has one of these numbers, or else
    the end. Damage may have hit a length, so every byte is tried."""
    file = io.BytesIO(content)
    for offset in range(start, len(content) - _PREFIX_BYTES + 1):
        if _FIELDS.unpack_from(content, offset + _CHECKSUM.size)[1] in numbers:
            file.seek(offset)
            if read_entry(file):
                return offset
    return len(content)


def is_one_entry(damaged: bytes, number: int) -> bool:
    """Whether these bytes still have the length or the number of a single entry."""
    if len(damaged) < _PREFIX_BYTES:
        return False
    length, own_number, _ = _FIELDS.unpack_from(damaged, _CHECKSUM.size)
    return own_number == number or _PREFIX_BYTES + length == len(damaged)


def read_entries(path: Path) -> Iterator[Entry]:
    """Yields the whole entries, and raises TornSpool where they break off."""
    with path.open("rb") as file:
        if (version := format_of(file.read(len(HEADER)))) is None:
            raise TornSpool(f"{path} does not begin as a spool file does")
        check_format(path, version, FORMAT_VERSION)
        offset = len(HEADER)
        while entry := read_entry(file):
            offset += entry.size
            yield entry
        if file.tell() > offset:
            raise TornSpool(f"{path} is cut off or damaged at byte {offset}")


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
