from collections import defaultdict

import numpy as np

from passerby_edge.parameters import PARAMETERS
from passerby_edge.tracking.crop_selector import Crop, Status
from passerby_edge.tracking.stitcher import TrackletStitcher
from tests.fixtures.tracking import seen

EMBEDDINGS = np.eye(8, dtype=np.float32)


class Stitching:
    """Samples come five a second. `steps` holds, by track, the samples that it was given."""

    def __init__(self):
        self.stitcher, self.steps = TrackletStitcher(1, PARAMETERS), defaultdict(list)

    def walk(self, steps, person, tracklet=None, start=10, speed=50, switch_at=None, **more):
        """A crop at the last step shows `person`."""
        for step in steps:
            left, switch = start + speed * step / 5, 0.5 * (step == switch_at)
            tracklet = seen(tracklet, step / 5, left, switch=switch, **more)
            self.stitcher.observe(step / 5, [tracklet])
        self.stitcher.place(Crop(tracklet, tracklet.last, 0.9, np.empty(0)), EMBEDDINGS[person])
        self.settle(steps[-1])
        return tracklet

    def settle(self, step, *ended):
        progress = self.stitcher.settle(step / 5, list(ended))
        for track, positions in progress.positions.items():
            self.steps[track.number] += [round(position.time * 5) for position in positions]
        return [track.number for track in progress.ended]


def test_a_tracklet_is_cut_where_a_switch_was_likeliest():
    stitching = Stitching()
    tracklet = stitching.walk(range(3), person=1)
    stitching.walk(range(3, 10), person=2, tracklet=tracklet, switch_at=6)
    assert stitching.steps == {1: [0, 1, 2, 3, 4, 5], 2: [6, 7, 8, 9]}


def test_a_suspected_switch_that_the_crop_disproves_cuts_nothing():
    stitching = Stitching()
    tracklet = stitching.walk(range(3), person=1)
    stitching.walk(range(3, 10), person=1, tracklet=tracklet, switch_at=6)
    assert stitching.steps == {1: list(range(10))}


def test_after_a_gap_a_track_takes_back_its_person_but_no_stranger_and_nobody_far_off():
    for person, start, tracks in ((1, 10, 1), (2, 10, 2), (1, 2000, 2)):
        stitching = Stitching()
        stitching.settle(4, stitching.walk(range(4), person=1))
        stitching.walk(range(12, 15), person, start=start)
        assert len(stitching.steps) == tracks


def test_a_track_ends_once_its_person_has_been_away_for_long():
    stitching = Stitching()
    assert stitching.settle(10, stitching.walk(range(4), person=1)) == []
    assert stitching.settle(40) == [1] and not stitching.stitcher.tracks


def test_a_figure_that_has_not_moved_starts_no_track_and_later_gets_its_whole_stay():
    stitching = Stitching()
    tracklet = stitching.walk(range(5), person=1, speed=0, motion_evidence=0)
    assert not stitching.steps and stitching.stitcher.status(tracklet) == Status()
    stitching.walk(range(5, 8), person=1, tracklet=tracklet, speed=0)
    assert stitching.steps == {1: list(range(8))}
