from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passerby_edge.detection.motion import MotionDetector
from passerby_edge.parameters import PARAMETERS
from passerby_edge.tracking.association import associate
from passerby_edge.tracking.tracker import BoxTracker
from tests.fixtures.tracking import detections_of, seen, view_of


@pytest.fixture
def tracker():
    return BoxTracker(MotionDetector(PARAMETERS), PARAMETERS)


def show(tracker, time, lefts, missed=(), score=0.8):
    view = view_of(time, lefts)
    found = {person: left for person, left in lefts.items() if person not in missed}
    return tracker.update(view, detections_of(view, found, score))


def test_speed_is_measured_by_elapsed_time_however_uneven(tracker):
    for time in (0, 0.1, 0.6, 0.7, 1.5, 1.6, 2.0):
        show(tracker, time, {1: 10 + 80 * time})
    [tracklet] = tracker.tracklets
    assert tracklet.velocity == pytest.approx((80, 0), abs=4)


def test_two_who_cross_keep_their_tracklets(tracker):
    for time in np.arange(0, 3, 0.2):
        show(tracker, time, {1: 10 + 80 * time, 2: 250 - 80 * time})
    assert [round(tracklet.last.box[0]) for tracklet in tracker.tracklets] == [234, 26]


def test_a_weak_box_continues_a_tracklet_but_starts_none(tracker):
    show(tracker, 0, {1: 10})
    show(tracker, 0.2, {1: 20, 2: 200}, score=0.3)
    assert [tracklet.last.box[0] for tracklet in tracker.tracklets] == [20]


def test_someone_missed_stays_while_their_pixels_do_and_ends_once_they_are_gone(tracker):
    for time in (0, 0.2):
        show(tracker, time, {1: 100})
    [tracklet] = tracker.tracklets
    assert not any(show(tracker, time, {1: 100}, missed={1}) for time in range(1, 10))
    assert [ended for time in range(10, 15) for ended in show(tracker, time, {})] == [tracklet]


def test_a_return_after_an_absence_may_be_a_switch(tracker):
    for time in (0, 0.2, 0.4):
        show(tracker, time, {1: 10 + 50 * time})
    [tracklet] = tracker.tracklets
    steady = tracklet.last.switch
    show(tracker, 1.4, {})
    show(tracker, 1.6, {1: 80})
    assert steady < 0.01 and tracklet.last.switch > PARAMETERS.check_switch


@settings(max_examples=20)
@given(st.lists(st.dictionaries(st.integers(1, 5), st.integers(0, 270)), max_size=8))
def test_every_sure_box_goes_to_exactly_one_tracklet(samples):
    tracker = BoxTracker(MotionDetector(PARAMETERS), PARAMETERS)
    for step, lefts in enumerate(samples):
        show(tracker, step / 4, lefts)
        taken = [each.last.box[0] for each in tracker.tracklets if each.detected == step / 4]
        assert sorted(taken) == sorted(lefts.values())


def test_of_two_tracklets_on_one_person_the_one_that_was_missed_does_not_get_a_turn():
    missed = seen(seen(None, 0, 100), 0.25, 100)
    recent = seen(seen(seen(None, 0, 124), 0.25, 124), 0.5, 124)
    view = view_of(0.75, {0: 100})
    found = detections_of(view, {0: 100})

    def taker(parameters):
        [(tracklet, _, _)] = associate([missed, recent], found, view, parameters)
        return tracklet

    assert taker(replace(PARAMETERS, recency_bonus=0)) is missed
    assert taker(PARAMETERS) is recent
