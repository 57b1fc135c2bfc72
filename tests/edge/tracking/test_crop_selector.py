import numpy as np

from passerby_edge.parameters import PARAMETERS
from passerby_edge.tracking.crop_selector import CropSelector, Status
from tests.fixtures.tracking import seen, view_of

NEWCOMER, KNOWN = Status(ready_since=0), Status(weight=10)


def picks(status, qualities, switches=()):
    """Samples come five a second. Rows of (when a crop was picked, which sample it shows)."""
    selector, tracklet, picked = CropSelector(PARAMETERS), None, []
    for step, quality in enumerate(qualities):
        tracklet = seen(tracklet, step / 5, 100, quality, switch=0.5 * (step in switches))
        if crop := selector.pick(view_of(step / 5, {1: 100}), tracklet, status):
            picked.append((step, round(crop.position.time * 5)))
    if crop := selector.pick_last(tracklet, status):
        picked.append(("end", round(crop.position.time * 5)))
    return picked


def test_a_newcomer_is_cropped_at_the_first_clear_sample():
    assert picks(NEWCOMER, [0.1, 0.2, 0.9]) == [(2, 2)]


def test_a_newcomer_who_is_never_clear_gets_their_best_crop_soon():
    assert picks(NEWCOMER, [0.1, 0.3, 0.2, 0.1, 0.1]) == [(4, 1)]


def test_a_figure_that_may_not_start_a_track_is_never_cropped():
    assert picks(Status(), [0.9] * 10) == []


def test_a_known_person_is_cropped_rarely():
    steps = [step for step, _ in picks(KNOWN, [0.9] * 100)]
    assert len(steps) == 2 and np.diff(steps).min() >= 40


def test_a_possible_switch_is_checked_at_the_next_clear_sample():
    assert picks(KNOWN, [1, 1, 0.2, 0.2, 0.8, 0.8], switches={2}) == [(4, 4)]


def test_a_tracklet_that_ends_unchecked_gives_a_crop_from_after_the_switch():
    assert picks(KNOWN, [1, 1, 0.2, 0.3, 0.1], switches={2}) == [("end", 3)]
