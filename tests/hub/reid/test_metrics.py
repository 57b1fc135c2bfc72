"""One contract for every base metric, and each solver against an independent statement."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg
from scipy.spatial.distance import cdist

from passerby_hub.reid import metrics, vectors
from passerby_hub.reid.labels import Labels
from passerby_hub.reid.vectors import Vectors

FITS = {**metrics.METRICS, "whitening": metrics.Whitening()}
CUTS = (8, 16)


def crowd(people=80, shots=2, seed=0):
    """24 bytes a crop: every third tells who it is, and the rest are loud noise."""
    random = np.random.default_rng(seed)
    persons = np.arange(people).repeat(shots)
    x = random.normal(128, 35, (len(persons), 24))
    x[:, ::3] = random.normal(128, 20, (people, 8))[persons] + random.normal(0, 3, (len(x), 8))
    cameras = np.arange(len(x)) % 2
    return x.clip(0, 255).astype(np.uint8), Labels(persons, cameras, 0 * persons)


def rank1(z):
    return (cdist(z[::2], z[1::2]).argmin(axis=1) == np.arange(len(z) // 2)).mean()


def fitted(name, x, labels, step=1):
    return FITS[name].learn(Vectors(x, CUTS), labels, np.arange(0, len(x), step))


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize("step", [1, 3], ids=["all", "nystrom"])
def test_a_metric_matches_new_people_better_than_plain_distance(name, step):
    unseen, _ = crowd(seed=1)
    z = fitted(name, *crowd(160), step)(Vectors(unseen))
    assert rank1(z) > rank1(unseen) + (0.02 if name == "whitening" else 0.3)


@pytest.mark.parametrize("name", FITS)
def test_training_rows_come_out_standardised_whether_alone_or_together(name):
    x, labels = crowd()
    project = fitted(name, x, labels)
    z = project(Vectors(x))
    assert z.dtype == np.float32
    assert z.mean(axis=0) == pytest.approx(0, abs=1e-3)
    assert z.var(axis=0).sum() == pytest.approx(1, abs=1e-3)
    assert project(Vectors(x[5:6]))[0] == pytest.approx(z[5], abs=1e-3)
    assert project(Vectors(x[:0])).shape == (0, z.shape[1])


@pytest.mark.parametrize("name", FITS)
@given(st.integers(2, 8), st.integers(2, 3), st.sampled_from(["blank", "copies", "noise"]))
def test_scant_or_degenerate_crops_give_finite_numbers(name, people, shots, kind):
    x, labels = crowd(people, shots)
    x = {"blank": 0 * x, "copies": x[::shots].repeat(shots, axis=0), "noise": x}[kind]
    assert abs(fitted(name, x, labels)(Vectors(crowd(seed=1)[0]))).max() < 1e9


@pytest.mark.parametrize("people", [10, 60], ids=["fewer people than columns", "more"])
def test_discriminants_equal_a_generalised_eigensolver(people):
    x, labels = crowd(people, 4)
    x = x - x.mean(axis=0)
    means = np.array([x[labels.persons == person].mean(axis=0) for person in labels.persons])
    within = (x - means).T @ (x - means)
    values, expected = linalg.eigh(
        means.T @ means, within + 0.1 * np.trace(within) / 24 * np.eye(24)
    )
    ratios, found = metrics.discriminants(x, labels.persons, 0.1, 6)
    assert ratios == pytest.approx(values[::-1][:6])
    assert abs(found) == pytest.approx(abs(expected[:, ::-1][:, :6]), abs=1e-8)


def test_kissme_equals_its_definition_over_listed_pairs():
    x, labels = crowd(40, 3)
    labels = Labels(labels.persons, 0 * labels.cameras, labels.sites)
    i, j = np.array(list(combinations(range(len(x)), 2))).T
    differences, same = x[i].astype(float) - x[j], labels.persons[i] == labels.persons[j]
    inverses = [linalg.inv(d.T @ d / len(d)) for d in (differences[same], differences[~same])]
    values, axes = linalg.eigh(inverses[0] - inverses[1])
    expected = ((differences @ axes) ** 2) @ values.clip(0)
    z = fitted("kissme", x, labels)(Vectors(x))
    found = ((z[i] - z[j]) ** 2).sum(axis=1)
    assert found / found.mean() == pytest.approx(expected / expected.mean(), abs=0.01)


@pytest.mark.parametrize("cached", [10, 1000])
def test_distances_equal_their_definitions_in_each_band(monkeypatch, cached):
    monkeypatch.setattr(vectors, "MAX_CACHED_ROWS", cached)
    monkeypatch.setattr(vectors, "CHUNK", 7)
    x, ours, theirs = crowd(20)[0], np.arange(3, 40), np.array([9, 2, 30])
    x[:, 0] = 0  # an empty bin in both histograms
    source = Vectors(x)
    for index, band in enumerate(np.hsplit(x.astype(float), CUTS)):
        g, h = band[ours, None] ** 2, band[theirs] ** 2
        expected = {
            "euclidean": cdist(band[ours], band[theirs], "sqeuclidean"),
            "chi2": ((g - h) ** 2 / np.maximum(g + h, 1)).sum(axis=2),
        }
        for kind, table in expected.items():
            found = source[ours].distances(source[theirs], kind, CUTS)[index]
            assert found == pytest.approx(table, rel=1e-4)
