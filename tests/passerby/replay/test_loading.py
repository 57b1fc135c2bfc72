import numpy as np
import pytest

from passerby import PasserbyError, fold, load_replay, replay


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
