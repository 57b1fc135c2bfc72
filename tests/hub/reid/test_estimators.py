"""passerby.reid as a researcher uses it: plain arrays, and scikit-learn's own tools."""

import doctest
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from passerby import PasserbyError, Reidentifier
from passerby.reid import (
    KISSME,
    KLFDA,
    OLMANS,
    XQDA,
    MetricEnsemble,
    Whitening,
    cmc,
    mean_average_precision,
)
from passerby_hub.reid import cmc as cmc_module
from tests.hub.reid.test_metrics import crowd, rank1

METRICS = [KISSME(), KLFDA(), KLFDA(bands=(8, 16)), KLFDA(distance="chi2"), XQDA(), Whitening(0.1)]
(X, LABELS), (UNSEEN, _) = crowd(160), crowd(seed=1)
Y = LABELS.persons


@pytest.mark.parametrize(
    "estimator", [*METRICS, OLMANS(20), MetricEnsemble(k=3), Reidentifier("hs")]
)
def test_a_clone_has_the_same_parameters(estimator):
    assert clone(estimator).get_params() == estimator.get_params()
    with pytest.raises(ValueError, match="no parameter 'colour'"):
        clone(estimator).set_params(colour=1)


@pytest.mark.parametrize("metric", METRICS, ids=repr)
def test_a_metric_learns_in_a_pipeline_and_survives_pickling(metric):
    scaler = StandardScaler(with_mean=False)
    pipeline = make_pipeline(scaler, clone(metric)).fit(X, [f"person {y}" for y in Y])
    z = pickle.loads(pickle.dumps(pipeline)).transform(UNSEEN)
    assert rank1(z) > rank1(UNSEEN) + 0.3
    found = pipeline[-1].distances(*map(scaler.transform, (UNSEEN[:3], UNSEEN)))
    assert found == pytest.approx(cdist(z[:3], z, "sqeuclidean"), abs=1e-3)


@pytest.mark.parametrize("metric", METRICS, ids=repr)
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e5)])
def test_the_features_units_do_not_matter(metric, scale, shift):
    shift *= getattr(metric, "distance", "") != "chi2"
    plain = clone(metric).fit(X, Y).distances(UNSEEN, UNSEEN)
    known, unseen = (rows * float(scale) + shift for rows in (X, UNSEEN))
    assert clone(metric).fit(known, Y).distances(unseen, unseen) == pytest.approx(plain, abs=0.03)


def test_a_grid_search_finds_the_better_ridge():
    search = GridSearchCV(XQDA(), {"ridge": [1e3, 0.01]}, cv=GroupKFold(2)).fit(X, Y, groups=Y)
    assert search.best_params_ == {"ridge": 0.01}


@pytest.mark.parametrize("metric", [KISSME(), KLFDA(), XQDA(), Whitening(), OLMANS()], ids=repr)
def test_scikit_learns_own_checks_pass(metric):
    with pytest.warns(UserWarning, match="does not inherit"):
        check_estimator(metric, on_skip=None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: KISSME().transform(X), "not fitted"),
        (lambda: KISSME().fit(X, Y[1:]), "y must hold 320 labels"),
        (lambda: KISSME().fit(X, range(320)), "one of them twice"),
        (lambda: KISSME(0).fit(X, Y), "n_components must be a whole number"),
        (lambda: XQDA().fit(X, Y).transform(X[:, 1:]), "23 features"),
        (lambda: XQDA().fit(X * np.nan, Y), "NaN"),
        (lambda: KLFDA(distance="chi2").fit(-1.0 * X, Y), "needs histograms"),
        (lambda: KLFDA(bands=(30,)).fit(X, Y), "bands must be rising"),
        (lambda: OLMANS().fit(X).distances(X, X, np.eye(2)), "baseline must have shape"),
        (lambda: MetricEnsemble("best").fit([np.eye(4)]), "weighting must be one of"),
        (lambda: MetricEnsemble().fit([np.eye(4), np.eye(5)]), "of one shape"),
        (lambda: cmc(np.eye(2), [1, 2], [3, 4]), "no probe has a match"),
        (lambda: cmc(np.eye(2), [1, 2]), "give both"),
    ],
)
def test_a_mistake_is_a_value_error_that_names_it(call, message):
    with pytest.raises(ValueError, match=message) as raised:
        call()
    assert isinstance(raised.value, PasserbyError)


@pytest.mark.parametrize("weighting", ["top", "triplet"])
def test_the_ensemble_weighs_distance_matrices_whatever_their_range_and_order(weighting):
    random = np.random.default_rng(0)
    tables = random.random((3, 100, 120)) - np.multiply.outer([0.5, 0.25, 0], np.eye(100, 120))
    weights = MetricEnsemble(weighting).fit(tables).weights_
    assert weights[0] > weights[1] > 0.1 > weights[2]
    order = random.permutation(120)
    shuffled = [
        table[:, order] * scale for table, scale in zip(tables, (1e-3, 1, 1e3), strict=True)
    ]
    ensemble = MetricEnsemble(weighting).fit(shuffled, range(100), order)
    assert ensemble.weights_ == pytest.approx(weights, abs=0.01)
    assert cmc(ensemble.transform(tables))[0] > cmc(tables.mean(axis=0))[0]


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_olmans_pushes_each_hard_negative_out_to_the_margin(scale):
    probes, negatives = np.split(scale * np.random.default_rng(0).normal(5, 1, (153, 20)), [3])
    olmans = OLMANS(n_negatives=150, normalise=False).fit(negatives)
    assert olmans.local_distances(probes, negatives).min(axis=1) == pytest.approx(2, abs=0.02)
    assert olmans.distances(probes, probes).argmin(axis=1).tolist() == [0, 1, 2]


@given(st.integers(0, 999))
def test_cmc_and_map_equal_their_definitions(seed):
    random = np.random.default_rng(seed)
    table, probes = random.random((6, 12)), random.integers(0, 4, 6)
    gallery = random.permutation(12) % 4
    hits = gallery[table.argsort(axis=1)] == probes[:, None]
    assert cmc(table, probes, gallery) == pytest.approx((hits.cumsum(axis=1) > 0).mean(axis=0))
    each = [
        average_precision_score(gallery == p, -row) for p, row in zip(probes, table, strict=True)
    ]
    assert mean_average_precision(table, probes, gallery) == pytest.approx(np.mean(each))


def test_the_docstrings_examples_hold():
    assert doctest.testmod(cmc_module) == (0, 2)
