"""A recording played at its own pace, as if it were a camera."""

import logging
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from passerby_edge.transport.clock import WorkerClock
from passerby_edge.video.file import open_recording
from passerby_edge.video.frames import Frame
from passerby_edge.video.health import HealthMonitor
from passerby_edge.video.stream import LATE_SECONDS
from passerby_shared.config.settings import CameraSettings

log = logging.getLogger("passerby")


def play(
    camera: CameraSettings,
    path: Path,
    clock: WorkerClock,
    gauge: HealthMonitor,
    stop: threading.Event,
) -> Iterator[Frame]:
    recording = open_recording(path, hardware=camera.hardware)
    start, counted, looked = None, 0, 0.0
    for frame in recording.frames():
        start = start or clock.now()
        gauge.frames += len(recording.times) - counted
        counted, due = len(recording.times), start + frame.time
        if stop.wait(due - clock.now()):
            return
        # Unlike a camera, a file has no present to skip to, so it is never dropped altogether.
        if clock.now() - due > LATE_SECONDS and due - looked < 1:
            gauge.dropped += 1
            continue
        looked = due
        yield replace(frame, time=due)
    for fault in recording.faults() if not camera.loop else ():
        log.warning("%s: %s", camera.name, fault)
