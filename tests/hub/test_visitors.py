import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby_hub.store.database import open_for_writing
from passerby_hub.visitors import count_visitors


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    db = open_for_writing(tmp_path_factory.mktemp("store") / "hub.db", durable=False)

    def holding(novelties):
        db.execute("DELETE FROM persons")
        rows = [(n, n, novelty) for n, novelty in enumerate(novelties)]
        db.executemany("INSERT INTO persons (first_seen, last_seen, novelty) VALUES (?,?,?)", rows)
        return db

    yield holding
    db.close()


@given(st.lists(st.floats(0, 1), max_size=30), st.integers(0, 30))
def test_estimates_lie_in_their_interval_and_add_up_over_time(store, novelties, cut):
    db = store(novelties)
    whole = count_visitors(db)
    assert 0 <= whole.low <= round(whole.estimate) <= whole.high <= whole.ids == len(novelties)
    parts = count_visitors(db, until=cut).estimate + count_visitors(db, since=cut).estimate
    assert parts == pytest.approx(whole.estimate)


def test_the_interval_holds_the_truth_19_times_in_20_when_novelty_is_calibrated(store):
    random = np.random.default_rng(0)
    novelties = random.beta(2, 1, 400)
    visitors = count_visitors(store(novelties.tolist()))
    truths = (random.random((4000, 400)) < novelties).sum(axis=1)
    assert 0.93 < np.mean((visitors.low <= truths) & (truths <= visitors.high)) < 0.975
