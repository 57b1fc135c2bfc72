import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby_hub.store.database import open_for_writing
from passerby_hub.store.visitors import count_visitors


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


@pytest.mark.parametrize("error", [1 / 2, 1, 2])
def test_the_interval_holds_the_truth_even_when_all_odds_are_off_by_a_factor(store, error):
    random = np.random.default_rng(0)
    novelties = random.beta(4, 0.5, 400)
    visitors = count_visitors(store(novelties.tolist()))
    true = novelties / (novelties + (1 - novelties) * error)
    truths = (random.random((4000, 400)) < true).sum(axis=1)
    assert np.mean((visitors.low <= truths) & (truths <= visitors.high)) > 0.93
    assert visitors.high - visitors.low < 0.35 * visitors.estimate


def test_the_interval_starts_no_lower_than_the_most_people_seen_at_once(stages):
    stage = stages(least_probability=0.999999)
    stage.visit("door", 0, 1)
    for n in range(4):
        stage.visit("hall", 10 + n, 1, stay=10)
    with stage.play().hub.db as db:
        db.execute("UPDATE persons SET novelty = 0.2")
    visitors = count_visitors(db)
    assert (visitors.low, visitors.estimate, visitors.ids) == (4, 4, 5)
    assert count_visitors(db, until=5).low == 1
