"""A site whose site.toml changes, or whose workers hang, while it runs."""

import multiprocessing
import os
import signal
import subprocess
import threading
from contextlib import closing

import cv2
import httpx
import numpy as np

from bench.processes import PASSERBY, free_port, running, until, workers_of
from bench.rtsp import encode_ramp
from passerby.live import supervisor
from passerby.live.supervisor import Supervisor, Watchdog
from passerby_shared.config.site_file import check_site
from passerby_shared.config.watcher import SiteWatcher

MASK = "masks = [[[0.5, 0], [1, 0], [1, 0.5], [0.5, 0.5]]]"


def test_a_wrong_or_half_written_file_leaves_the_old_settings(tmp_path, caplog):
    (path := tmp_path / "site.toml").write_text('data = "a"\nkeep.events_days = 30')
    settings = SiteWatcher(path)
    path.write_text('data = "a"\nkeep.events_days = 3')
    assert settings.poll().keep.events_days == 30
    path.write_text('data = "a"\nkeep.events_days = 300')
    assert [settings.poll().keep.events_days for _ in range(2)] == [30, 300]
    for wrong, clue in ('data = "a"\nkep = 1', "did you mean keep"), ('data = "b"', "restart"):
        path.write_text(wrong)
        assert settings.refresh().keep.events_days == 300
        assert clue in settings.trouble and clue in caplog.text
    path.write_text('data = "a"')
    assert (settings.refresh().keep.events_days, settings.trouble) == (30, "")


def test_run_takes_up_each_change_at_once_and_prints_no_token_to_a_pipe(tmp_path):
    clip, log = encode_ramp(tmp_path / "a.mp4", "libx264", {}, frames=25), tmp_path / "log"
    path, ports = tmp_path / "site.toml", [free_port(), free_port()]

    def write(top="", door="", other="hall", port=ports[0]):
        cameras = (("door", door), (other, ""))
        tables = (f'[[camera]]\nname = "{n}"\nurl = "{clip}"\nloop = true\n{k}' for n, k in cameras)
        path.write_text("\n".join(['data = "data"', f"web.port = {port}", top, *tables]))

    def change(answer="took up", **parts):
        before = log.read_text().count(answer)
        write(**parts)
        until(lambda: log.read_text().count(answer) > before)

    def get(route, port=ports[0]):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.get(f"http://127.0.0.1:{port}/api/{route}", headers=headers)

    def cameras(port=ports[0]):
        return {camera["name"]: camera["up"] for camera in get("status", port).json()["cameras"]}

    def is_masked():
        still = cv2.imdecode(np.frombuffer(get("still?camera=door").content, np.uint8), 0)
        return still[10:110, 170:310].max() < 10

    write()
    options = {"stdout": subprocess.PIPE, "text": True}
    with log.open("w") as errors, running(*PASSERBY, "run", path, stderr=errors, **options) as run:
        assert "to sign in: passerby tokens link" in run.stdout.readline()
        command = [*PASSERBY, "tokens", "add", "test", "--site", path]
        token = subprocess.check_output(command, text=True).split()[0]
        until(
            lambda: (
                cameras() == {"door": True, "hall": True} and get("still?camera=door").is_success
            ),
            120,
        )
        first = workers_of(run.pid)
        assert not is_masked()
        change(door="lines = {gate = [[0, 0.5], [1, 0.5]]}")
        change("no such key", door="mask = 1")
        change("absent.onnx", door='detector = "absent.onnx"')
        change("absent.npz", top='hub.model = "absent.npz"')
        until(lambda: log.read_text().count("events are published") == 2)
        change(port=ports[1])
        assert workers_of(run.pid) == first
        change(door=MASK)
        until(lambda: get("still?camera=door").is_success and is_masked())
        assert workers_of(run.pid)["hall"] == first["hall"]
        change(door=MASK, other="yard")
        until(lambda: cameras() == {"door": True, "yard": True})
    assert run.returncode == 0 and "token=" not in run.stdout.read()
    assert "Traceback" not in log.read_text()


def test_a_suspended_worker_is_replaced_and_harms_no_other(live_hub, tmp_path, monkeypatch, caplog):
    clip = encode_ramp(tmp_path / "a.mp4", "libx264", {}, frames=25)
    cameras = [{"name": name, "url": str(clip), "loop": True} for name in ("door", "hall")]
    cameras += [{"name": "ended", "url": str(clip)}, {"name": "absent", "url": "absent.mp4"}]

    def health():
        return {camera.name: camera for camera in live_hub.server.cameras()}

    monkeypatch.setattr(supervisor, "SUSPENDED_SECONDS", 1)
    with closing(Supervisor(check_site({"data": live_hub.data, "camera": cameras}))):
        until(lambda: len(health()) == 4 and health()["ended"].finished, 120)
        before = workers_of(os.getpid())
        os.kill(before["door"], signal.SIGSTOP)
        until(lambda: workers_of(os.getpid()).get("door") not in (None, before["door"]))
        until(lambda: health()["door"].up)
        assert workers_of(os.getpid())["hall"] == before["hall"]
        assert "no such file" in health()["absent"].cause and health()["absent"].since
    assert "door: its worker hangs or was suspended" in caplog.text


def test_a_worker_whose_frame_loop_hangs_gives_no_sign_of_life(monkeypatch):
    monkeypatch.setattr(supervisor, "HEARTBEAT_SECONDS", 0.01)
    (ours, theirs), stop = multiprocessing.Pipe(), threading.Event()
    watchdog = Watchdog(theirs, stop)
    watchdog.expect(60)
    assert ours.poll(10)
    watchdog.expect(0)
    until(lambda: not ours.poll(0.3) or ours.recv_bytes())
    ours.close()
    assert stop.wait(10)
