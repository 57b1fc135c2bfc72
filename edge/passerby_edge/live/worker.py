"""One camera, watched until told to stop."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from passerby_edge.core import EdgeCore
from passerby_edge.describer import Describer
from passerby_edge.detector import Detector
from passerby_edge.embedder import Embedder
from passerby_edge.frames import Frame
from passerby_edge.live.clock import WorkerClock
from passerby_edge.live.connection import CameraDown, LoginRefused, is_recording
from passerby_edge.live.gauge import Gauge
from passerby_edge.live.playback import play
from passerby_edge.live.stream import stream_frames
from passerby_edge.live.uplink import Uplink
from passerby_edge.rehearsal import rehearse
from passerby_edge.sparing import Wanted
from passerby_shared.settings import Camera, Site
from passerby_shared.sources import resolve

RETRY_SECONDS = 1.0
# After the first and after later refused logins. Cameras lock an account after about five
# failures in half an hour; the first may come from a camera that is still booting.
LOGIN_RETRY_SECONDS = (60.0, 900.0)
STILL_SECONDS = 60.0
WATCHED_STILL_SECONDS = 1.0


def open_networks(camera: Camera) -> tuple[Detector, Describer]:
    describer = Describer(Embedder(camera.embedder, camera.providers))
    rehearse(describer)
    return Detector(camera.detector, camera.providers), describer


def camera_frames(
    camera: Camera,
    clock: WorkerClock,
    gauge: Gauge,
    stop: threading.Event,
    wanted: Wanted = lambda: 0,
) -> Iterator[Frame]:
    """The frames of one connection, or of one pass through a file. Those before the time
    that `wanted` gives may be left out."""
    source = resolve(camera.url, camera.username, camera.password)
    if is_recording(source):
        return play(camera, Path(source.get_secret_value()), clock, gauge, stop)
    return stream_frames(camera, source, clock, gauge, stop, wanted)


def run_worker(site: Site, camera: Camera, stop: threading.Event) -> None:
    """Returns when `stop` is set, or when a file has ended and the hub has all of it. If the hub
    refuses this worker for good, sets `stop` itself and raises the reason."""
    detector, describer = open_networks(camera)
    gauge = Gauge(camera.name)
    with closing(Uplink(site, camera.name, describer.signature, gauge, stop)) as uplink:
        core = EdgeCore(detector, describer, camera.masks, uplink.backlog.next_number)
        _watch(camera, core, uplink, gauge, stop)
        while uplink.backlog.pending and not stop.wait(0.05):
            pass
    if uplink.failure:
        raise uplink.failure


def _watch(
    camera: Camera, core: EdgeCore, uplink: Uplink, gauge: Gauge, stop: threading.Event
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
