"""One camera, watched until told to stop."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing

from passerby_edge.core import EdgeCore
from passerby_edge.detection.detector import Detector
from passerby_edge.features.embedder import Embedder
from passerby_edge.features.extractor import FeatureExtractor
from passerby_edge.transport.uplink import Uplink
from passerby_edge.video.camera import camera_frames
from passerby_edge.video.connection import CameraDown, LoginRefused
from passerby_edge.video.frames import Frame
from passerby_edge.video.health import HealthMonitor
from passerby_edge.warm_up import warm_up
from passerby_shared.config.settings import CameraSettings, Site
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.messages import Heartbeat

RETRY_SECONDS = 1.0
# After the first and after later refused logins. Cameras lock an account after about five
# failures in half an hour; the first may come from a camera that is still booting.
LOGIN_RETRY_SECONDS = (60.0, 900.0)
HANG_SECONDS = 150.0  # without a frame or an error: longer than a connection and a key frame take
HEARTBEAT_SECONDS = 30.0  # tells the hub that an empty camera was watched; each costs it a commit
STILL_SECONDS = 60.0
WATCHED_STILL_SECONDS = 1.0


def open_networks(camera: CameraSettings) -> tuple[Detector, FeatureExtractor]:
    extractor = FeatureExtractor(Embedder(camera.embedder, camera.providers))
    warm_up(extractor)
    return Detector(camera.detector, camera.providers), extractor


def run_worker(
    site: Site,
    camera: CameraSettings,
    stop: threading.Event,
    networks: tuple[Detector, FeatureExtractor] | None = None,
    expect: Callable[[float], None] = lambda seconds: None,
) -> None:
    """Returns when `stop` is set, or when a file has ended and the hub has all of it. If the hub
    refuses this worker for good, sets `stop` itself and raises the reason.

    `expect(seconds)` is for a watchdog: unless the worker hangs, it is called again within those.
    """
    detector, extractor = networks or open_networks(camera)
    health = HealthMonitor(camera.name)
    with closing(Uplink(site, camera.name, extractor.signature, health, stop)) as uplink:
        core = EdgeCore(
            detector, extractor, camera.masks, uplink.backlog.next_number, rotate=camera.rotate
        )
        refusals = 0
        while not stop.is_set():
            pause, seen = 0.0, health.frames
            try:
                expect(HANG_SECONDS)
                frames = camera_frames(camera, uplink.clock, health, stop, core)
                _watch(frames, core, uplink, health, expect)
            except LoginRefused as refusal:
                pause, refusals = LOGIN_RETRY_SECONDS[min(refusals, 1)], refusals + 1
                health.down(f"{refusal} (next try in {pause / 60:.0f} min, or at a restart)")
            except CameraDown as down:
                pause, refusals = RETRY_SECONDS, 0 if health.frames > seen else refusals
                health.down(str(down))
            except PasserbyError as error:
                uplink.exit_cause = str(error)
                raise
            if not (pause or camera.loop):
                break
            expect(pause + HANG_SECONDS)
            stop.wait(pause)
        if not stop.is_set():
            uplink.exit_cause, uplink.finished = "its file has ended", True
        while uplink.backlog.pending and not stop.wait(0.05):
            expect(HANG_SECONDS)
    if uplink.failure:
        raise uplink.failure


def _watch(
    frames: Iterator[Frame],
    core: EdgeCore,
    uplink: Uplink,
    health: HealthMonitor,
    expect: Callable[[float], None],
) -> None:
    """One connection, or one pass through a file. However it ends, so do its tracks."""
    frame, sent, stilled = None, 0.0, -STILL_SECONDS
    try:
        for frame in frames:
            health.up(frame.size)
            expect(HANG_SECONDS)
            bodies = [body for body in core.step(frame) if body.kind != "heartbeat"]
            if bodies or frame.time - sent >= HEARTBEAT_SECONDS:
                uplink.send(frame.time, bodies or [Heartbeat()])
                sent = frame.time
            period = WATCHED_STILL_SECONDS if uplink.watched else STILL_SECONDS
            if time.monotonic() - stilled >= period:
                uplink.warning = " ".join(core.problems())
                uplink.show(core.still(frame))
                stilled = time.monotonic()
    finally:
        if frame:
            uplink.send(frame.time, core.finish() or [Heartbeat()])
