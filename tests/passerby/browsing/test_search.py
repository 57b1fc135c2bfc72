import json
import shlex
import sqlite3
from contextlib import closing

import pytest
from PIL import Image
from typer.testing import CliRunner

from passerby.browsing.viewing import open_replay
from passerby.cli import app
from passerby_shared.errors import PasserbyError
from tests.hub.web.examples import examples


def search(results, *arguments):
    words = ["search", *map(str, arguments), "--data", str(results), "--json"]
    output = CliRunner().invoke(app, words, catch_exceptions=False).stdout
    return [json.loads(line) for line in output.splitlines()]


def retire_everyone(results):
    with open_replay(results) as recording:
        recording.call(lambda hub, now: hub.receive([], now + 86400))


def test_a_photo_finds_its_person_however_it_was_saved(results, portrait, tmp_path):
    frame, box, person = portrait
    turned = Image.Exif()
    turned[0x0112] = 6
    frame.save(tmp_path / "frame.jpg")
    frame.crop(box).convert("RGBA").save(tmp_path / "crop.PNG")
    frame.resize((3840, 2160)).rotate(90, expand=True).save(tmp_path / "phone.jpg", exif=turned)
    for name in ("frame.jpg", "crop.PNG", "phone.jpg"):
        best, second, *_ = search(results, tmp_path / name)
        assert best["track"]["person"] == person, name
        assert best["probability"] > 0.9 > second["probability"], name


def test_people_who_left_the_gallery_are_found_until_their_pictures_expire(
    results, portrait, tmp_path
):
    frame, _, person = portrait
    frame.save(tmp_path / "frame.jpg")
    retire_everyone(results)
    hits = search(results, tmp_path / "frame.jpg")
    assert hits[0]["track"]["person"] == person and hits[0]["probability"] > 0.9
    assert len(hits) == len({hit["track"]["person"] for hit in hits}) == 5
    others = search(results, "--track", hits[0]["track"]["id"])
    assert len(others) == 4 and person not in {hit["track"]["person"] for hit in others}
    with closing(sqlite3.connect(results / "hub.db")) as db, db:
        db.execute("DELETE FROM sightings")
    assert search(results, tmp_path / "frame.jpg") == search(results, "--track", 1) == []


def test_either_of_two_people_in_a_photo_can_be_picked(results, two_people):
    best = [search(results, two_people, "--pick", pick)[0] for pick in (1, 2)]
    assert best[0]["track"]["person"] != best[1]["track"]["person"]
    assert min(hit["probability"] for hit in best) > 0.9
    with pytest.raises(PasserbyError, match="from 1 to 2"):
        search(results, two_people, "--pick", 3)


def test_clothes_find_the_one_in_the_red_shirt(results, portrait):
    [best, *_] = search(results, "--upper", "Red", "--camera", "hall")
    assert (best["track"]["person"], best["track"]["camera"]) == (portrait[2], "hall")


def test_a_search_by_time_and_camera_finds_who_was_there(undated, demo_truth):
    there = [v for v in demo_truth if v.camera == "entrance" and v.entry < 4 and v.exit >= 3]
    found = search(undated, "--camera", "entrance", "--from", "0:03", "--to", "0:03")
    assert len(found) == len(there) > 0


def test_the_manuals_searches_work_beside_an_open_hub(results, portrait, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    portrait[0].save("photo.jpg")
    with open_replay(results):
        for line in "".join(examples("page.md", "sh")).splitlines():
            assert "person" in CliRunner().invoke(app, shlex.split(line)[1:]).stdout, line


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--camera", "Hall"], "these have: entrance, hall, yard"),
        (["--from", "2026-03-01"], "no dates"),
        (["--from", "0:09", "--to", "0:01"], "swap"),
        (["--track", "999"], "no such track"),
        (["--track", "1", "--backpack"], "one of these"),
        (["--upper", "mauve"], "colours: black, grey"),
        (["night.png"], "nobody was found"),
        (["missing.jpg"], "No such file"),
        (["wall.png"], "nobody was found"),
        (["dot.png"], "nobody was found"),
    ],
)
def test_a_mistake_is_named(undated, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (640, 480), "grey").save("wall.png")
    Image.new("RGB", (64, 128)).save("night.png")
    Image.new("RGB", (1, 5000)).save("dot.png")
    with pytest.raises(PasserbyError, match=cause):
        search(undated, *arguments)
