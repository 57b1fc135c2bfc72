import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, optimize

from passerby_hub.reid import openset
from passerby_hub.reid.olmans import HARD_NEGATIVES, LocalMetric, Negatives

X, Y, Z, W = np.eye(4, dtype=np.float32)


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


def sphere(seed, count, size=24):
    return unit(np.random.default_rng(seed).normal(size=(count, size)))


@given(st.integers(0, 99), st.integers(1, 160))
def test_the_solution_is_optimal_and_equals_that_of_least_squares(seed, count):
    probe, *rows = sphere(seed, count + 1)
    metric = LocalMetric(probe, Negatives(rows), 1e-3)
    y = np.array(rows, float) - probe
    hard = np.argsort((y * y).sum(axis=1))[:HARD_NEGATIVES]
    margins = metric.distances(np.array(rows))
    assert metric.weights.min() > 0
    assert margins[hard].min() > 2 - 0.01
    assert margins[metric.support] == pytest.approx(2, abs=0.01)

    factor = linalg.cholesky((y[hard] @ y[hard].T) ** 2, lower=True)
    weights, _ = optimize.nnls(factor.T, linalg.solve(factor, np.full(len(hard), 2.0)))
    others = sphere(seed + 100, 5)
    expected = ((others - probe) @ y[hard].T) ** 2 @ weights
    assert metric.distances(others) == pytest.approx(expected, rel=0.02)


def test_random_negatives_are_the_first_and_not_the_nearest():
    probe, rows = sphere(0, 1)[0], sphere(1, 400)
    assert LocalMetric(probe, Negatives(rows), 1e-3).support.max() >= HARD_NEGATIVES
    assert LocalMetric(probe, Negatives(rows), 1e-3, nearest=False).support.max() < HARD_NEGATIVES


@pytest.mark.parametrize("form", ["on", "published", "random"])
def test_of_two_equally_near_templates_the_one_like_a_known_stranger_scores_worse(form):
    negatives = Negatives(unit(np.array([0.3 * X + Y, W])))
    templates = unit(np.array([X + Y, X + Z]))
    like_stranger, unlike = openset.scores(X, templates, negatives, form)
    assert like_stranger > unlike + 0.2
    assert np.ptp(openset.scores(X, templates, negatives, "off")) == pytest.approx(0)


def test_the_probes_own_person_among_the_negatives_changes_nothing():
    probe, templates, rows = sphere(0, 1)[0], sphere(1, 5), sphere(2, 200)
    own = unit(probe + 0.8 * sphere(3, 1))
    assert openset.scores(probe, templates, Negatives([*rows, *own, probe])) == pytest.approx(
        openset.scores(probe, templates, Negatives(rows)), abs=1e-3
    )


def test_rows_that_roll_in_and_out_score_as_a_table_made_afresh():
    probe, templates, rows = sphere(0, 1)[0], sphere(1, 5), sphere(2, 150)
    rolled = Negatives(np.vstack([rows[:80], sphere(3, 70), np.zeros((10, 24))]))
    before = openset.scores(probe, templates, rolled)
    rolled.replace(np.arange(80, 160), np.vstack([np.zeros((10, 24)), rows[80:]]))
    after = openset.scores(probe, templates, rolled)
    assert after == pytest.approx(openset.scores(probe, templates, Negatives(rows)), abs=1e-3)
    assert abs(after - before).max() > 0.01


def test_without_a_usable_negative_plain_distance_stands_in():
    templates = unit(np.array([X, X + Y, -X]))
    found = openset.scores(X, templates, Negatives([X, 0 * X]))
    assert found == pytest.approx(openset.scores(X, templates, Negatives([Y]), "off"))
    assert np.isfinite(found).all()
    assert (np.diff(found) > 0).all()
