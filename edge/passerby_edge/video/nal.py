"""What an H.264 or H.265 packet holds, by the headers of its NAL units."""

import re
from collections.abc import Iterable, Iterator

import av

START_CODE = re.compile(rb"\x00\x00\x01(.)", re.DOTALL)


class NalReader:
    """For one stream. With any other codec, `known` is false and a packet holds no unit."""

    def __init__(self, codec: str, extradata: bytes | None) -> None:
        self.known, self._hevc = codec in ("h264", "hevc"), codec == "hevc"
        self._slices = range(32) if self._hevc else range(1, 6)
        self._parameter_sets = (32, 33, 34) if self._hevc else (7, 8)
        # In MP4, Matroska and FLV each unit follows its length, and elsewhere a start code.
        at, header = 21 if self._hevc else 4, extradata or b""
        self._length_bytes = (header[at] & 3) + 1 if len(header) > at and header[0] == 1 else 0

    def is_unreferenced(self, packet: av.Packet) -> bool:
        """Whether no other picture is predicted from this one."""
        for kind, head in self._units(packet):
            if kind in self._slices:
                return kind < 16 and kind % 2 == 0 if self._hevc else not head & 0x60
        return False

    def is_entry(self, key: av.Packet, dropped: Iterable[av.Packet], exact: bool) -> bool:
        """Whether decoding can go on at `key` without the packets before it. It must be an IDR
        picture, or unless `exact` a CRA picture, whose leading B-frames are then lost. And no
        parameter set may go missing."""
        kinds = [kind for kind, _ in self._units(key)]
        entries = (19, 20) + (() if exact else (21,)) if self._hevc else (5,)
        if not kinds or kinds[-1] not in entries:
            return False
        return any(kind in self._parameter_sets for kind in kinds) or not any(
            kind in self._parameter_sets for packet in dropped for kind, _ in self._units(packet)
        )

    def _units(self, packet: av.Packet) -> Iterator[tuple[int, int]]:
        """The type and first byte of each unit, up to the first slice."""
        for head in self._heads(memoryview(packet)) if self.known else ():
            yield (kind := head >> 1 & 0x3F if self._hevc else head & 0x1F), head
            if kind in self._slices:
                return

    def _heads(self, data: memoryview) -> Iterator[int]:
        if not (width := self._length_bytes):
            yield from (found[1][0] for found in START_CODE.finditer(data))
            return
        at = 0
        while at + width < len(data):
            yield data[at + width]
            at += width + int.from_bytes(data[at : at + width])
