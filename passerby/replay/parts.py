"""Cuts the timeline into parts, each of which one core can watch alone."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path

from passerby.replay.timeline.clips import Clip, Timeline
from passerby_edge.detection.masks import Polygon

# A part is also the most work that an interruption loses. But a new part cuts the tracks that are
# open, so a camera is cut in a gap where it has one, and seldom otherwise.
SECONDS_BEFORE_GAP = 900
SECONDS_BEFORE_SEAM = 7000
GAP_SECONDS = 2.0  # between two files; tracks go on across a shorter one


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
