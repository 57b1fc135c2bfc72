import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby_edge.detection.view import turned_back
from passerby_hub.analytics.paths import POINT, Paths, bridged, extend, heat_map
from passerby_hub.analytics.shapes import crossings, stays

ACROSS, UPWARDS = ((0.1, 0.6), (0.9, 0.6)), ((0.5, 1), (0.5, 0))
COUNTER = (0.6, 0.3), (0.9, 0.3), (0.9, 0.7), (0.6, 0.7)
spots = st.tuples(st.floats(0.05, 0.95), st.floats(0.3, 1))
walks = st.lists(spots, min_size=2, max_size=12)


def positions(feet, start=0.0):
    """A person 0.3 high, who is at each of these spots a second after the last."""
    times = np.arange(0, len(feet) - 0.95, 0.1)
    x, y = (np.interp(times, range(len(feet)), axis) for axis in zip(*feet, strict=True))
    boxes = np.column_stack((x - 0.04, y - 0.3, x + 0.04, y)).tolist()
    return [(time, box, 0) for time, box in zip((start + times).tolist(), boxes, strict=True)]


def path(feet, start=0.0, person=1, ended=True):
    return 0, person, start, ended, extend(b"", start, positions(feet, start), ended)


def crossed(line, *paths):
    found = crossings(Paths.unpack(list(bridged(paths))), line)
    return list(zip(found.direction.tolist(), found.time.round(1).tolist(), strict=True))


def stayed(*paths):
    found = stays(Paths.unpack(paths), COUNTER)
    return np.column_stack((found.time, found.until, found.ongoing))


def test_in_is_downwards_over_a_line_drawn_rightwards_and_rightwards_over_one_drawn_upwards():
    assert crossed(ACROSS, path([(0.5, 0.4), *[(0.5, 0.8)] * 2, (0.5, 0.4)])) == [
        (1, 0.5),
        (-1, 2.5),
    ]
    assert crossed(UPWARDS, path([(0.3, 0.5), (0.7, 0.5)])) == [(1, 0.5)]


def test_a_box_that_jumps_over_a_line_for_a_moment_does_not_cross_it():
    assert not crossed(ACROSS, path([(0.5, 0.4), (0.5, 0.7), (0.5, 0.4)]))


def test_time_out_of_sight_does_not_make_a_jump_last():
    before, after = path([(0.5, 0.8)] * 2), path([(0.5, 0.4), (0.5, 0.8), (0.5, 0.8)], start=6)
    assert not crossed(ACROSS, before, after)


def test_someone_who_wavers_is_timed_by_how_long_they_spent_on_each_side():
    feet = [(0.5, 0.4), *[(0.5, 0.61)] * 9, (0.5, 0.59), (0.5, 0.8)]
    assert crossed(ACROSS, path(feet)) == [(1, pytest.approx(1.5, abs=0.4))]


def test_a_walk_around_the_end_of_a_line_does_not_cross_it():
    assert not crossed(ACROSS, path([(0.95, 0.4), (0.95, 0.8), (0.5, 0.8)]))


@given(st.lists(st.floats(-0.03, 0.03), min_size=1, max_size=60), st.sampled_from([0.4, 0.8]))
def test_someone_who_loiters_on_a_line_crosses_it_once_at_most(sway, leaves_to):
    feet = [(0.5, 0.4), *((0.5, 0.6 + y) for y in sway), (0.5, leaves_to)]
    assert [way for way, _ in crossed(ACROSS, path(feet))] == [1] * (leaves_to > 0.6)


def test_a_loiterer_whose_track_is_cut_on_the_line_crosses_it_once():
    before, after = path([(0.5, 0.4), (0.5, 0.62)]), path([(0.5, 0.58), (0.5, 0.8)], start=3)
    assert [way for way, _ in crossed(ACROSS, before, after)] == [1]


def test_someone_who_vanishes_just_past_the_line_crossed_it_once_the_track_has_ended():
    feet = [(0.5, 0.8), (0.5, 0.59), (0.5, 0.59)]
    assert not crossed(ACROSS, path(feet, ended=False))
    assert [way for way, _ in crossed(ACROSS, path(feet))] == [-1]


@pytest.mark.parametrize(("person", "start", "count"), [(1, 3, 1), (2, 3, 0), (1, 30, 0)])
def test_a_crossing_behind_a_pillar_counts_if_the_same_person_soon_comes_out(person, start, count):
    before, after = path([(0.2, 0.5), (0.4, 0.5)]), path([(0.6, 0.5), (0.8, 0.5)], start, person)
    assert crossed(UPWARDS, before, after) == [(1, 2.0)] * count


@pytest.mark.parametrize(("start", "count"), [(2, 1), (6, 0)])
def test_someone_who_leaves_by_one_side_and_is_back_by_the_other_went_round(start, count):
    before, after = path([(0.7, 0.5), (0.96, 0.5)]), path([(0.04, 0.5), (0.3, 0.5)], start)
    assert len(crossed(UPWARDS, before, after)) == count


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_camera_that_is_not_upright_counts_the_same_feet_with_the_same_margins(turns):
    walk = positions([(0.3, 0.4), (0.5, 0.7), (0.8, 0.5)])
    filmed = [(time, turned_back(box, 1, 1, turns), turns) for time, box, _ in walk]
    upright, turned = (Paths.unpack([(0, 1, 0, True, extend(b"", 0, w))]) for w in (walk, filmed))
    spots = [turned_back((x, y, x, y), 1, 1, turns)[:2] for x, y in np.c_[upright.x, upright.y]]
    margins = np.c_[upright.margin_x, upright.margin_y]
    assert np.c_[turned.x, turned.y] == pytest.approx(np.array(spots), abs=1e-4)
    assert np.c_[turned.margin_x, turned.margin_y] == pytest.approx(np.roll(margins, turns, 1))


@given(walks)
def test_crossings_alternate_and_a_reversed_line_reverses_them(feet):
    line = (0.5003, 1), (0.5003, 0)
    found = crossed(line, path(feet))
    assert all(np.diff([way for way, _ in found]))
    assert [-way for way, _ in found] == [way for way, _ in crossed(line[::-1], path(feet))]


@given(walks, st.integers(1, 100))
def test_what_was_counted_on_a_path_stays_true_as_it_grows(feet, cut):
    early = extend(b"", 0, positions(feet)[:cut])
    whole = extend(early, 0, positions(feet)[cut:], ended=True)
    so_far = crossed(ACROSS, (0, 1, 0, False, early))
    assert crossed(ACROSS, (0, 1, 0, True, whole))[: len(so_far)] == so_far


@given(st.lists(walks, max_size=5))
def test_paths_count_the_same_together_as_apart(many):
    paths = [path(feet, person=person) for person, feet in enumerate(many)]
    assert crossed(ACROSS, *paths) == [found for one in paths for found in crossed(ACROSS, one)]
    assert stayed(*paths).tolist() == [found for one in paths for found in stayed(one).tolist()]


def test_swaying_at_the_edge_of_a_zone_is_one_stay_and_brushing_past_is_none():
    feet = [(0.4, 0.5), (0.8, 0.5), *[(0.58, 0.5), (0.62, 0.5)] * 5, (0.8, 0.5), (0.4, 0.5)]
    assert stayed(path(feet)) == pytest.approx(np.array([[0.5, 12.5, False]]), abs=0.2)
    assert stayed(path(feet[:-1], ended=False))[0, 2]
    assert not stayed(path([(0.3, 0.5), (0.63, 0.5), (0.3, 0.5)])).size


def test_standing_still_takes_two_points_and_warms_one_cell():
    still = path([(0.75, 0.6)] * 601)
    assert len(still[-1]) == 2 * POINT.itemsize
    assert heat_map(Paths.unpack([still]), 2, 2) == pytest.approx(np.array([[0, 0], [0, 600]]))
