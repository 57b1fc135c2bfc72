"""A worker's uplink against a real hub."""

import threading
import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from bench.processes import until
from bench.rtsp import encode_ramp
from passerby.live.doctor.machine import check_files
from passerby_edge import worker
from passerby_edge.transport import clock, orphans
from passerby_edge.transport.orphans import manage_orphans
from passerby_edge.transport.uplink import Uplink
from passerby_edge.video.connection import CameraDown, LoginRefused
from passerby_edge.video.health import HealthMonitor
from passerby_edge.worker import run_worker
from passerby_shared.config.settings import CameraSettings, Keep
from passerby_shared.protocol.client import Refused


def linked(site, crowd):
    return closing(Uplink(site, "door", crowd.signature, HealthMonitor("door"), threading.Event()))


def walk_by(uplink, crowd, person):
    now = uplink.clock.now()
    for count in (1, 2, 3, 4):
        uplink.send(now, crowd.step(person, person, now, now, count))


def test_what_is_sent_while_the_hub_is_away_arrives_once(live_hub, crowd):
    live_hub.stop()
    with linked(live_hub.site, crowd) as uplink:
        walk_by(uplink, crowd, 1)
    with linked(live_hub.site, crowd) as uplink:
        walk_by(uplink, crowd, 2)
        live_hub.start()
        until(lambda: not uplink.backlog.pending)
        live_hub.stop()
        walk_by(uplink, crowd, 3)
        live_hub.start()
        until(lambda: not uplink.backlog.pending)
    assert live_hub.rows("SELECT number, sightings FROM tracks") == [(1, 4), (2, 4), (3, 4)]


def test_times_are_the_hubs_whatever_the_workers_clock_does(live_hub, crowd, monkeypatch):
    class WrongTime:
        error, monotonic = 420, time.monotonic

        @classmethod
        def time(cls):
            return time.time() + cls.error

    monkeypatch.setattr(clock, "time", WrongTime)
    live_hub.stop()
    began = time.time()
    with linked(live_hub.site, crowd) as uplink:
        walk_by(uplink, crowd, 1)  # before the hub was ever heard
        live_hub.start()
        until(lambda: not uplink.backlog.pending)
        assert live_hub.server.cameras()[0].clock_offset == pytest.approx(-420, abs=1)
        WrongTime.error = -9000
        walk_by(uplink, crowd, 2)
    events = live_hub.events()
    times = [event.time.timestamp() for event in events]
    times += [at for (at,) in live_hub.rows("SELECT time FROM sightings")]
    assert len(times) - sum(event.type == "correction" for event in events) == 12
    assert all(began - 1 < at < time.time() + 1 for at in times)


def test_a_worker_that_is_refused_for_good_ends_with_the_reason(live_hub, demo_footage):
    site = live_hub.enrol("box", "hall")
    camera = CameraSettings(name="door", url=str(demo_footage / "hall.mp4"))
    with pytest.raises(Refused, match="may not speak for camera 'door'"):
        run_worker(site, camera, threading.Event())


def test_a_masked_part_is_black_in_the_still_that_reaches_the_hub(live_hub, tmp_path):
    clip = encode_ramp(tmp_path / "clip.mp4", "libx264", {}, frames=10)
    camera = CameraSettings(
        name="door", url=str(clip), masks=[[(0.5, 0), (1, 0), (1, 0.5), (0.5, 0.5)]]
    )
    run_worker(live_hub.site, camera, threading.Event())
    still = cv2.imdecode(np.frombuffer(live_hub.server.still("door").jpeg, np.uint8), 0)
    assert still[10:110, 170:310].max() < 10 and still[130:, 170:].min() > 60


def test_a_refused_login_is_retried_slowly_and_any_other_fault_soon(live_hub, monkeypatch):
    faults, pauses = [CameraDown("off"), *[LoginRefused("no")] * 3], []

    class Stop(threading.Event):
        def wait(self, seconds):
            pauses.append(seconds)
            return faults or self.set() or True

    def fail(*_):
        raise faults.pop(0)

    monkeypatch.setattr(worker, "camera_frames", fail)
    run_worker(live_hub.site, CameraSettings(name="door", url="rtsp://127.0.0.1/"), Stop())
    assert pauses == [1, 60, 900, 900]


@pytest.mark.parametrize("allowed", [True, False])
def test_a_renamed_cameras_spool_is_delivered_or_else_named_and_expired(
    live_hub, crowd, monkeypatch, caplog, allowed
):
    site = live_hub.enrol("box", "door" if allowed else "entrance")
    live_hub.stop()
    with linked(site, crowd) as uplink:
        walk_by(uplink, crowd, 1)
    assert "no worker" in str(next(f for f in check_files(site, None) if f.subject == "spools"))
    live_hub.start()
    monkeypatch.setattr(orphans, "PAUSE_SECONDS", 0.05)
    sites, stop = [site], threading.Event()
    (thread := threading.Thread(target=manage_orphans, args=(lambda: sites[-1], stop))).start()
    try:
        if not allowed:
            until(lambda: "may not speak for camera 'door'" in caplog.text)
            door = CameraSettings(name="door", url="door.mp4")  # whose worker the hub would refuse
            sites.append(site.model_copy(update={"keep": Keep(spool_hours=1e-9), "camera": [door]}))
        until(lambda: all(f.stat().st_size < 100 for f in site.data.glob("spools/*/*")))
    finally:
        stop.set()
        thread.join()
    assert live_hub.rows("SELECT camera, sightings FROM tracks") == [("door", 4)] * allowed
    assert ("lost 9 messages older than" in caplog.text) != allowed
