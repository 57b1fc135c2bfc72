import shutil

import av
import pytest

import passerby


@pytest.fixture(scope="session")
def replayed_once(demo_footage, tmp_path_factory):
    return passerby.replay(demo_footage, tmp_path_factory.mktemp("browsed") / "out", workers=1)


@pytest.fixture
def results(replayed_once, tmp_path):
    """The demo's replay, to change at will."""
    return shutil.copytree(replayed_once.out, tmp_path / "results")


@pytest.fixture(scope="session")
def portrait(demo_footage, demo_truth, replayed_once):
    """The first visitor alone in the entrance: the frame, their box, and their person id."""
    visit = demo_truth[0]
    number = sorted(visit.boxes)[len(visit.boxes) // 3]
    with av.open(str(demo_footage / f"{visit.camera}.mp4")) as video:
        frame = next(f for n, f in enumerate(video.decode(video=0), 1) if n == number)
    return (
        frame.to_image(),
        visit.boxes[number],
        min(replayed_once.visits, key=lambda v: v.entry).person,
    )
