from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from passerby_edge.parameters import PARAMETERS
from passerby_edge.tracking.crop_selector import Crop
from passerby_edge.tracking.hypotheses import EmbeddedCrop
from passerby_edge.tracking.stitcher import TrackletStitcher
from tests.fixtures.tracking import seen

EMBEDDINGS = np.array([(0.25, 0.97), (1, 0), (0, 1)], np.float32)
BLEND = 0  # a crop that is a little like person 1


class Stitching:
    """Samples come five a second. `steps` holds, by track, the samples that it was given."""

    def __init__(self, alone=False):
        parameters = PARAMETERS if alone else replace(PARAMETERS, lone_odds=0)
        self.stitcher, self.steps = TrackletStitcher(1, parameters), defaultdict(list)

    def walk(self, steps, person, tracklet=None, start=10, speed=50, switch_at=None, static=False):
        """A crop at the last step shows `person`."""
        for step in steps:
            left, switch = start + speed * step / 5, 0.5 * (step == switch_at)
            tracklet = seen(tracklet, step / 5, left, switch=switch)
            self.stitcher.observe(step / 5, [tracklet])
        crop = Crop(tracklet, tracklet.last, 0.9, None, np.empty(0))
        self.settle(steps[-1], crops=[EmbeddedCrop(crop, EMBEDDINGS[person], static)])
        return tracklet

    def settle(self, step, *ended, crops=()):
        progress = self.stitcher.settle(step / 5, list(crops), list(ended))
        for track, positions in progress.positions.items():
            self.steps[track.number] += [round(position.time * 5) for position in positions]
        return [track.number for track in progress.ended]


def test_a_tracklet_is_cut_where_a_switch_was_likeliest():
    stitching = Stitching()
    tracklet = stitching.walk(range(3), person=1)
    stitching.walk(range(3, 10), person=2, tracklet=tracklet, switch_at=6)
    stitching.settle(14, stitching.walk(range(10, 14), person=2, tracklet=tracklet))
    assert stitching.steps == {1: list(range(6)), 2: list(range(6, 14))}


def test_someone_alone_keeps_their_track_through_one_unlike_crop():
    stitching = Stitching(alone=True)
    tracklet = stitching.walk(range(3), person=1)
    stitching.settle(10, stitching.walk(range(3, 10), person=2, tracklet=tracklet, switch_at=6))
    assert stitching.steps == {1: list(range(10))}


def test_an_unsure_stitcher_waits_for_another_crop_and_cuts_nothing_in_vain():
    stitching = Stitching()
    tracklet = stitching.walk(range(3), person=1)
    stitching.walk(range(3, 10), person=BLEND, tracklet=tracklet, switch_at=6)
    assert stitching.steps == {1: [0, 1, 2]}
    assert stitching.stitcher.status(tracklet, moves=True).undecided
    stitching.walk(range(10, 12), person=1, tracklet=tracklet)
    assert stitching.steps == {1: list(range(12))}


def test_a_suspected_switch_that_the_crop_disproves_cuts_nothing():
    stitching = Stitching()
    tracklet = stitching.walk(range(3), person=1)
    stitching.walk(range(3, 10), person=1, tracklet=tracklet, switch_at=6)
    assert stitching.steps == {1: list(range(10))}


@pytest.mark.parametrize(
    ("person", "start", "speed", "tracks"),
    [(1, 10, 50, 1), (2, 10, 50, 2), (1, 2000, 50, 2), (1, 610, -200, 2)],
    ids=["the same", "a stranger", "far off", "in the right place, but running the other way"],
)
def test_a_gap_is_bridged_by_appearance_and_the_motion_on_both_sides(person, start, speed, tracks):
    stitching = Stitching()
    stitching.settle(5, stitching.walk(range(5), person=1))
    tracklet = stitching.walk(range(12, 15), person, start=start, speed=speed)
    stitching.settle(20, stitching.walk(range(15, 19), person, tracklet, start, speed))
    assert len(stitching.steps) == tracks


def test_a_track_ends_once_its_person_has_been_away_for_long():
    stitching = Stitching()
    assert stitching.settle(10, stitching.walk(range(4), person=1)) == []
    assert stitching.settle(40) == [1] and not stitching.stitcher.tracks


def test_a_static_figure_starts_no_track_and_later_gets_its_whole_stay():
    stitching = Stitching()
    tracklet = stitching.walk(range(5), person=1, speed=0, static=True)
    assert not stitching.steps
    stitching.walk(range(5, 8), person=1, tracklet=tracklet, speed=0)
    assert stitching.steps == {1: list(range(8))}
