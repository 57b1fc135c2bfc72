import csv
import hashlib
import io
import json
import re
import shutil
import zipfile
from base64 import b64decode
from datetime import datetime

import av
import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import passerby
from passerby.browsing.blurring import blur_others
from passerby.cli import app
from passerby.replay.footage import Footage, Shot
from passerby_edge.detection.detector import Detector
from passerby_shared.errors import PasserbyError
from tests.hub.web.staging import eventually, move_footage, viewing


def export(results, person, *words):
    words = ["export", person, "--data", results, "--out", results.parent / "export", *words]
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def watch(served, visit, **more):
    asked = {"camera": visit["camera"], "since": visit["entry"], "until": visit["exit"]} | more
    lines = served.api.get("api/footage", params=asked).raise_for_status().text.splitlines()
    return [
        (frame["time"], cv2.imdecode(np.frombuffer(b64decode(frame["jpeg"]), np.uint8), 1))
        for frame in map(json.loads, lines)
    ]


def detail(image, box):
    left, top, right, bottom = map(int, box)
    return np.abs(cv2.Laplacian(image[top:bottom, left:right], cv2.CV_32F)).mean()


def test_a_visit_plays_from_its_moment_with_its_person_boxed_and_masks_black(results, portrait):
    with viewing(results) as served:
        visits = served.get(f"api/persons/{portrait[2]}/visits")
        [visit] = (visit for visit in visits if visit["camera"] == "hall")
        boxed, plain = (
            watch(served, visit, person=portrait[2], rate=2),
            watch(served, visit, rate=2),
        )
    entry, first = map(datetime.fromisoformat, (visit["entry"], boxed[0][0]))
    assert abs((first - entry).total_seconds()) < 0.1 and visit["file"].endswith("hall.mp4")
    assert visit["offset"] == pytest.approx(entry.second + entry.microsecond / 1e6, abs=0.01)
    for (_, image), (_, unboxed) in zip(boxed[1:], plain[1:], strict=True):
        assert image[:20, :40].max() < 8 < image[:20, -40:].mean()
        assert 100 < (cv2.absdiff(image, unboxed).max(axis=2) > 40).sum() < 5000


def test_an_export_has_the_whole_journey_and_marks_an_operators_link(results, replayed_once):
    (one, first), (_, second) = list(replayed_once.journeys.items())[:2]
    pair = {"track": first[0].tracks[0], "other": second[-1].tracks[0], "same": True}
    with viewing(results) as served:
        served.api.post("api/answers", json=pair | {"displace": True}).raise_for_status()
        visits = served.get(f"api/persons/{one}/visits")
        archive = served.api.get(f"api/persons/{one}/export").raise_for_status().content
    with zipfile.ZipFile(io.BytesIO(archive)) as bundle:
        clip, sheet = bundle.read("clip.mp4"), bundle.read("sheet.html").decode()
    seconds = sum(
        (datetime.fromisoformat(v["exit"]) - datetime.fromisoformat(v["entry"])).total_seconds()
        for v in visits
    )
    with av.open(io.BytesIO(clip)) as video:
        assert video.duration / av.time_base == pytest.approx(seconds, abs=0.5)
    for content in clip, first[0].file.read_bytes():
        assert hashlib.sha256(content).hexdigest() in sheet
    assert sheet.count("<img") == len(visits) and sheet.count("Linked by an operator") == 1
    assert f"{first[0].entry:2025-07-01 08:00:%S} UTC+02:00" in sheet and "Europe/Berlin" in sheet


def test_someone_whom_the_replay_never_tracked_is_blurred_too(two_people):
    image, detector = cv2.imread(str(two_people)), Detector()
    own, other = sorted(detector(image, 0.4)[:, :4].tolist())
    shots = [Shot(time, image.copy(), {1: np.array(own)}) for time in (0, 0.1, 0.2, 0.3)]
    for shot in blur_others(shots, 1, detector):
        assert detail(shot.image, other) < detail(image, other) / 5
        assert detail(shot.image, own) > detail(image, own) * 0.9


def test_someone_who_slips_behind_the_person_stays_blurred_around_them():
    image = np.random.default_rng(0).integers(256, size=(200, 300, 3), dtype=np.uint8)
    own, beside, above_head = np.array([100, 50, 150, 190]), [140, 60, 180, 170], [110, 43, 125, 49]
    detections = iter([[[*beside, 0.9]]])

    def detector(*_):
        return np.reshape(next(detections, []), (-1, 5))

    shots = [Shot(time, image.copy(), {1: own}) for time in (0, 1.5, 5)]
    _, hidden, gone = (shot.image for shot in blur_others(shots, 1, detector))
    assert detail(hidden, above_head) < detail(image, above_head) / 5
    assert (hidden[90:180, 112:138] == image[90:180, 112:138]).all() and (gone == image).all()


def test_a_sideways_camera_says_so_is_played_upright_and_is_counted_by_the_feet(
    demo_footage, ffmpeg, tmp_path
):
    ffmpeg(demo_footage / "entrance.mp4", "-t 5 -vf transpose=2", tmp_path / "a.mp4")
    visits = passerby.replay(tmp_path / "a.mp4", tmp_path / "out", workers=1).visits
    visit = max(visits, key=lambda visit: visit.exit - visit.entry)
    footage, span = Footage(tmp_path / "out"), (visit.entry.timestamp(), visit.exit.timestamp())
    *_, shot = footage.shots("a", {visit.tracks[0]: 1}, footage.size(["a"], 1280), *span, 1)
    found = Detector()(shot.image, 0.5)[:, :4]
    assert shot.image.shape[1] > len(shot.image)
    assert abs(found - shot.people[1]).max(axis=1).min() < 20
    with viewing(tmp_path / "out") as served:
        assert "not upright" in served.get("api/status")["cameras"][0]["cause"]
        heat = np.array(served.get("api/heat", camera="a"))
    # Feet are at the right of their boxes.
    feet = int(footage.boxes("a").positions[:, 4].min() * heat.shape[1])
    assert heat[:, feet:].sum() > heat.sum() / 2


def test_a_sideways_recording_loses_nobody_while_its_orientation_is_unknown(
    demo_footage, ffmpeg, tmp_path
):
    ffmpeg(demo_footage / "entrance.mp4", "-t 5 -vf transpose=2", tmp_path / "a.mp4")
    (tmp_path / "site.toml").write_text('[[camera]]\nname = "a"\nurl = "a.mp4"\nrotate = 90\n')
    for out, site in (("found", None), ("told", tmp_path / "site.toml")):
        passerby.replay(tmp_path / "a.mp4", tmp_path / out, site=site, workers=1)
    found, told = ((tmp_path / out / "tracks/a.txt").read_text() for out in ("found", "told"))
    assert found == told != ""


def test_moved_footage_is_named_and_found_again_by_its_size(results, replayed_once, tmp_path):
    person, old = replayed_once.visits[0].person, replayed_once.visits[0].file.parent
    move_footage(results)
    with pytest.raises(PasserbyError, match=r"has moved.*--footage"):
        export(results, person)
    assert not (tmp_path / "export").exists()
    changed = shutil.copytree(old, tmp_path / "changed")
    for path in changed.iterdir():
        path.write_bytes(b"another recording")
    footage = Footage(results)
    footage.look_in(changed)
    assert not footage.moved
    assert "clip.mp4" in export(results, person, "--footage", old.parent)
    with pytest.raises(PasserbyError, match="--overwrite"):
        export(results, person, "--footage", old)
    with pytest.raises(PasserbyError, match="no person 999"):
        export(results, 999, "--overwrite")


def test_a_replay_that_kept_no_boxes_opens_whole_and_says_why_it_has_no_video(results, portrait):
    shutil.rmtree(results / "boxes")
    person, why = portrait[2], "earlier release.*replay the footage again"
    with pytest.raises(PasserbyError, match=why):
        export(results, person)
    with viewing(results) as served:
        first, *_, last = served.get(f"api/persons/{person}/visits")
        span = {"camera": first["camera"], "since": first["entry"], "until": first["exit"]}
        for path in "footage", "still", f"persons/{person}/export":
            assert re.search(why, served.api.get(f"api/{path}", params=span).json()["detail"])
        pair = {"track": first["tracks"][0], "other": last["tracks"][0], "same": False}
        served.api.post("api/answers", json=pair).raise_for_status()
        parted = served.person_of(pair["other"])
    rows = np.loadtxt(results / "tracks" / f"{last['camera']}.txt", delimiter=",")
    assert parted in rows[:, 1] and person not in rows[:, 1]


def test_the_files_follow_an_answer_at_once_and_its_undo_exactly(results, replayed_once):
    def files():
        paths = [results / "journeys.csv", *sorted(results.glob("tracks/*.txt"))]
        return [path.read_text("utf-8") for path in paths]

    one, other = next(
        (a, b)
        for a in replayed_once.visits
        for b in replayed_once.visits
        if a.camera == b.camera and a.entry < b.entry < a.exit
    )
    pair, before = {"track": one.tracks[0], "other": other.tracks[0], "same": True}, files()
    with viewing(results) as served:
        saved = served.api.post("api/answers", json=pair | {"displace": True})
        eventually(lambda: "operator" in files()[0])
        rows = [
            row for row in csv.DictReader(files()[0].splitlines()) if row["linked_by"] == "operator"
        ]
        assert rows[0]["probability"] != "1.0" and files()[1:] != before[1:]
        served.api.delete(f"api/{saved.headers['Location']}").raise_for_status()
        eventually(lambda: files() == before)


def test_a_forgotten_person_leaves_no_box_and_no_embedding(results, replayed_once):
    person = replayed_once.visits[0].person
    theirs = {track for track, owner in replayed_once.person_of.items() if owner == person}
    with viewing(results) as served:
        served.api.delete(f"api/persons/{person}").raise_for_status()
        rows = served.hub.call(
            lambda hub, _: hub.db.execute("SELECT * FROM best_embeddings").fetchall()
        )
    footage = Footage(results)
    boxed = {
        int(t) for name in footage.manifest.cameras for t in footage.boxes(name).positions[:, 0]
    }
    assert boxed == {track for track, _ in rows} == replayed_once.person_of.keys() - theirs
