"""The commands as users run them: separate processes, on real streams."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from bench.processes import PASSERBY, children, free_port, running, until, workers_of
from bench.rtsp import encode_ramp
from passerby import subscribe
from passerby.cli import app
from passerby.live.doctor import cameras
from passerby.live.doctor.machine import check_files
from passerby.live.edge import choose_cameras
from passerby.replay.worker_pool import process_pool
from passerby_shared import process
from passerby_shared.config.settings import CameraSettings, Site
from passerby_shared.errors import PasserbyError

PASSWORD = "s3cr@t#word"


@pytest.fixture(scope="module")
def clips(demo_footage, demo_truth, tmp_path_factory, start_rtsp):
    """Two seconds each of one person alone, in two cameras."""
    folder, visits = tmp_path_factory.mktemp("clips"), demo_truth
    first = visits[0]
    for name, offset in ("door", 1.2), ("hall", 1.6):
        cut = [
            "-ss",
            str(first.entry + offset),
            "-t",
            "2.5",
            "-i",
            demo_footage / f"{first.camera}.mp4",
        ]
        subprocess.run(
            ["ffmpeg", "-v", "error", *cut, "-g", "6", folder / f"{name}.mp4"], check=True
        )
    return folder


def test_hub_edge_and_watch_need_no_set_up(clips, tmp_path):
    (tmp_path / "port.toml").write_text("web.port = 0")  # the usual port may be taken
    options = {"env": os.environ | {"PASSERBY_HOME": str(tmp_path / "home")}, "text": True}
    with ExitStack() as stack:
        hub = stack.enter_context(running(*PASSERBY, "hub", tmp_path / "port.toml", **options))
        command = (*PASSERBY, "watch", "--after", "0")
        watch = stack.enter_context(running(*command, stdout=subprocess.PIPE, **options))
        for name in ("door", "hall"):
            assert (
                subprocess.run([*PASSERBY, "edge", clips / f"{name}.mp4"], **options).returncode
                == 0
            )
        assert "person 1 went from door to hall" in watch.stdout.readline()
    assert (hub.returncode, watch.returncode) == (0, 0)


def test_run_outlives_its_workers_and_cameras_and_tells_no_password(start_rtsp, clips, tmp_path):
    log, data = tmp_path / "log", tmp_path / "data"
    with start_rtsp(login=("admin", PASSWORD)) as server, log.open("w") as output:
        url = server.publish("door", clips / "door.mp4")
        (tmp_path / "site.toml").write_text(f"""
            data = "data"
            web.port = 0
            [[camera]]
            name = "door"
            url = "{url.replace("//", f"//admin:{PASSWORD}@")}"
            [[camera]]
            name = "dead"
            url = "http://127.0.0.1:{free_port()}/flv?password={PASSWORD}"
            """)

        def ups():
            return log.read_text().count("door: up")

        with running(*PASSERBY, "run", tmp_path / "site.toml", stdout=output, stderr=output) as run:
            assert next(subscribe(data=data, after=0, timeout=90)).camera == "door"
            until(lambda: "dead: down: it refused the connection" in log.read_text())
            workers = list(workers_of(run.pid).values())
            shown = [Path(f"/proc/{pid}/cmdline").read_text() for pid in workers]
            assert len(workers) == 2
            os.kill(workers[0], signal.SIGKILL)
            os.kill(workers[1], signal.SIGTERM)
            until(lambda: ups() == 2)
            server.kill()
            until(lambda: "door: down" in log.read_text())
            server.revive()
            until(lambda: ups() == 3)
            workers = workers_of(run.pid).values()
    assert run.returncode == 0
    assert not any(Path(f"/proc/{pid}").exists() for pid in workers)
    files = [path for path in data.rglob("*") if path.is_file()]
    assert not any(path.stat().st_mode & 0o077 for path in data.rglob("*"))
    for text in (*shown, *(path.read_text("latin-1") for path in (log, *files))):
        assert "s3cr" not in text
    assert "Traceback" not in log.read_text() and "token=" not in log.read_text()


def test_ctrl_c_while_the_workers_start_ends_quietly(tmp_path):
    (tmp_path / "site.toml").write_text('data = "data"\ncamera = [{name = "a", url = "a.mp4"}]')
    options = {"stderr": subprocess.PIPE, "process_group": 0}
    with running(*PASSERBY, "edge", tmp_path / "site.toml", **options) as edge:
        until(lambda: len(children(edge.pid)) == 2)  # the fork server is loading
        os.killpg(edge.pid, signal.SIGINT)
        assert b"Traceback" not in edge.stderr.read() and edge.wait() == 0


def test_workers_do_not_outlive_a_killed_supervisor(tmp_path):
    cameras = (f'{{name = "{name}", url = "rtsp://127.0.0.1:{free_port()}"}}' for name in "ab")
    (tmp_path / "site.toml").write_text(f'data = "data"\ncamera = [{", ".join(cameras)}]')
    with running(*PASSERBY, "edge", tmp_path / "site.toml", stderr=subprocess.PIPE) as edge:
        assert b"down" in edge.stderr.readline()
        edge.kill()
        assert b"Traceback" not in edge.stderr.read()  # ends when the last worker has gone


def test_the_doctor_names_each_fault_and_what_to_do(start_rtsp, live_hub, tmp_path):
    key = live_hub.enrol("box", "good", "locked").hub.key
    with start_rtsp(login=("admin", PASSWORD)) as server:
        url = server.publish("a", encode_ramp(tmp_path / "a.mp4", "libx264", {"g": "5"}))
        (site := tmp_path / "site.toml").write_text(f"""
            data = "box"
            keep.spool_megabytes = 1
            hub = {{address = "{live_hub.address}", key = "{key}"}}
            camera = [
                {{name = "good", url = "{url}", username = "admin", password = "{PASSWORD}"}},
                {{name = "locked", url = "{url}", username = "admin", password = "s3cr"}},
            ]""")
        site.chmod(0o644)
        result = CliRunner().invoke(app, ["doctor", str(site), "--seconds", "1"])
    assert result.exit_code == 1 and "s3cr" not in result.output
    for line in (
        "warn  settings: every user can read the passwords in it: run `chmod 600",
        "ok    hub: answers in",
        "ok    clock",
        "good: 320x240 at",
        "FAIL  locked: it refused the login: check the username and password",
        "capacity: 1 cameras need",
    ):
        assert line in result.output


@pytest.mark.parametrize(
    ("settings", "code", "line"),
    [
        ("web.port = 0", 0, "ok    hub: not running; its model loads"),
        ("web.port = {port}", 1, "change web.port"),
        ('hub.model = "absent.npz"', 1, "absent.npz"),
        ('hub.address = "127.0.0.1:{port}"', 1, "needs a key"),
    ],
)
def test_the_doctor_checks_a_stopped_hub_and_leaves_nothing(
    live_hub, tmp_path, settings, code, line
):
    (site := tmp_path / "site.toml").write_text(
        'data = "new"\n' + settings.format(port=live_hub.port)
    )
    result = CliRunner().invoke(app, ["doctor", str(site)])
    assert (result.exit_code, line in result.output) == (code, True)
    assert not (tmp_path / "new").exists()


def test_the_doctor_counts_libraries_once_for_cameras_with_their_own_detector(demo_footage):
    detector = files("passerby_edge") / "weights/person-detector.onnx"
    camera = CameraSettings(name="hall", url=str(demo_footage / "hall.mp4"), detector=detector)
    with process_pool(1) as pool:
        measured = pool.submit(cameras._measure, camera, 0.3).result()
    assert measured.memory < measured.shared_memory / 2


def test_watch_prints_every_event_as_json(live_hub, speaker):
    door = speaker(live_hub.site, "door")
    door.deliver(door.track(person=1))
    command = [*PASSERBY, "watch", "--json", "--after=1", "--timeout=0", "--data", live_hub.data]
    assert json.loads(subprocess.check_output(command))["type"] == "left"


@pytest.mark.parametrize(
    ("url", "name", "complaint"),
    [
        (f"rtsp://a:{PASSWORD}@cam", None, "add --name"),
        (f"rtps://a:{PASSWORD}@cam", "door", "start it with"),
        ("absent.mp4", None, "no such file"),
        (None, "door", "no camera named 'door'"),
    ],
)
def test_edge_names_a_mistake(url, name, complaint):
    with pytest.raises(PasserbyError, match=complaint) as caught:
        choose_cameras(Site(), url, name, {})
    assert "s3cr" not in str(caught.value)


@pytest.mark.parametrize(
    "words",
    [
        "hub",
        "run s.toml",
        "edge a.mp4",
        "doctor",
        "keys list",
        "watch",
        "init --address 127.0.0.1:1",
    ],
)
def test_live_commands_refuse_on_windows(words, monkeypatch):
    monkeypatch.setattr(process, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    assert "needs Linux or macOS" in str(CliRunner().invoke(app, words).exception)


@pytest.mark.parametrize("table", ["events", "hub", "marks", "tracks", "cursors", "erasures"])
def test_a_zeroed_page_is_named_by_the_doctor_and_breaks_no_hub(live_hub, speaker, table):
    door = speaker(live_hub.site, "door")
    door.deliver(door.track(person=1))
    live_hub.stop()
    [(page,)] = live_hub.rows("SELECT rootpage FROM sqlite_master WHERE name = ?", table)
    with (live_hub.data / "hub.db").open("r+b") as file:
        file.seek((page - 1) * 8192)
        file.write(bytes(8192))
    [fault] = [f for f in check_files(live_hub.site, None) if f.verdict == "FAIL"]
    assert "is damaged" in fault.text
    with pytest.raises(PasserbyError, match="is damaged"):
        live_hub.start()
        door.client.close()
        door.deliver(door.track(person=2))
