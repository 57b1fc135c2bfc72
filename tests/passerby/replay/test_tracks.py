import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby.replay import tracks

TIMES = np.arange(5000) / 25


def rows(positions, persons):
    found = tracks.boxes(TIMES, np.array(positions, float).reshape(-1, 7), persons)
    return np.concatenate([np.empty((0, 7)), *found])


def test_boxes_move_evenly_between_positions_and_stop_at_the_ends():
    found = rows([(1, 0.04, 0, 0, 0.2, 1, 1), (1, 0.2, 0.4, 0, 0.6, 1, 0.6)], {1: 7})
    assert found[:, :2].tolist() == [[frame, 7] for frame in range(1, 6)]
    assert np.allclose(found[:, 2], [0, 0.1, 0.2, 0.3, 0.4])


def test_of_one_persons_two_boxes_on_a_frame_the_surer_stays():
    found = rows([(1, 0, 0, 0, 1, 1, 0.5), (2, 0, 0.5, 0, 1, 1, 0.9)], {1: 7, 2: 7})
    assert found.tolist() == [[0, 7, 0.5, 0, 1, 1, 0.9]]


@pytest.mark.parametrize(
    ("left", "resumed", "person", "frames"),
    [(0.2, 2, 7, 51), (0.2, 4, 7, 2), (0, 2, 7, 2), (0.2, 2, 8, 2)],
    ids=["short", "long", "at the side", "someone else"],
)
def test_only_a_short_gap_within_the_picture_is_bridged(left, resumed, person, frames):
    positions = [(1, 0, left, 0, 0.4, 1, 1), (2, resumed, 0.4, 0, 0.6, 1, 1)]
    assert len(rows(positions, {1: 7, 2: person})) == frames


@given(st.lists(st.tuples(st.integers(1, 3), *[st.integers(-50, 5050)] * 2), max_size=8))
def test_each_person_has_one_box_on_just_the_frames_of_their_tracks(spans):
    positions = [(n, at / 25, 0, 0, 1, 1, 1) for n, span in enumerate(spans) for at in span[1:]]
    found = rows(positions, {number: span[0] for number, span in enumerate(spans)})
    expected = {
        (frame, person)
        for person, *ends in spans
        for frame in range(max(min(ends), 0), min(max(ends) + 1, len(TIMES)))
    }
    assert list(map(tuple, found[:, :2].tolist())) == sorted(expected)
