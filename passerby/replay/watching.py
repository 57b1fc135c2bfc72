"""Runs the edge's core over one chunk of footage."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from passerby.replay.parts import GAP_SECONDS, Chunk, Setup
from passerby.replay.timeline.clips import printable
from passerby.replay.watched import TIMES, Source, Watched, writing
from passerby.replay.worker_pool import Advance
from passerby_edge.core import LONGEST_GAP, EdgeCore
from passerby_edge.detection.detector import Detector
from passerby_edge.features.embedder import Embedder
from passerby_edge.features.extractor import FeatureExtractor
from passerby_edge.video.frames import Frame
from passerby_edge.video.recording import Unreadable
from passerby_edge.video.skipping import Skipper
from passerby_edge.warm_up import warm_up
from passerby_shared.protocol.messages import Hello

REPORT_SECONDS = 5.0  # of footage between two calls of `advance`


def networks(setup: Setup) -> tuple[Detector, FeatureExtractor]:
    """Loaded once in each process, and again only if a file has changed."""
    paths = filter(None, (setup.detector, setup.embedder))
    changed = tuple(path.stat().st_mtime_ns for path in paths if path.exists())
    return _load(setup.detector, setup.embedder, setup.providers, changed)


@lru_cache(maxsize=4)
def _load(
    detector: Path | None, embedder: Path | None, providers: tuple[str, ...], changed: object
) -> tuple[Detector, FeatureExtractor]:
    extractor = FeatureExtractor(Embedder(embedder, providers))
    # After an install this compiles the kernels, once, before the other workers start.
    warm_up(extractor)
    return Detector(detector, providers), extractor


class _NotUpright(Exception):
    """Holds the quarter turns that the footage has needed from its start."""


def watch(chunk: Chunk, work: Path, advance: Advance) -> None:
    """Writes a Watched to `work / chunk.key`. A camera that proves not to be upright is watched
    again from the start, for those who passed while that was unknown."""
    unreported = chunk.seconds

    def report(seconds: float) -> None:
        nonlocal unreported
        advance(done := min(max(seconds, 0), unreported))
        unreported -= done

    try:
        _watch(chunk, work, report)
    except _NotUpright as found:
        _watch(chunk, work, report, *found.args)


def _watch(chunk: Chunk, work: Path, advance: Advance, turns: int = 0) -> None:
    part = chunk.part
    core = EdgeCore(*networks(part.setup), masks=part.setup.masks, rotate=part.setup.rotate)
    core.turns = turns or core.turns
    with writing(work / chunk.key, part) as (watched, record):
        last, assumed = 0.0, not core.turns
        for frame, after_gap in _frames(chunk, watched, advance, Skipper(core)):
            if after_gap or frame.time - last > LONGEST_GAP:
                record(last, core.finish())
            last = frame.time
            record(last, bodies := core.step(frame))
            assumed &= not any(isinstance(body, Hello) and body.moved for body in bodies)
            if assumed and core.turns:
                raise _NotUpright(core.turns)
        watched.turns, watched.problems = core.turns, core.problems()
        record(last, core.finish())


def _frames(
    chunk: Chunk, watched: Watched, advance: Advance, skipper: Skipper
) -> Iterator[tuple[Frame, bool]]:
    """The chunk's frames, each with whether a gap precedes it. Fills in `watched` on the way."""
    part, size = chunk.part, (0, 0)
    after, partial = max(part.after, chunk.since), chunk.key != part.key
    clips = [c for c in part.clips if c.start <= chunk.until and c.end >= chunk.since]
    with (watched.folder / TIMES).open("wb") as all_times:
        for clip in clips:
            step = 1 / clip.rate
            start = after + step / 2 if clip.follows and watched.sources else clip.start
            video = clip.open(start, part.setup.hardware)
            after_gap, reported = start - after > GAP_SECONDS, max(start, chunk.since)
            try:
                for frame in video.frames(skipper=skipper, since=chunk.since, until=chunk.until):
                    if frame.time - reported > REPORT_SECONDS:
                        advance(frame.time - reported)
                        reported = frame.time
                    if frame.time <= after:
                        continue
                    if size != (size := frame.source_size):
                        watched.sizes.append((frame.time, *size))
                    yield frame, after_gap
                    after_gap = False
            except Unreadable as error:
                watched.unreadable.append(printable(error))
            watched.notes.extend(printable(f"{clip.path}: {fault}") for fault in video.faults())
            advance(start + (clip.seconds or 0) - reported)
            for position, time in video.landmarks.items() if partial else ():
                watched.landmarks[f"{position} {clip.path}"] = start + time
            times = start + np.frombuffer(video.times)
            if len(times := times[(times > after) & (times <= chunk.until)]):
                all_times.write(times.tobytes())
                first, last = times[[0, -1]].tolist()
                watched.sources.append(Source(str(clip.path), start, first, last + step))
                after = last + step / 2
