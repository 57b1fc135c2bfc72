import csv
import os
import re
import signal
import subprocess
import sys

import httpx
import pytest

from passerby.demo.scenery import WIDTH
from passerby.demo.site import FPS

PASSERBY = [sys.executable, "-m", "passerby"]


def run(*words, folder, home=None):
    """With none of our environment, as a new user would."""
    env = {"PATH": os.environ["PATH"], "HOME": str(home or folder)}
    return subprocess.run([*PASSERBY, *words], cwd=folder, env=env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def demo(tmp_path_factory, home):
    """A run in a folder that already has something under the usual name."""
    folder = tmp_path_factory.mktemp("work")
    (folder / "passerby-demo").mkdir()
    done = run("demo", folder=folder, home=home)
    assert (done.returncode, done.stderr) == (0, "")
    return folder / "passerby-demo-2", done.stdout


def test_it_says_that_the_footage_is_drawn_and_where_the_report_is(demo):
    out, said = demo
    assert "drawn, not filmed" in said
    assert (out.parent / re.findall(r"Report: (.+)", said)[0]).samefile(out / "report.html")
    assert not list((out.parent / "passerby-demo").iterdir())


def test_it_prints_all_eight_matches_with_the_time_between_the_cameras(demo):
    transits = re.findall(r"(?m)^0:00:\d\d +\d+ +\w+ +\w+ +([\d.]+) s +[\d.]+$", demo[1])
    assert list(map(float, transits)) == pytest.approx([3] * 8, abs=0.8)


def test_every_journey_is_the_one_that_was_drawn(demo, demo_truth):
    found, drawn = {}, {}
    with (demo[0] / "journeys.csv").open(encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            found.setdefault(row["person"], []).append((row["camera"], float(row["offset"])))
    for visit in demo_truth:
        entry = pytest.approx(visit.entry, abs=1)
        drawn.setdefault(visit.person, []).append((visit.camera, entry))
    assert list(found.values()) == list(drawn.values())


def test_its_line_and_zone_count_the_people_who_were_drawn(demo, demo_truth):
    crossings, stays = (
        list(csv.DictReader((demo[0] / name).read_text().splitlines()))
        for name in ("crossings.csv", "stays.csv")
    )
    drawn = []
    for visit in (visit for visit in demo_truth if visit.camera == "entrance"):
        past = {frame: box[0] + box[2] > WIDTH for frame, box in visit.boxes.items()}
        frame = next(frame for frame in past if past[frame] != past[min(past)])
        drawn.append(("in" if past[frame] else "out", pytest.approx((frame - 1) / FPS, abs=0.3)))
    drawn.sort(key=lambda crossing: crossing[1].expected)
    assert [(row["direction"], float(row["time"])) for row in crossings] == drawn
    assert list(crossings[0]) == ["time", "person", "camera", "line", "direction"]
    assert list(stays[0]) == ["person", "camera", "zone", "entry", "exit"]
    assert len({row["person"] for row in stays}) == len(stays) == 5
    report = re.sub(r"(<[^>]*>|\s)+", " ", (demo[0] / "report.html").read_text())
    assert "gate entrance 3 1 3 1" in report and "counter hall 5 5" in report


def test_it_leaves_no_telemetry_in_an_empty_home_folder(demo, home):
    assert not (home / ".cache/Microsoft").exists()
    assert not [path for path in home.rglob("*") if path.is_file() and "numba" not in path.parts]


@pytest.mark.parametrize("words", [(), ("--serve",)])
def test_earlier_results_are_refused_in_one_line(demo, words):
    done = run("demo", "--out", demo[0], *words, folder=demo[0].parent)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "another folder" in done.stderr


def test_served_it_matches_live_behind_a_page_and_keeps_nothing(tmp_path):
    env = os.environ | {"TMPDIR": str(tmp_path)}
    command = [*PASSERBY, "demo", "--serve"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as served:
        try:
            line = next(line for line in served.stdout if "http://" in line)
            page = re.findall(r"http://127\.0\.0\.1:\d+", line)[0]
            assert any("went from" in line for line in served.stdout)
            assert httpx.get(f"{page}/health", trust_env=False).status_code == 200
            assert list(tmp_path.glob("passerby-demo-*/hub.db"))
        finally:
            served.send_signal(signal.SIGINT)
            served.communicate()
    assert served.returncode == 0
    assert not list(tmp_path.glob("passerby-demo-*"))
