import numpy as np
import pytest

import passerby


@pytest.fixture(scope="session")
def clean(demo_footage, tmp_path_factory):
    """The demo's footage, replayed on one core."""
    return passerby.replay(demo_footage, tmp_path_factory.mktemp("clean") / "out", workers=1)


@pytest.fixture(scope="session")
def short(demo_footage, ffmpeg, tmp_path_factory):
    """Two people cross the entrance, in 216 frames at 24 a second."""
    target = tmp_path_factory.mktemp("short") / "cam.nut"
    options = "-t 9 -vf fps=24,scale=480:270 -c:v rawvideo"
    return ffmpeg(demo_footage / "entrance.mp4", options, target)


@pytest.fixture(scope="session")
def tracks():
    """tracks(replay, camera) -> rows of (frame, person, left, top, width, height)."""

    def read(replay, camera="cam"):
        lines = (replay.out / "tracks" / f"{camera}.txt").read_text().splitlines()
        return np.array([line.split(",")[:6] for line in lines], float).reshape(-1, 6)

    return read


@pytest.fixture(scope="session")
def agreement():
    """The share of two sets of tracks that has the same person in the same place, as an F1.
    Persons are told by their order of appearance."""

    def renumbered(rows):
        _, firsts, persons = np.unique(rows[:, 1], return_index=True, return_inverse=True)
        return np.column_stack((rows[:, 0], firsts.argsort().argsort()[persons], rows[:, 2:]))

    def share(ours, theirs):
        ours, theirs = (
            renumbered(rows[rows[:, 0].argsort(stable=True)]) for rows in (ours, theirs)
        )
        boxes = {(frame, person): box for frame, person, *box in theirs.tolist()}
        pairs = [(box, boxes[f, p]) for f, p, *box in ours.tolist() if (f, p) in boxes]
        a, b = np.array(pairs).reshape(-1, 2, 4).transpose(1, 0, 2)
        sides = np.minimum(a[:, :2] + a[:, 2:], b[:, :2] + b[:, 2:]) - np.maximum(
            a[:, :2], b[:, :2]
        )
        both = sides.clip(0).prod(1)
        iou = both / (a[:, 2:].prod(1) + b[:, 2:].prod(1) - both)
        return 2 * (iou > 0.5).sum() / (len(ours) + len(theirs))

    return share
