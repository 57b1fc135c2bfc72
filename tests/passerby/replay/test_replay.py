import csv
import json
import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import av
import numpy as np
import pytest

import passerby
from bench.processes import until
from passerby import PasserbyError
from passerby.browsing.viewing import open_replay
from passerby.replay import parts
from passerby.replay.annotating import colour
from passerby.replay.folder import check_folder
from passerby.replay.outputs import refresh
from passerby.replay.progress import Progress
from passerby_shared.protocol.events import EVENT
from tests.fixtures.videos import H264, answers

CAMERAS = ("entrance", "hall", "yard")


def journeys(replay):
    return sorted([visit.camera for visit in visits] for visits in replay.journeys.values())


def command(*arguments):
    """With no other program to call, as in a slim container."""
    words = [sys.executable, "-m", "passerby", "replay", *arguments]
    return subprocess.run(words, capture_output=True, text=True, env=os.environ | {"PATH": ""})


class Listener(Progress):
    """Calls `act` when `seconds` of footage have been watched."""

    def __init__(self, seconds=np.inf, act=None):
        self.left, self.act, self.resumed = seconds, act, None

    def begin(self, stage, seconds, done=0.0):
        self.resumed = done if self.resumed is None else self.resumed

    def advance(self, seconds):
        self.left -= seconds
        if self.left <= 0:
            self.left = np.inf
            self.act()


def interrupt():
    raise KeyboardInterrupt


def test_each_drawn_person_gets_one_id_and_their_journey(clean, demo_truth):
    truth = {}
    for visit in demo_truth:
        truth.setdefault(visit.person, []).append(visit.camera)
    assert journeys(clean) == sorted(truth.values())
    assert len(clean.matches) >= 8


def test_tracks_have_a_box_on_every_frame_where_the_person_is(clean, demo_truth, tracks, agreement):
    names = list(dict.fromkeys(visit.person for visit in demo_truth))
    for camera in CAMERAS:
        truth = [
            (frame, names.index(visit.person), left, top, right - left, bottom - top)
            for visit in demo_truth
            if visit.camera == camera
            for frame, (left, top, right, bottom) in visit.boxes.items()
        ]
        found = tracks(clean, camera)
        assert agreement(found, np.array(truth)) > 0.8
        assert len(np.unique(found[:, :2], axis=0)) == len(found)
        assert (np.diff(found[:, 0]) >= 0).all()


def test_folding_the_events_gives_the_ids_in_the_tracks(clean, tracks):
    events = list(map(EVENT.validate_json, (clean.out / "matches.jsonl").read_text().splitlines()))
    assert events == list(clean.events)
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    persons = passerby.fold(events)
    for camera in CAMERAS:
        folded = {persons[event.track] for event in events if event.camera == camera}
        assert set(tracks(clean, camera)[:, 1]) == folded


def test_the_command_on_two_cores_gives_the_same_bytes_and_a_summary(clean, demo_footage, tmp_path):
    done = command(demo_footage, "--out", tmp_path / "out", "--workers", "2")
    assert (done.returncode, done.stderr) == (0, "")
    assert answers(tmp_path / "out") == answers(clean.out)
    assert "hall      0:00:00  0:00:28" in done.stdout
    assert "5 seen in several cameras" in done.stdout
    assert str(tmp_path / "out/report.html") in done.stdout


def test_only_the_results_are_kept_and_only_for_their_owner(clean):
    kept = {path.name for path in clean.out.iterdir()} - {"hub.db-wal", "hub.db-shm"}
    assert kept == {
        "tracks",
        "boxes",
        "matches.jsonl",
        "journeys.csv",
        "report.html",
        "replay.json",
        "hub.db",
    }
    assert not any(
        stat.S_IMODE(p.stat().st_mode) & 0o077 for p in [clean.out, *clean.out.rglob("*")]
    )
    with closing(sqlite3.connect(clean.out / "hub.db")) as db:
        assert db.execute("SELECT count(*) FROM events").fetchone() == (len(clean.events),)


def test_undated_journeys_are_in_seconds_from_the_start(clean, demo_truth):
    rows = list(csv.DictReader((clean.out / "journeys.csv").read_text().splitlines()))
    rows.sort(key=lambda row: float(row["entry"]))
    for camera in CAMERAS:
        found = [
            float(row[end]) for row in rows if row["camera"] == camera for end in ("entry", "exit")
        ]
        truth = [time for v in demo_truth if v.camera == camera for time in (v.entry, v.exit)]
        assert found == pytest.approx(truth, abs=1)
    assert all(row["entry"] == row["offset"] for row in rows)
    assert sum(row["probability"] != "" for row in rows) == 8


@pytest.fixture(scope="module")
def exports(demo_footage, ffmpeg, tmp_path_factory):
    """The demo as a recorder's files: cut mid-walk, with an overlap, a gap and a late start."""
    folder = tmp_path_factory.mktemp("exports")
    cuts = {"entrance": [(0, 4), (4, 28)], "hall": [(6, 14), (11, 28)], "yard": [(0, 8), (9, 28)]}
    for camera, spans in cuts.items():
        for start, end in spans:
            name = folder / f"{camera}_202401310900{start:02}.mp4"
            ffmpeg(demo_footage / f"{camera}.mp4", f"-ss {start} -to {end} -preset ultrafast", name)
    return folder


def test_a_recorders_files_give_the_journeys_of_the_whole(
    exports, clean, tracks, agreement, tmp_path
):
    replay = passerby.replay(exports, tmp_path / "out", timezone="Europe/Berlin", workers=1)
    assert journeys(replay) == journeys(clean)
    assert replay.events[0].time.astimezone(UTC).replace(microsecond=0, second=0) == datetime(
        2024, 1, 31, 8, tzinfo=UTC
    )
    assert replay.seconds == pytest.approx(28 + 22 + 27)
    hall = np.add(tracks(replay, "hall"), (72, 0, 0, 0, 0, 0))  # it began six seconds late
    assert agreement(hall, tracks(clean, "hall")) > 0.85
    rows = list(csv.DictReader((replay.out / "journeys.csv").read_text().splitlines()))
    for row in rows:
        entry, began = datetime.fromisoformat(row["entry"]), int(Path(row["file"]).stem[-2:])
        assert (entry.hour, entry.utcoffset().seconds) == (9, 3600)
        assert entry.second + entry.microsecond / 1e6 == pytest.approx(
            began + float(row["offset"]), abs=0.01
        )
    assert len({row["file"] for row in rows}) == 6


def test_a_camera_cut_into_parts_keeps_its_journeys(
    exports, clean, tracks, agreement, tmp_path, monkeypatch
):
    monkeypatch.setattr(parts, "SECONDS_BEFORE_SEAM", 5)
    replay = passerby.replay(exports, tmp_path / "out", workers=1)
    assert journeys(replay) == journeys(clean)
    with closing(sqlite3.connect(replay.out / "hub.db")) as db:
        assert db.execute("SELECT count(*) FROM cursors").fetchone() == (5,)
    for camera, frames in (("entrance", 0), ("hall", 72)):
        found, whole = tracks(replay, camera)[:, 0] + frames, tracks(clean, camera)[:, 0]
        assert len(np.setxor1d(found, whole)) < 20


def test_a_file_that_cannot_be_read_among_exports_is_named_and_fails_the_command(
    short, ffmpeg, tmp_path
):
    ffmpeg(short, "-t 3 -preset ultrafast", tmp_path / "in/ch1_20240131080000.mp4")
    (tmp_path / "in/ch1_20240131090000.mp4").touch()
    done = command(tmp_path / "in", "--out", tmp_path / "out")
    assert done.returncode == 3
    assert done.stderr.endswith("ch1_20240131090000.mp4: it is empty\n")
    assert (tmp_path / "out/tracks/ch1.txt").read_text()


def test_a_missing_file_gets_one_line_and_no_output_folder(demo_footage, tmp_path):
    done = command(demo_footage, tmp_path / "gone.mp4", "--out", tmp_path / "out")
    assert done.returncode == 1
    assert done.stderr == f"passerby: cannot read {tmp_path}/gone.mp4: no such file or folder\n"
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"hardware": "abacus"}, "cannot decode on 'abacus'"),
        ({"providers": ["abacus"]}, "no provider"),
        ({"model": "absent.npz"}, "no model file"),
        ({"detector": "absent.onnx"}, "not a file"),
        ({"least_probability": 90}, "below 1"),
        ({"starts": {"cam": datetime.min}}, "the year 1"),
        ({"fps": 0}, "--fps"),
        ({"workers": 0}, "at least 1"),
    ],
)
def test_a_bad_setting_is_refused_and_leaves_nothing(settings, cause, short, tmp_path):
    with pytest.raises(PasserbyError, match=cause):
        passerby.replay(short, tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


def test_a_camera_with_no_picture_to_decode_is_an_error(short, ffmpeg, tmp_path):
    path = ffmpeg(short, "-t 1 -preset ultrafast -movflags +faststart", tmp_path / "cam.mp4")
    head, mark, pictures = path.read_bytes().partition(b"mdat")
    path.write_bytes(head + mark + bytes(len(pictures)))
    with pytest.raises(PasserbyError, match=r"cam\.mp4: no picture in it can be decoded"):
        passerby.replay(path, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_url_is_refused_without_its_password(tmp_path):
    with pytest.raises(PasserbyError, match="passerby run") as caught:
        passerby.replay("rtsp://admin:secret@127.0.0.1/stream", tmp_path / "out")
    assert "secret" not in str(caught.value)


def test_earlier_results_are_kept_until_new_ones_replace_them_whole(clean, short, tmp_path):
    out = shutil.copytree(clean.out, tmp_path / "out")
    (out / "mine.txt").write_text("kept")
    with pytest.raises(PasserbyError, match="--overwrite"):
        passerby.replay(short, out)
    with pytest.raises(KeyboardInterrupt):
        passerby.replay(short, out, overwrite=True, progress=Listener(1, interrupt))
    assert answers(out) == answers(clean.out)
    passerby.replay(short, out, overwrite=True)
    assert [path.name for path in (out / "tracks").iterdir()] == ["cam.txt"]
    assert (out / "mine.txt").read_text() == "kept"


def test_files_that_no_replay_wrote_are_never_replaced(short, tmp_path):
    (tmp_path / "hub.db").write_text("a live hub's")
    with pytest.raises(PasserbyError, match="no replay wrote it"):
        passerby.replay(short, tmp_path, overwrite=True)


def test_forgetting_and_correcting_reach_every_file(clean, tracks, tmp_path):
    copy = replace(clean, out=shutil.copytree(clean.out, tmp_path / "out"))
    (gone, _), (parted, visits), *_ = clean.journeys.items()
    with open_replay(copy.out) as host:
        host.call(lambda hub, now: hub.separate(visits[-1].tracks, now))
        host.forget(gone)
        assert refresh(copy.out) == []
        with pytest.raises(PasserbyError, match="stop that first"):
            check_folder(copy.out, overwrite=True)
    events = list(map(EVENT.validate_json, (copy.out / "matches.jsonl").read_text().splitlines()))
    moved = passerby.fold(events)[visits[-1].tracks[0]]
    for camera in CAMERAS:
        before, after = tracks(clean, camera), tracks(copy, camera)
        if camera == visits[-1].camera:
            before[before[:, 1] == parted, 1] = moved
        assert sorted(after.tolist()) == sorted(before[before[:, 1] != gone].tolist())
    assert f"Person {gone}<" in clean.report.read_text()
    assert f"Person {gone}<" not in copy.report.read_text()
    assert f"\n{gone}," not in (copy.out / "journeys.csv").read_text()


def test_two_replays_cannot_share_a_folder(short, tmp_path):
    def second():
        with pytest.raises(PasserbyError, match="another replay"):
            passerby.replay(short, tmp_path / "out")

    assert passerby.replay(short, tmp_path / "out", progress=Listener(1, second)).visits


def test_an_interrupted_run_resumes_with_what_has_not_changed(clean, demo_footage, tmp_path):
    footage, out = shutil.copytree(demo_footage, tmp_path / "in"), tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        passerby.replay(footage, out, workers=1, progress=Listener(60, interrupt))
    assert [path.name for path in out.iterdir()] == [".unfinished"]
    os.utime(footage / "entrance.mp4")
    passerby.replay(footage, out, workers=1, progress=(listener := Listener()))
    assert listener.resumed == pytest.approx(28)
    assert answers(out) | {"journeys.csv": ""} == answers(clean.out) | {"journeys.csv": ""}


@pytest.mark.skipif(sys.platform != "linux", reason="finds the worker through /proc")
def test_a_killed_worker_stops_the_run_with_advice(demo_footage, tmp_path):
    def children():
        pids = " ".join(path.read_text() for path in Path("/proc/self/task").glob("*/children"))
        return {p for p in pids.split() if "popen_loky" in Path(f"/proc/{p}/cmdline").read_text()}

    def kill():
        [worker] = until(lambda: children() - others)
        os.kill(int(worker), signal.SIGKILL)

    others = children()
    with pytest.raises(PasserbyError, match="again to resume"):
        passerby.replay(demo_footage, tmp_path / "out", workers=2, progress=Listener(1, kill))
    assert children() == others


@pytest.mark.skipif(sys.platform != "linux", reason="forks only there")
@pytest.mark.parametrize("victim", ["command", "worker"])
def test_a_lone_thread_forks_its_worker_and_neither_outlives_the_other(victim):
    script = """
import os, time
from passerby.replay.console import Console
from passerby.replay.worker_pool import run_tasks

def task(advance):
    os.write(1, b"%d\\n" % os.getpid())
    while True:
        advance(time.sleep(0.05) or 0)

with Console() as console:
    console.begin("Watching", 1)
    run_tasks([task, task], 2, console.advance)
"""
    screen, terminal = os.openpty()  # so that a progress bar is drawn
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    options = {"stdout": subprocess.PIPE, "stderr": terminal, "env": os.environ | threads}
    with subprocess.Popen([sys.executable, "-c", script], **options) as main, os.fdopen(screen):
        os.close(terminal)
        [worker] = {int(main.stdout.readline()) for _ in range(2)} - {main.pid}
        commands = {Path(f"/proc/{pid}/cmdline").read_text() for pid in (main.pid, worker)}
        os.kill(worker if victim == "worker" else main.pid, signal.SIGKILL)
        main.communicate(timeout=30)  # its output ends once both have closed it
    assert len(commands) == 1
    assert main.returncode == (1 if victim == "worker" else -signal.SIGKILL)


def test_a_sites_masks_and_routes_apply(demo_footage, tracks, tmp_path):
    site = tmp_path / "site.toml"
    site.write_text(
        '[[camera]]\nname = "hall"\nurl = "rtsp://127.0.0.1/hall"\n'
        "masks = [[[0, 0], [1, 0], [1, 1], [0, 1]]]\n"
        '[[camera]]\nname = "yard"\nurl = "rtsp://127.0.0.1/yard"\n'
        '[[camera]]\nname = "entrance"\nurl = "rtsp://127.0.0.1/entrance"\n'
        '[[matching.routes]]\nbetween = ["entrance", "yard"]\nnever = true\n'
    )
    replay = passerby.replay(demo_footage, tmp_path / "out", site=site, workers=1)
    assert len(tracks(replay, "hall")) == 0 < len(tracks(replay, "yard"))
    assert replay.matches == []
    shutil.copy(demo_footage / "hall.mp4", tmp_path / "ch2.mp4")
    with pytest.raises(PasserbyError, match="none is missed"):
        passerby.replay(tmp_path / "ch2.mp4", tmp_path / "other", site=site)


def test_the_video_draws_a_person_in_one_colour_in_every_camera(short, ffmpeg, tracks, tmp_path):
    ffmpeg(short, f"-t 6 {H264}", tmp_path / "a.mp4")
    ffmpeg(short, f"-t 6 {H264}", tmp_path / "b:%d.mp4")
    replay = passerby.replay(
        tmp_path, tmp_path / "out", video=True, offsets={"b:%d": 12}, workers=1
    )
    assert replay.travellers
    for camera in ("a", "b:%d"):
        with av.open(f"file:{replay.out}/video/{camera}.mp4") as video:
            images = [frame.to_ndarray(format="bgr24") for frame in video.decode()]
        assert len(images) == 144
        rows = tracks(replay, camera).astype(int)
        for frame, person, left, top, _, _ in rows[np.isin(rows[:, 0], (48, 108))]:
            drawn = images[frame - 1][top - 8, left + 1].tolist()
            assert drawn == pytest.approx(colour(person), abs=60)
    assert np.abs(np.subtract(colour(1), colour(2))).max() > 120
    manifest = json.loads((replay.out / "replay.json").read_text())
    assert list(manifest["cameras"]) == ["a", "b:%d"]
    again = passerby.replay(tmp_path, tmp_path / "out", overwrite=True, workers=1)
    assert list(again.timeline.cameras) == ["a", "b:%d"]
    assert not (replay.out / "video").exists()
