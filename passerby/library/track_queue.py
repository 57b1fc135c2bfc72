"""Holds finished tracks until an answer is needed, so that they are matched in order of time."""

from collections.abc import Iterator, Sequence
from tempfile import SpooledTemporaryFile

from passerby_shared.protocol.messages import Message, decode, encode

MEMORY_BYTES = 32 << 20  # about 1,000 crops; the rest go to a file with no name


class TrackQueue:
    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(MEMORY_BYTES)  # noqa: SIM115
        self._index: list[tuple[float, str, int, list[int]]] = []  # time, camera, offset, sizes

    def __len__(self) -> int:
        return len(self._index)

    def put(self, messages: Sequence[Message]) -> None:
        """Takes one track's messages."""
        first, offset = messages[0], self._file.seek(0, 2)
        sizes = [self._file.write(encode(message)) for message in messages]
        self._index.append((first.time, first.camera, offset, sizes))

    def drain(self) -> Iterator[list[Message]]:
        """Each track's messages, the earliest first. A track leaves once the next is asked for."""
        self._index.sort(reverse=True)
        while self._index:
            _, _, offset, sizes = self._index[-1]
            self._file.seek(offset)
            yield [decode(self._file.read(size)) for size in sizes]
            self._index.pop()
        self._file.truncate(0)

    def close(self) -> None:
        self._file.close()
