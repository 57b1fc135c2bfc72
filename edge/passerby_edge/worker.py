"""One camera, watched until told to stop."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from passerby_edge.core import EdgeCore
from passerby_edge.detection.detector import Detector
from passerby_edge.features.embedder import Embedder
from passerby_edge.features.extractor import FeatureExtractor
from passerby_edge.transport.clock import WorkerClock
from passerby_edge.transport.uplink import Uplink
from passerby_edge.video.connection import CameraDown, LoginRefused, is_recording
from passerby_edge.video.frames import Frame
from passerby_edge.video.health import HealthMonitor
from passerby_edge.video.playback import play
from passerby_edge.video.skipping import Wanted
from passerby_edge.video.stream import stream_frames
from passerby_edge.warm_up import warm_up
from passerby_shared.config.settings import CameraSettings, Site
from passerby_shared.config.sources import resolve

RETRY_SECONDS = 1.0
# After the first and after later refused logins. Cameras lock an account after about five
# failures in half an hour; the first may come from a camera that is still booting.
LOGIN_RETRY_SECONDS = (60.0, 900.0)
STILL_SECONDS = 60.0
WATCHED_STILL_SECONDS = 1.0


def open_networks(camera: CameraSettings) -> tuple[Detector, FeatureExtractor]:
    extractor = FeatureExtractor(Embedder(camera.embedder, camera.providers))
    warm_up(extractor)
    return Detector(camera.detector, camera.providers), extractor


def camera_frames(
    camera: CameraSettings,
    clock: WorkerClock,
    gauge: HealthMonitor,
    stop: threading.Event,
    wanted: Wanted = lambda: 0,
) -> Iterator[Frame]:
    """The frames of one connection, or of one pass through a file. Those before the time
    that `wanted` gives may be left out."""
    source = resolve(camera.url, camera.username, camera.password)
    if is_recording(source):
        return play(camera, Path(source.get_secret_value()), clock, gauge, stop)
    return stream_frames(camera, source, clock, gauge, stop, wanted)


def run_worker(site: Site, camera: CameraSettings, stop: threading.Event) -> None:
    """Returns when `stop` is set, or when a file has ended and the hub has all of it. If the hub
    refuses this worker for good, sets `stop` itself and raises the reason."""
    detector, extractor = open_networks(camera)
    gauge = HealthMonitor(camera.name)
    with closing(Uplink(site, camera.name, extractor.signature, gauge, stop)) as uplink:
        core = EdgeCore(detector, extractor, camera.masks, uplink.backlog.next_number)
        _watch(camera, core, uplink, gauge, stop)
        while uplink.backlog.pending and not stop.wait(0.05):
            pass
    if uplink.failure:
        raise uplink.failure


def _watch(
    camera: CameraSettings,
    core: EdgeCore,
    uplink: Uplink,
    gauge: HealthMonitor,
    stop: threading.Event,
) -> None:
    refusals, stilled = 0, -STILL_SECONDS
    while not stop.is_set():
        pause, last = 0.0, None
        try:
            for last in camera_frames(camera, uplink.clock, gauge, stop, core.wanted):
                refusals = 0
                gauge.up(last.size)
                # A live hub runs its timers on its own clock, so a heartbeat is not worth a commit.
                if bodies := [body for body in core.step(last) if body.kind != "heartbeat"]:
                    uplink.send(last.time, bodies)
                period = WATCHED_STILL_SECONDS if uplink.watched else STILL_SECONDS
                if time.monotonic() - stilled >= period:
                    uplink.show(core.still(last))
                    stilled = time.monotonic()
        except LoginRefused as refusal:
            pause, refusals = LOGIN_RETRY_SECONDS[min(refusals, 1)], refusals + 1
            gauge.down(f"{refusal} (next try in {pause / 60:.0f} min, or at a restart)")
        except CameraDown as down:
            pause = RETRY_SECONDS
            gauge.down(str(down))
        if last:
            uplink.send(last.time, core.finish())
        if not (pause or camera.loop):
            return
        stop.wait(pause)
