from itertools import combinations

import av
import numpy as np
import pytest

from passerby.demo.site import draw_site
from passerby_edge.detection.detector import Detector
from passerby_edge.features.embedder import Embedder


@pytest.fixture(scope="module")
def views(demo_footage, demo_truth):
    """Each visit, a frame of it where nobody stands close, and the person's box there."""

    def room(visit, frame):
        others = (v for v in demo_truth if v.camera == visit.camera and v is not visit)
        lefts = [v.boxes[frame][0] for v in others if frame in v.boxes]
        return min(abs(left - visit.boxes[frame][0]) for left in [*lefts, -40, 600])

    wanted = [(v, max(v.boxes, key=lambda frame: room(v, frame))) for v in demo_truth]
    found = []
    for path in demo_footage.glob("*.mp4"):
        with av.open(path) as video:
            for number, frame in enumerate(video.decode(video=0), 1):
                found += [
                    (visit, frame.to_ndarray(format="bgr24"), visit.boxes[number])
                    for visit, chosen in wanted
                    if (visit.camera, chosen) == (path.stem, number)
                ]
    assert len(found) == 13
    return found


def test_the_site_is_drawn_the_same_every_time(demo_footage, demo_truth, tmp_path):
    assert draw_site(tmp_path) == demo_truth
    for name in ("entrance.mp4", "hall.mp4", "yard.mp4"):
        assert (tmp_path / name).read_bytes() == (demo_footage / name).read_bytes()


def test_nobody_is_in_two_places_at_once(demo_truth):
    for first, second in combinations(demo_truth, 2):
        assert first.person != second.person or first.exit < second.entry


def test_the_detector_finds_each_figure_where_the_truth_puts_it(views):
    detector = Detector()
    for _, image, box in views:
        assert abs(detector(image, 0.6)[:, :4] - box).max(1).min() < 16


def test_the_embedder_tells_the_figures_apart(views):
    vectors = Embedder()([image[y:y2, x:x2] for _, image, (x, y, x2, y2) in views])
    persons = np.array([visit.person for visit, _, _ in views])
    similarity, same = vectors @ vectors.T, persons[:, None] == persons
    assert similarity[same].min() > similarity[~same].max()
