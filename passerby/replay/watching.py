"""Runs the edge's core over one part."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from passerby.replay.parts import GAP_SECONDS, Part, Setup
from passerby.replay.timeline.clips import printable
from passerby.replay.watched import POSITIONS, SPOOL, TIMES, Source, Watched
from passerby_edge.core import LONGEST_GAP, EdgeCore
from passerby_edge.detection.detector import Detector
from passerby_edge.features.embedder import Embedder
from passerby_edge.features.extractor import FeatureExtractor
from passerby_edge.transport.spool import SpoolWriter
from passerby_edge.video.frames import Frame
from passerby_edge.video.recording import Unreadable
from passerby_edge.video.skipping import Wanted
from passerby_edge.warm_up import warm_up
from passerby_shared.protocol.messages import Body, Boxes

REPORT_SECONDS = 5.0  # of footage between two calls of `advance`
Advance = Callable[[float], None]  # is told the seconds of footage done since its last call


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


@contextmanager
def one_thread() -> Iterator[None]:
    """Cores go to cameras. It also keeps the last bits of sums the same on every machine."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(before)


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """A folder that takes the name `folder` only once it is whole, and safe from a power cut."""
    draft = folder.with_suffix(f".{os.getpid()}")
    draft.mkdir(0o700)
    try:
        yield draft
        for path in draft.iterdir():
            with path.open("r+b") as file:
                os.fsync(file)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def watch(part: Part, work: Path, advance: Advance) -> None:
    """Writes a Watched to `work / part.key`."""
    core = EdgeCore(*networks(part.setup), masks=part.setup.masks, rotate=part.setup.rotate)
    with (
        drafting(work / part.key) as folder,
        SpoolWriter(folder / SPOOL, part.camera, part.spool) as spool,
        (folder / POSITIONS).open("wb") as positions,
    ):

        def record(time: float, bodies: list[Body]) -> None:
            for body in bodies:
                spool.add(time, body)
                if isinstance(body, Boxes):
                    rows = [(track, at, *box, score) for track, at, box, score in body.positions]
                    positions.write(np.array(rows, float).tobytes())

        watched, last = Watched(folder), 0.0
        for frame, after_gap in _frames(part, watched, advance, core.wanted):
            if after_gap or frame.time - last > LONGEST_GAP:
                record(last, core.finish())
            last = frame.time
            record(last, core.step(frame))
        record(last, core.finish())
        watched.save()


def _frames(
    part: Part, watched: Watched, advance: Advance, wanted: Wanted
) -> Iterator[tuple[Frame, bool]]:
    """The part's frames, each with whether a gap precedes it. Fills in `watched` on the way."""
    after, size = part.after, (0, 0)
    with (watched.folder / TIMES).open("wb") as all_times:
        for clip in part.clips:
            step = 1 / clip.rate
            start = after + step / 2 if clip.follows else clip.start
            recording = clip.open(start, part.setup.hardware)
            after_gap, reported = start - after > GAP_SECONDS, start
            try:
                for frame in recording.frames(wanted=wanted):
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
            watched.notes.extend(printable(f"{clip.path}: {fault}") for fault in recording.faults())
            advance(max(start + (clip.seconds or 0) - reported, 0))
            times = start + np.frombuffer(recording.times)
            if len(times := times[times > after]):
                all_times.write(times.tobytes())
                first, last = times[[0, -1]].tolist()
                watched.sources.append(Source(str(clip.path), start, first, last + step))
                after = last + step / 2
