"""Puts decoding off until a picture is wanted. If a key frame comes first, it is never done."""

import math
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import av

T = TypeVar("T")
Wanted = Callable[[], float]  # gives the capture time before which no frame will be looked at

MOST_HELD = 16  # packets; half of what a file's Reorderer keeps count of
LONGEST_WAIT = 1.0  # seconds. No look is further off, unless the stream's clock has jumped
# By codec: where a NAL unit's type lies in its first byte, the types of an IDR picture's slices,
# and those of parameter sets, which hold for later pictures too. Other key frames than IDR ones
# may lean on the pictures before them.
UNITS = {"h264": (0, 0x1F, {5}, {7, 8}), "hevc": (1, 0x3F, {19, 20}, {32, 33, 34})}


def spare(
    packets: Iterable[tuple[av.Packet, float, T]],
    codec: av.Codec,
    wanted: Wanted,
    most: Callable[[], float] = lambda: MOST_HELD,
) -> Iterator[tuple[av.Packet, bool, T]]:
    """(packet, its picture's time or infinity, anything) -> (packet, whether to decode it, the
    same thing), in the same order. Every picture from the wanted time on decodes as it would have.
    """
    held: deque[tuple[av.Packet, T]] = deque()
    standalone, furthest = codec.intra_only, math.inf
    for packet, time, thing in packets:
        key = packet.is_keyframe
        furthest = time if key else max(furthest, time)  # B-frames come after later pictures
        idle = 0 < wanted() - furthest < LONGEST_WAIT
        if standalone:
            yield packet, not idle, thing
            continue
        if key and held and _starts_afresh(codec.name, packet, (early for early, _ in held)):
            yield from ((early, False, its) for early, its in held)
            held.clear()
        held.append((packet, thing))
        room = min(most(), MOST_HELD) if idle and not key and codec.name in UNITS else 0
        while len(held) > room:
            packet, thing = held.popleft()
            yield packet, True, thing
    yield from ((packet, True, thing) for packet, thing in held)


def _starts_afresh(codec: str, key: av.Packet, before: Iterable[av.Packet]) -> bool:
    shift, mask, idr, parameters = UNITS[codec]

    def types(packet: av.Packet) -> set[int]:
        return {head >> shift & mask for head in _unit_heads(bytes(packet))}

    return bool(types(key) & idr) and not any(types(packet) & parameters for packet in before)


def _unit_heads(data: bytes) -> list[int]:
    """The first byte of each NAL unit. Each follows its length, as in MP4, or else a start code."""
    heads, at = [], 0
    while at + 4 < len(data):
        heads.append(data[at + 4])
        at += 4 + int.from_bytes(data[at : at + 4])
    if at == len(data):
        return heads
    return [head[0] for head in re.findall(rb"\x00\x00\x01(.)", data, re.DOTALL)]
