import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby_edge.transport.clock import StreamClock, WorkerClock, shifted
from passerby_shared.protocol.messages import Message

BYTES = {"descriptors", "embedding", "thumbnail"}
delays = st.floats(0, 2)


@given(st.floats(-1e6, 1e6), st.lists(st.tuples(delays, delays), min_size=1))
def test_the_offset_is_as_good_as_the_quickest_round_trip(truth, trips):
    clock = WorkerClock()
    for out, back in trips:
        clock.hear(100, 100 + out + truth, 100 + out + back)
    assert abs(clock.offset - truth) <= min(map(sum, trips)) + 1e-6


def test_clocks_that_agree_are_left_alone_and_a_step_is_followed_at_once():
    clock = WorkerClock()
    clock.hear(10, 10.004, 10.01)
    assert (clock.offset, clock.settled) == (0, True)
    clock.hear(20, 20.004 - 300, 20.01)
    assert clock.offset == pytest.approx(-300, abs=0.01)


def test_a_shift_moves_every_time_in_a_message(crowd):
    for body in crowd.step(person=1, track=1, started=1e9, now=1e9 + 1, count=4):
        message = Message(camera="door", spool="s", number=1, time=1e9 + 1, body=body)
        assert "10000000" in message.model_dump_json(exclude={"time": True, "body": BYTES})
        assert "10000000" not in shifted(message, 1e9).model_dump_json(exclude={"body": BYTES})


def errors(captures, stamps, arrivals):
    clock, times = StreamClock(), []
    for stamp, arrival in zip(stamps, arrivals, strict=True):
        clock.hear(stamp, arrival)
        times.append(clock.capture_time(stamp, arrival))
    assert (np.diff(times) > 0).all()
    return np.abs(times - captures)


CAPTURES = 1000 + np.arange(0, 600, 0.04)
JITTERED = np.maximum.accumulate(CAPTURES + np.random.default_rng(0).exponential(0.03, 15000))


@pytest.mark.parametrize("pace", [1, 0.998, 1.002])
def test_jitter_and_a_drifting_camera_clock_are_taken_out(pace):
    assert errors(CAPTURES, CAPTURES * pace - 77, JITTERED)[50:].max() < 0.03


@pytest.mark.parametrize("start", range(1000, 1050, 7))
def test_frames_held_up_by_the_network_keep_their_capture_times(start):
    arrivals = JITTERED.copy()
    arrivals[start : start + 75] = arrivals[start + 75]
    assert errors(CAPTURES, CAPTURES, arrivals)[50:].max() < 0.03


@pytest.mark.parametrize("jump", [-3600, -5, 5, 3600])
def test_a_jump_of_the_timestamps_moves_no_capture_time(jump):
    stamps = CAPTURES + jump * (CAPTURES > 1100)
    assert errors(CAPTURES, stamps, JITTERED)[50:].max() < 0.2
