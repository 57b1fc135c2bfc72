import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby_hub.matching.gallery import ROW
from passerby_hub.matching.timing import RECENT_SECONDS, SAMPLED, _departures


@given(st.integers(0, 99), st.sampled_from([3, SAMPLED - 1, 20 * SAMPLED]))
def test_a_sample_of_departures_stands_for_all_and_holds_each_recent_one_on_a_route(seed, count):
    random, rows, routed = np.random.default_rng(seed), np.zeros(count, ROW), np.arange(50) == 7
    rows["camera"], rows["left"] = random.integers(50, size=count), -random.uniform(0, 900, count)
    listed = random.choice(count, 2, replace=False)
    _, lapses, weights = _departures(rows, listed, routed, 0.0)
    others = np.delete(rows, listed)
    due = -others["left"][routed[others["camera"]] & (others["left"] >= -RECENT_SECONDS)]
    assert set(due) <= set(lapses[weights == 1]) and set(lapses) <= set(-others["left"])
    assert weights.sum() == pytest.approx(len(others), rel=0.02 * (count > SAMPLED))
    assert len(lapses) <= SAMPLED + len(due)
