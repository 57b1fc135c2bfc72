from functools import partial

import numpy as np
import pytest
from scipy import optimize

from passerby_hub.reid import weights as module
from passerby_hub.reid.weights import (
    MetricEnsemble,
    cutting_plane,
    margins_of,
    top_constraint,
    triplet_constraint,
)


def margins(seed, probes=8, gallery=14, worth=(0.5, 0.25, 0)):
    """Three base metrics: a good one, a fair one, and noise."""
    distances = np.random.default_rng(seed).random((probes, gallery, len(worth)))
    distances[np.arange(probes), np.arange(probes)] -= worth
    return [margins_of(distances)]


def triplet_loss(table, w):
    return np.maximum(0, 1 - table @ w).mean()


def top_loss(table, w):
    ahead = np.sort(table @ w, axis=1)
    behind = np.maximum(0, 1 - ahead[:, :3]).sum() + np.maximum(0, -ahead[:, 3:]).sum()
    return behind / (3 * len(table))


CASES = [(triplet_constraint, triplet_loss), (partial(top_constraint, k=3), top_loss)]


@pytest.mark.parametrize(("oracle", "loss"), CASES)
@pytest.mark.parametrize(("seed", "nu"), [(0, 3), (1, 100), (2, 1000)])
def test_the_cutting_plane_reaches_the_optimum_of_a_direct_search(oracle, loss, seed, nu):
    [table] = margins(seed)

    def cost(w):
        return abs(w) @ abs(w) / (2 * nu) + loss(table, abs(w))

    options = {"xatol": 1e-7, "fatol": 1e-10, "maxiter": 3000}
    direct = optimize.minimize(cost, np.ones(3), method="Nelder-Mead", options=options)
    w = cutting_plane([table], oracle, nu)
    assert w.min() >= 0
    assert cost(w) == pytest.approx(direct.fun, abs=2 * module.TOLERANCE)
    # The problem is convex, so at the optimum no step that keeps w >= 0 goes downhill.
    steps = np.random.default_rng(0).normal(0, 0.05, (200, 3))
    assert min(cost((w + step).clip(0)) for step in steps) > cost(w) - 2 * module.TOLERANCE


@pytest.mark.parametrize(("oracle", "loss"), CASES)
def test_the_most_violated_constraint_is_tight(oracle, loss):
    [table], w = margins(3), np.array([1.5, 0.4, 2])
    normal, bound = oracle([table], w)
    assert bound - normal @ w == pytest.approx(loss(table, w))


@pytest.mark.parametrize("weighting", ["top", "triplet"])
def test_better_metrics_get_more_weight_and_rank_new_probes_better(weighting):
    w = MetricEnsemble(weighting).learn(margins(0, 150, 150))
    assert w.sum() == pytest.approx(1)
    assert w[0] > w[1] > 0.1 > w[2]
    [unseen] = margins(1, 300, 300)
    assert (unseen @ w > 0).all(axis=1).mean() > (unseen.mean(axis=2) > 0).all(axis=1).mean() + 0.05


def test_the_average_and_useless_metrics_get_equal_weights():
    assert MetricEnsemble("average").learn(margins(0)) == pytest.approx(1 / 3)
    assert MetricEnsemble("top").learn(margins(0, worth=(-2, -2, -2))) == pytest.approx(1 / 3)
