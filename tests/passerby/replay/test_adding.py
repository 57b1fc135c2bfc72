import shutil
from contextlib import closing

import pytest

from passerby import PasserbyError, replay
from passerby.replay.boxes import CameraBoxes
from passerby_hub.hub import Hub
from passerby_hub.reid.model import Model
from passerby_shared.config.rules import Rules


@pytest.fixture
def footage(demo_footage, tmp_path):
    """footage(camera, time) puts that camera's clip in the folder, and returns the folder."""

    def put(camera, time="080000"):
        (tmp_path / "in").mkdir(exist_ok=True)
        shutil.copy(demo_footage / f"{camera}.mp4", tmp_path / f"in/{camera}_20240131_{time}.mp4")
        return tmp_path / "in"

    return put


def test_added_footage_is_linked_and_nothing_earlier_is_watched_or_lost(footage, tmp_path):
    site, out = tmp_path / "site.toml", tmp_path / "out"
    site.write_text('[[camera]]\nname="hall"\nurl="a.mp4"\nmasks=[[[0,0],[0.1,0],[0,0.1]]]')
    first = replay(footage("hall"), out, site=site, timezone="Asia/Tokyo", workers=1)
    one, other = [visit.tracks[0] for visit in sorted(first.visits, key=lambda v: v.entry)][::4]
    with closing(Hub(out / "hub.db", Model.load(None), Rules())) as hub:
        hub.judge(one, other, True, first.visits[-1].exit.timestamp())
    [old] = (tmp_path / "in").iterdir()
    old.rename(tmp_path / old.name)

    footage("yard")
    added = replay(footage("hall", "080100"), out, add=True, workers=1)

    assert added.seconds == pytest.approx(3 * first.seconds, abs=0.5)
    assert added.person_of[one] == added.person_of[other]
    assert added.person_of.keys() > first.person_of.keys()
    assert {match.previous_camera for match in added.matches} == {"hall", "yard"}
    assert {str(visit.entry)[11:13] + str(visit.entry)[-6:] for visit in added.visits} == {
        "08+09:00"
    }
    assert [len(r.masks) for r in CameraBoxes.load(out / "boxes/hall.npz").readings] == [1, 1]

    (tmp_path / old.name).rename(old)
    with pytest.raises(PasserbyError, match="has all of this footage already"):
        replay(tmp_path / "in", out, add=True)
    with pytest.raises(PasserbyError, match="shows yard at the same time as"):
        replay(footage("yard", "080010") / "yard_20240131_080010.mp4", out, add=True)
    with pytest.raises(PasserbyError, match="has dates"):
        replay(shutil.copy(old, tmp_path / "door.mp4"), out, add=True)


def test_earlier_cameras_stay_in_the_result_and_are_not_added_under_another_name(footage, tmp_path):
    east, out = footage("hall").rename(tmp_path / "east"), tmp_path / "out"
    replay(east, out, workers=1)
    with pytest.raises(PasserbyError, match="as the camera hall, and would now be east-hall"):
        replay([east, footage("hall").rename(tmp_path / "west")], out, add=True)
    added = replay(footage("yard"), out, add=True, workers=1)
    assert list(added.timeline.cameras) == ["hall", "yard"] and len(added.boxes("hall"))


def test_there_must_be_a_replay_to_add_to(footage, tmp_path):
    with pytest.raises(PasserbyError, match="no replay to add to"):
        replay(footage("hall"), tmp_path / "out", add=True)
