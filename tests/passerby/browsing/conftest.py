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


def portrait_of(visit, footage):
    """A frame of a visit, and the visitor's box in it."""
    number = sorted(visit.boxes)[len(visit.boxes) // 3]
    with av.open(str(footage / f"{visit.camera}.mp4")) as video:
        frame = next(f for n, f in enumerate(video.decode(video=0), 1) if n == number)
    return frame.to_image(), visit.boxes[number]


@pytest.fixture(scope="session")
def portrait(demo_footage, demo_truth, replayed_once):
    """The first visitor alone in the entrance: the frame, their box, and their person id."""
    person = min(replayed_once.visits, key=lambda visit: visit.entry).person
    return *portrait_of(demo_truth[0], demo_footage), person
