"""Watches each camera briefly, and works out whether this machine can carry them all."""

import os
import resource
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from passerby.live.doctor.finding import Finding
from passerby.live.supervisor import uses_own_networks
from passerby.replay.worker_pool import process_pool
from passerby_edge.core import EdgeCore
from passerby_edge.detection.detector import Detector
from passerby_edge.features.extractor import FeatureExtractor
from passerby_edge.parameters import PARAMETERS
from passerby_edge.transport.clock import WorkerClock
from passerby_edge.video.camera import camera_frames
from passerby_edge.video.connection import OPEN_SECONDS
from passerby_edge.video.frames import Frame
from passerby_edge.video.health import HealthMonitor
from passerby_edge.video.stream import KEY_FRAME_SECONDS
from passerby_edge.worker import open_networks
from passerby_shared.config.settings import CameraSettings, Site
from passerby_shared.cores import usable_cores
from passerby_shared.errors import PasserbyError

BUSY_CROPS = 2  # described at each sample of a busy scene
USABLE_SHARE = 0.8  # of the cores; the rest is for the hub, and for bursts
UNSHARED_BYTES = 30e6  # that a forked worker writes to, and so copies
LEAST_RATE = 3  # frames a second below which tracks break


@dataclass(frozen=True)
class Measurement:
    size: tuple[int, int]
    rate: float  # frames a second
    first_frame: float  # seconds
    decoding: float  # cores
    detecting: float  # cores, while the scene is busy
    memory: float  # bytes of its own
    shared_memory: float  # libraries and networks, which forked workers hold once
    problems: list[str]  # why the core cannot work well on it


class _NeverIdle(EdgeCore):
    idle = False  # so that full decoding is measured


def check_cameras(site: Site, seconds: float) -> Iterator[Finding]:
    cores, cameras = _cores(), []
    with process_pool(min(max(round(2 * cores), 4), len(site.camera) or 1)) as pool:
        results = [pool.submit(_measure, camera, seconds) for camera in site.camera]
        for camera, future in zip(site.camera, results, strict=True):
            if isinstance(result := future.result(), str):
                yield Finding("FAIL", camera.name, result)
            else:
                cameras.append(result)
                yield _describe(camera, result)
    if cameras:
        yield _capacity(cameras, cores)


def _measure(camera: CameraSettings, seconds: float) -> Measurement | str:
    health, stop = HealthMonitor(camera.name), threading.Event()
    deadline = threading.Timer(2 * OPEN_SECONDS + KEY_FRAME_SECONDS + seconds, stop.set)
    deadline.start()
    try:
        built_in, loaded = _load_as_fork_server()
        networks = open_networks(camera) if uses_own_networks(camera) else built_in
        core = _NeverIdle(*networks, camera.masks, rotate=camera.rotate)
        began, stepping = time.monotonic(), 0.0
        frames = camera_frames(camera, WorkerClock(), health, stop, core)
        if not (frame := next(frames, None)):
            return "it sends no picture: check it in a player"
        first, cpu, count = time.monotonic(), time.process_time(), health.frames
        for later in frames:
            stepping -= time.thread_time()
            core.step(later)
            stepping += time.thread_time()
            if time.monotonic() - first >= seconds:
                stop.set()
        elapsed, decoding = time.monotonic() - first, time.process_time() - cpu - stepping
    except (PasserbyError, OSError) as error:
        return str(error)
    finally:
        deadline.cancel()
    shared = max(loaded - UNSHARED_BYTES, 0) if sys.platform == "linux" else 0
    return Measurement(
        size=frame.size,
        rate=(health.frames - count) / elapsed,
        first_frame=first - began,
        decoding=decoding / elapsed,
        detecting=min(_busy_sample(frame, *networks) for _ in range(3)) / PARAMETERS.interval,
        memory=_peak_memory() - shared,
        shared_memory=shared,
        problems=core.problems(),
    )


@cache
def _load_as_fork_server() -> tuple[tuple[Detector, FeatureExtractor], float]:
    """The built-in networks, and the memory of all that a worker is forked with."""
    from passerby.live.child import BUILT_IN_NETWORKS

    return BUILT_IN_NETWORKS, _peak_memory()


def _peak_memory() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024)


def _busy_sample(frame: Frame, detector: Detector, extractor: FeatureExtractor) -> float:
    """CPU seconds for a whole frame with people in it, at the detector's highest resolution."""
    start, (width, height) = time.process_time(), frame.size
    image = frame.colour(min((PARAMETERS.most_pixels / (width * height)) ** 0.5, 1))
    detector(image, 0.5)
    extractor([image[:160, :64]] * BUSY_CROPS)
    return time.process_time() - start


def _describe(camera: CameraSettings, measured: Measurement) -> Finding:
    text = (
        f"{measured.size[0]}x{measured.size[1]} at {measured.rate:.0f} frames a second, the first "
        f"after {measured.first_frame:.1f} s; {measured.decoding:.1%} of a core to decode, "
        f"{measured.decoding + measured.detecting:.1%} when busy"
    )
    for applies, advice in (
        (
            measured.decoding + measured.detecting > USABLE_SHARE,
            "a worker has one core: use a sub-stream",
        ),
        (bool(measured.problems), " ".join(measured.problems)),
        (measured.rate < LEAST_RATE, "tracks will break: set the camera to 5 or more a second"),
        (measured.first_frame > 10, "each break is that long: set a shorter key frame interval"),
    ):
        if applies:
            return Finding("warn", camera.name, f"{text}; {advice}")
    return Finding("ok", camera.name, text)


def _capacity(cameras: list[Measurement], cores: float) -> Finding:
    decoding = sum(each.decoding for each in cameras)
    busy = decoding + sum(each.detecting for each in cameras)
    memory = sum(each.memory for each in cameras) + max(each.shared_memory for each in cameras)
    text = (
        f"{len(cameras)} cameras need {decoding:.2f} of {cores:g} cores to decode, {busy:.2f} when "
        f"all are busy, and up to {memory / 1e9:.1f} GB of memory"
    )
    advice = "use sub-streams, or move cameras to another machine with `passerby edge`"
    if decoding > USABLE_SHARE * cores:
        return Finding("FAIL", "capacity", f"{text}: {advice}")
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if busy > USABLE_SHARE * cores or memory > installed:
        return Finding("warn", "capacity", f"{text}: {advice}")
    room = int(USABLE_SHARE * cores / busy * len(cameras))
    return Finding("ok", "capacity", f"{text}; the cores would carry about {room} like them")


def _cores() -> float:
    """Those that this process may use, under a container's limit too."""
    cores = usable_cores()
    with suppress(OSError, ValueError):  # no cgroup, or a quota of "max"
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return min(cores, int(quota) / int(period))
    return cores
