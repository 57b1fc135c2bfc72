"""An idle camera is hardly decoded, and still shows everyone who is in view for a second."""

import math
import threading
import time

import cv2
import numpy as np
import pytest

from bench.idle import STREAMS, Stream, compare, encode, film
from passerby_edge.transport.clock import WorkerClock
from passerby_edge.video.camera import camera_frames
from passerby_edge.video.file import open_recording
from passerby_edge.video.health import HealthMonitor
from passerby_edge.video.idle import REFRESH_SECONDS
from passerby_edge.video.skipping import Skipper
from passerby_edge.worker import open_networks
from passerby_shared.config.settings import CameraSettings

RATE, START = 20, 1000.0
VISITS = (8.5, 17.05, 25.95)  # seconds; the last spans a key frame


def scene(seconds=30, visits=VISITS, noise=2.0, waving=False):
    """A clock, and for one second at a time a dark figure of 24 pixels that swings its legs."""
    random = np.random.default_rng(0)
    wall = cv2.resize(random.integers(110, 170, (12, 16), np.uint8), (256, 192))
    yield RATE
    for index in range(seconds * RATE):
        image, now = wall.copy(), index / RATE
        cv2.putText(image, f"12:00:{int(now):02}", (4, 12), 0, 0.35, 255)
        if waving:
            cv2.circle(image, (40 + round(6 * math.sin(5 * now)), 100), 8, 220, -1)
        for since in (now - at for at in visits if 0 <= now - at < 1):
            x, stride = 36 + round(12 * since), round(5 * math.sin(9 * since))
            for start, end in (
                ((0, 0), (0, 12)),
                ((0, 12), (stride, 24)),
                ((0, 12), (-stride, 24)),
            ):
                cv2.line(image, np.add(start, (x, 88)), np.add(end, (x, 88)), 30, 4, cv2.LINE_AA)
        grain = random.normal(0, noise, image.shape)
        yield np.vstack((image + grain, np.full((96, 256), 128))).clip(0, 255).astype(np.uint8)


class Watcher:
    """A core that takes anything dark for a person, and samples five times a second."""

    def __init__(self):
        self.times, self.sightings, self.pictures = [], [], []
        self._reference = np.zeros((48, 64), np.uint8)

    @property
    def idle(self):
        return not self.sightings or self.times[-1] - self.sightings[-1] > 1

    def wanted(self):
        return self.times[-1] + 0.19 if self.times else 0

    def changed(self, frame):
        return (cv2.absdiff(self._small(frame), self._reference) > 25).view(np.uint8)

    def suspects(self, frame, changed=None):
        return self._small(frame).min() < 70

    def alert(self, time):
        pass

    def step(self, frame):
        if not self.pictures or frame.picture is not self.pictures[-1]:
            self.pictures.append(frame.picture)
        if frame.time >= self.wanted():
            self.times.append(frame.time)
            self.sightings += [frame.time] * int(self.suspects(frame))
            self._reference = self._small(frame)

    def _small(self, frame):
        return cv2.resize(frame.grey(1), (64, 48), interpolation=cv2.INTER_AREA)


def watch(*paths):
    core, start = Watcher(), START
    skipper = Skipper(core)
    for path in paths:
        recording = open_recording(path, start)
        for frame in recording.frames(skipper=skipper):
            core.step(frame)
        assert recording.faults() == []
        assert recording.times == pytest.approx(np.arange(len(recording.times)) / RATE, abs=1e-3)
        start += len(recording.times) / RATE
    assert np.diff(core.times).max() < 5  # the core must know that the camera runs
    return core, round((start - START) * RATE)


def assert_whole_visits(core, visits=VISITS):
    for at in visits:
        seen = [time - START - at for time in core.sightings if abs(time - START - at - 0.5) < 1]
        assert len(seen) >= 4 and seen[0] < 0.25 and seen[-1] > 0.7


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    encode(scene(), STREAMS["h264-vbr-2"], path := tmp_path_factory.mktemp("idle") / "cam.mp4")
    return path


@pytest.mark.parametrize(
    ("stream", "noise", "share"),
    [
        (Stream("h264", False, 1), 2, 0.5),
        (Stream("h264", True, 2), 9, 0.7),
        (Stream("h264", False, 4, b_frames=2), 2, 0.5),
        (Stream("h265", False, 2), 2, 0.5),
        (Stream("h265", True, 10), 2, 1),
        (Stream("h264", False, 60), 2, 1),
    ],
    ids=str,
)
def test_every_visit_is_seen_from_its_start(stream, noise, share, tmp_path):
    encode(scene(noise=noise), stream, tmp_path / "cam.mp4")
    core, frames = watch(tmp_path / "cam.mp4")
    assert_whole_visits(core)
    assert frames == 30 * RATE and len(core.pictures) <= share * frames


@pytest.mark.parametrize(
    ("suffix", "options"),
    [(".ts", ""), (".mkv", ""), (".h264", ""), (".mov", "-metadata:s:v rotate=90")],
)
def test_any_container_is_skipped_in(suffix, options, plain, ffmpeg, tmp_path):
    core, frames = watch(ffmpeg(plain, f"-c copy {options}", tmp_path / f"cam{suffix}"))
    assert_whole_visits(core)
    assert len(core.pictures) < (0.5 if not options else 1) * frames


def test_what_is_learned_lasts_from_file_to_file(plain, ffmpeg, tmp_path):
    ffmpeg(plain, "-c copy -f segment -segment_time 4 -reset_timestamps 1", tmp_path / "%02d.mp4")
    core, frames = watch(*sorted(tmp_path.iterdir()))
    assert_whole_visits(core)
    assert len(core.pictures) < 0.5 * frames


def test_someone_is_seen_where_something_else_always_moves(tmp_path):
    encode(scene(waving=True), STREAMS["h264-vbr-2"], tmp_path / "cam.mp4")
    core, frames = watch(tmp_path / "cam.mp4")
    assert_whole_visits(core)
    assert len(core.pictures) < 0.8 * frames


def test_an_empty_camera_decodes_one_key_frame_for_each_refresh(tmp_path):
    encode(scene(70, visits=[]), STREAMS["h264-vbr-2"], tmp_path / "cam.mp4")
    core, seen = Watcher(), []
    skipper = Skipper(core)
    passes, skipper.passes = skipper.passes, lambda frame: seen.append(frame.time) or passes(frame)
    for frame in open_recording(tmp_path / "cam.mp4", START).frames(skipper=skipper):
        core.step(frame)
    gaps = np.diff([time for time in seen if time > START + 10])
    assert len(gaps) >= 1 and gaps.min() >= REFRESH_SECONDS


def test_a_minute_between_key_frames_is_dropped_whole(tmp_path):
    encode(scene(64, visits=[62]), STREAMS["h265-vbr-60"], tmp_path / "cam.mp4")
    core, frames = watch(tmp_path / "cam.mp4")
    assert_whole_visits(core, [62])
    assert len(core.pictures) < 0.2 * frames


@pytest.mark.parametrize("source", ["rtsp", "file"])
def test_a_live_camera_is_skipped_in_and_woken(source, start_rtsp, tmp_path):
    encode(scene(10, visits=[7.2]), STREAMS["h264-vbr-1-night"], path := tmp_path / "cam.mp4")
    core, health, stop = Watcher(), HealthMonitor("test"), threading.Event()
    with start_rtsp() as server:
        url = server.publish("idle", path) if source == "rtsp" else str(path)
        for frame in camera_frames(
            CameraSettings(name="test", url=url), WorkerClock(), health, stop, core
        ):
            core.step(frame)
            if len(core.sightings) >= 3:
                break
    assert len(core.sightings) == 3 and time.time() - core.sightings[0] < 5
    assert len(core.pictures) <= len(core.times) - 5  # the others were not decoded


def test_the_core_finds_whom_it_finds_in_full_decoding(data, tmp_path):
    times = [8.5, 16.9, 25.2]
    pictures = film(data / "video/epfl_terrace1/c0.mp4", None, times, STREAMS["h264-vbr-2"])
    encode(pictures, STREAMS["h264-vbr-2"], tmp_path / "cam.mp4")
    networks = open_networks(CameraSettings(name="test", url="cam.mp4"))
    counts = compare(tmp_path / "cam.mp4", times, networks)
    assert counts["sure"] >= 1
    assert counts["sure, and missed"] == counts["ever found, and not decoded"] == 0
