"""Cuts the timeline into parts, and long parts into chunks, which cores watch one each."""

import hashlib
import math
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Self

from passerby.replay.timeline.clips import Clip, Timeline
from passerby_edge.detection.masks import Polygon

# A new part cuts the tracks that are open, so a camera is cut in a gap where it has one, and seldom
# otherwise.
SECONDS_BEFORE_GAP = 900
SECONDS_BEFORE_SEAM = 7000
GAP_SECONDS = 2.0  # between two files; tracks go on across a shorter one
# Tracks go on from chunk to chunk, but each chunk costs its overlap and a fresh start, and another
# process costs a second. So only a long or heavy part is cut, into an even number of chunks.
LONG_SECONDS, HEAVY_SECONDS, HEAVY_BYTES = 480, 120, 150 << 20
CHUNK_SECONDS = 300
OVERLAP_SECONDS = 4.0


@dataclass(frozen=True)
class Setup:
    """How one camera is watched."""

    masks: tuple[Polygon, ...] = ()
    detector: Path | None = None
    embedder: Path | None = None
    providers: tuple[str, ...] = ()
    hardware: str | None = None
    rotate: int | None = None


@dataclass(frozen=True)
class Part:
    camera: str
    spool: str
    clips: tuple[Clip, ...]
    after: float  # frames up to this time belong to the part before
    setup: Setup
    key: str = ""  # the same for two runs only if the part's results will be

    @property
    def seconds(self) -> float:
        return sum(clip.seconds or 0 for clip in self.clips)


@dataclass(frozen=True)
class Chunk:
    """The frames of a part from `since` to `until`."""

    part: Part
    key: str
    seconds: float  # of footage
    since: float = -math.inf
    until: float = math.inf

    @classmethod
    def whole(cls, part: Part) -> Self:
        return cls(part, part.key, part.seconds)


def cut_into_chunks(part: Part) -> list[Chunk]:
    """By the footage alone, so that results do not depend on the number of cores."""
    seconds, clips = part.seconds, part.clips
    size = sum(clip.path.stat().st_size for clip in clips)
    long = seconds >= LONG_SECONDS or (seconds >= HEAVY_SECONDS and size >= HEAVY_BYTES)
    if not (long and all(clip.seconds for clip in clips) and _can_seek(part)):
        return [Chunk.whole(part)]
    count = 2 * max(round(seconds / CHUNK_SECONDS / 2), 1)
    before = [0, *accumulate(clip.seconds or 0 for clip in clips)]
    seams = []
    for elapsed in (seconds * number / count for number in range(1, count)):
        index = bisect(before, elapsed) - 1
        seams.append(clips[index].start + elapsed - before[index])
    return [
        Chunk(part, f"{part.key}-{number}", seconds / count, since - OVERLAP_SECONDS, until)
        for number, (since, until) in enumerate(pairwise([-math.inf, *seams, math.inf]))
    ]


def _can_seek(part: Part) -> bool:
    longest = max(part.clips, key=lambda clip: clip.seconds or 0)
    return longest.open(longest.start).can_seek()


def cut_into_parts(timeline: Timeline, setups: dict[str, Setup]) -> list[Part]:
    """In order of camera, then of time."""
    parts = []
    for camera, clips in timeline.cameras.items():
        after = 0.0
        for number, stretch in enumerate(_stretches(clips), 1):
            parts.append(Part(camera, f"part-{number}", stretch, after, setups[camera]))
            after = stretch[-1].end - 0.5 / stretch[-1].rate
    release = version("passerby")
    return [replace(part, key=_fingerprint(part, release)) for part in parts]


def _stretches(clips: tuple[Clip, ...]) -> Iterator[tuple[Clip, ...]]:
    first, seconds = 0, 0.0
    for index, (clip, following) in enumerate(pairwise(clips), 1):
        seconds += clip.seconds or 0
        gap = following.start - clip.end > GAP_SECONDS
        enough = seconds >= (SECONDS_BEFORE_GAP if gap else SECONDS_BEFORE_SEAM)
        if enough and clip.seconds and not following.follows:
            yield clips[first:index]
            first, seconds = index, 0.0
    yield clips[first:]


def _fingerprint(part: Part, release: str) -> str:
    digest = hashlib.sha256(repr((release, part)).encode())
    inputs = [part.setup.detector, part.setup.embedder, *(clip.path for clip in part.clips)]
    for path in filter(None, inputs):
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            status = file.stat()
            digest.update(repr((file.name, status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()[:24]
