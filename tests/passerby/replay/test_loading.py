import shutil
from pathlib import Path

import numpy as np
import pytest

from passerby import PasserbyError, fold, load_replay, replay
from passerby.browsing.viewing import open_replay
from passerby.replay.boxes import CameraBoxes
from passerby.replay.tracks import write_tracks

SAMPLES = Path(__file__).parents[2] / "samples"


def test_a_finished_replay_loads_again_with_its_boxes(demo_footage, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    made = replay(demo_footage / "hall.mp4", "~", workers=1)
    loaded = load_replay("~")
    assert (loaded.events, loaded.visits, loaded.visitors) == (
        made.events,
        made.visits,
        made.visitors,
    )
    assert loaded.person_of == fold(made.events)
    boxes, rows = loaded.boxes("hall"), np.loadtxt(tmp_path / "tracks/hall.txt", delimiter=",")
    assert set(boxes.person) == set(loaded.journeys)
    assert boxes.xyxy[:, 2] == pytest.approx(rows[:, 2] + rows[:, 4])
    with pytest.raises(PasserbyError, match="no camera named 'door', only hall"):
        loaded.boxes("door")


def test_a_folder_with_no_replay_is_named(tmp_path):
    with pytest.raises(PasserbyError, match="holds no finished replay"):
        load_replay(tmp_path)


def test_a_folder_of_the_first_release_opens_whole_and_forgets(tmp_path):
    out = shutil.copytree(SAMPLES / "replay-1", tmp_path / "out")
    shutil.copy(SAMPLES / "hub-1.db", out / "hub.db")
    loaded, rows = load_replay(out), (out / "tracks/hall.txt").read_text().splitlines()
    assert (len(loaded.events), len(loaded.visits), len(loaded.boxes("hall"))) == (34, 13, 310)
    assert loaded.journeys[1][1].file == Path("/footage/hall.mp4")
    with open_replay(out) as host:
        host.forget(2)
    assert load_replay(out).journeys.keys() == loaded.journeys.keys() - {2}
    others = [row for row in rows if row.split(",")[1] != "2"]
    assert (out / "tracks/hall.txt").read_text().splitlines() == others != rows
    with pytest.raises(PasserbyError, match="did not record its masks"):
        replay(tmp_path, out, add=True)


def test_stored_boxes_give_the_tracks_that_they_were_written_with(tmp_path):
    boxes = CameraBoxes.load(SAMPLES / "boxes-1.npz")
    write_tracks(tmp_path / "tracks.txt", boxes, {1: 1, 3: 3, 8: 8, 11: 2})
    rows = (tmp_path / "tracks.txt").read_text().splitlines()
    assert (len(rows), rows[-1]) == (248, "300,2,0.0,122.5,49.1,141.5,0.78,-1,-1,-1")
    assert [(reading.rate, reading.masks) for reading in boxes.readings] == [(12, [])]
