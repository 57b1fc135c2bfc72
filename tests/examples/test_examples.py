import json
import re
import runpy
import subprocess
import sys
import threading
from contextlib import ExitStack
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import av
import cv2
import pytest
from paho.mqtt import publish

import passerby
from passerby import fold
from passerby_shared.protocol.events import EVENT
from tests.fixtures.scenes import TALL, WIDE, picture
from tests.hub.outputs.test_mqtt import Broker, needs_mosquitto
from tests.hub.reid.test_metrics import crowd
from tests.hub.web.staging import eventually

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_the_capture_loop_prints_matches(run, demo_footage):
    out = run("webcam.py", *sorted(demo_footage.glob("*.mp4"))[:2])
    assert re.search(r"person \d+: .* -> ", out)
    assert re.search(r"about [1-9]\d* people", out)


def test_your_own_detector_links_people_and_draws_them(run, tmp_path):
    pytest.importorskip("supervision")
    for camera, arrival in ("door", 5), ("hall", 50):
        writer = cv2.VideoWriter(
            tmp_path / f"{camera}.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 10, (320, 240)
        )
        for step in range(-arrival, 80 - arrival):
            people = {1: (10 + 4 * step, 60), 125: (130 + 4 * step, 60)} if 0 <= step < 30 else {}
            writer.write(picture(people))
        writer.release()
    out = run("own_detector.py", tmp_path, tmp_path / "door.mp4", tmp_path / "hall.mp4")
    assert out.startswith("2 people")
    with av.open(tmp_path / "hall.persons.mp4") as drawn:
        assert drawn.streams.video[0].frames == 80


def test_your_own_features_are_ranked_better_than_by_chance(run, stills_folder):
    rates = re.findall(r"([\d.]+)%", run("own_features.py", stills_folder))
    assert len(rates) == 3
    assert min(map(float, rates)) > 2 * 100 / 24


def test_each_step_improves_your_own_features_on_viper(run, data):
    plain, learned, adapted = re.findall(
        r"([\d.]+)%", run("own_features.py", data / "stills/viper")
    )
    assert float(plain) < float(learned) < float(adapted)


def run_page(name, **names):
    page = (EXAMPLES.parent / "docs" / name).read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    return names


def test_the_manuals_tracker_example_runs():
    frame, box = picture({1: (90, 60)}), [[90, 60, 90 + WIDE, 60 + TALL]]
    given = {"frame": frame, "time": 0, "xyxy": box, "scores": [0.9], "ids": [7]}
    names = run_page("library.md", passerby=passerby, crops=[frame], start=0, end=1, **given)
    assert {names["track"], *names["people"].track} <= names["result"].person_of.keys()


def test_the_manuals_metric_learning_example_runs():
    (known, labels), (rows, _) = crowd(160), crowd(seed=1)
    tested = {"probes": rows[::2], "gallery": rows[1::2]}
    ids = dict.fromkeys(["probe_ids", "gallery_ids"], range(80))
    names = run_page("papers.md", X=known, persons=labels.persons, **tested, **ids)
    assert names["rank1"] > 0.5
    assert names["weights"].sum() == pytest.approx(1)


@needs_mosquitto
def test_the_frigate_bridge_links_ended_events_and_outlives_bad_ones(tmp_path):
    def announce(id, camera, start, person=None, type="end", label="person"):
        if person:
            (tmp_path / "api/events" / id).mkdir(parents=True)
            cv2.imwrite(tmp_path / "api/events" / id / "snapshot.jpg", picture({person: (90, 60)}))
        after = {"id": id, "camera": camera, "label": label, "has_snapshot": True}
        after |= {"start_time": 1.7e9 + start, "end_time": 1.7e9 + start + 4}
        after["snapshot"] = {"box": [90, 60, 90 + WIDE, 60 + TALL]}
        send(json.dumps({"type": type, "before": after, "after": after}))

    with ExitStack() as stack:
        broker = Broker(tmp_path, stack)
        broker.start()
        send = partial(
            publish.single, "frigate/events", qos=1, hostname="127.0.0.1", port=broker.port
        )
        files = partial(SimpleHTTPRequestHandler, directory=tmp_path)
        frigate = stack.enter_context(HTTPServer(("127.0.0.1", 0), files))
        threading.Thread(target=frigate.serve_forever).start()
        stack.callback(frigate.shutdown)
        heard = broker.listen(topic="passerby/#")
        addresses = f"127.0.0.1:{broker.port}", f"http://127.0.0.1:{frigate.server_port}"
        command = [sys.executable, EXAMPLES / "frigate_bridge.py", *addresses]
        bridge = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        stack.callback(bridge.terminate)
        assert b"listening" in bridge.stdout.readline()
        send("not JSON")
        announce("no-snapshot", "door", 0)
        announce("a-car", "door", 0, 1, label="car")
        announce("in-progress", "door", 0, 1, type="update")
        for passage in ("a", "door", 0, 1), ("b", "door", 1, 125), ("c", "hall", 9, 125):
            announce(*passage)
        eventually(lambda: any('"match"' in payload for _, payload, _ in heard))
    tracks = [json.loads(payload) for topic, payload, _ in heard if topic.endswith("tracks")]
    person_of = fold(
        EVENT.validate_json(text) for topic, text, _ in heard if topic.endswith("events")
    )
    persons = {each["id"]: person_of[each["track"]] for each in tracks}
    assert persons.keys() == {"a", "b", "c"}
    assert persons["a"] != persons["b"] == persons["c"]
