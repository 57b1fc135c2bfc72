"""A camera's frames as they happen: from its stream, or from a file played at its own pace."""

import logging
import threading
from collections.abc import Iterator
from pathlib import Path

from passerby_edge.transport.clock import WorkerClock
from passerby_edge.video.background import Core
from passerby_edge.video.connection import is_recording
from passerby_edge.video.file import open_recording
from passerby_edge.video.frames import Frame
from passerby_edge.video.health import HealthMonitor
from passerby_edge.video.skipping import Skipper
from passerby_edge.video.stream import LATE_SECONDS, stream_frames
from passerby_shared.config.settings import CameraSettings
from passerby_shared.config.sources import resolve

log = logging.getLogger("passerby")


def camera_frames(
    camera: CameraSettings,
    clock: WorkerClock,
    health: HealthMonitor,
    stop: threading.Event,
    core: Core | None = None,
) -> Iterator[Frame]:
    """The frames of one connection, or of one pass through a file, less those that the `core`
    has no use for. It must step on each before the next is taken."""
    source, skipper = resolve(camera.url, camera.username, camera.password), Skipper(core)
    if is_recording(source):
        return _play(camera, Path(source.get_secret_value()), clock, health, stop, skipper)
    return stream_frames(camera, source, clock, health, stop, skipper)


def _play(
    camera: CameraSettings,
    path: Path,
    clock: WorkerClock,
    health: HealthMonitor,
    stop: threading.Event,
    skipper: Skipper,
) -> Iterator[Frame]:
    recording = open_recording(path, clock.now(), hardware=camera.hardware)
    counted, passed = 0, 0.0
    for frame in recording.frames(skipper=skipper):
        if frame.time < skipper.wanted():
            continue
        if stop.wait(frame.time - clock.now()):
            return
        health.frames += len(recording.times) - counted
        counted = len(recording.times)
        # Unlike a camera, a file has no present to skip to, so it is never dropped altogether.
        if clock.now() - frame.time > LATE_SECONDS and frame.time - passed < 1:
            health.dropped += 1
            continue
        passed = frame.time
        yield frame
    stop.wait(recording.start + recording.times[-1] - clock.now())
    for fault in recording.faults() if not camera.loop else ():
        log.warning("%s: %s", camera.name, fault)
