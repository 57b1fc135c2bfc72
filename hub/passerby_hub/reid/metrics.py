"""The base metrics. Each is fit(vectors, labels, landmarks) -> Projection, and nothing more.

`landmarks` are the rows that a kernel is measured against, or that principal axes are found from.
With fewer than all rows, that is the Nystrom approximation.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import linalg

from passerby_hub.reid.labels import Labels, centred, group_means
from passerby_hub.reid.projection import Kernel, Projection, deviation, views
from passerby_hub.reid.vectors import Distance, Rows, Vectors

Fit = Callable[[Vectors, Labels, Rows], Projection]

DIMENSIONS = 64  # of each descriptor's projection. More gains nothing, and slows the hub
VIEW_DIMENSIONS = 32  # the same, for each of the four views of a banded kernel
PRINCIPAL_AXES = 384  # of the linear form. More fits the training cameras more closely
# Ridges, as shares of the mean within-person variance. Higher trusts the labels less.
KERNEL_RIDGE = 0.003
LINEAR_RIDGE = 0.3
EMBEDDING_RIDGE = 2.0


def fit_klfda(
    x: Vectors, labels: Labels, landmarks: Rows, distance: Distance, banded: bool = False
) -> Projection:
    """Fisher's discriminant on rows of an RBF kernel (Xiong, Gou, Camps and Sznaier).

    `banded` fits one to each of three bands of the body and one to the whole, so that a bag or an
    occlusion in one band leaves the others' evidence whole.
    """
    anchors, cuts = x[landmarks], x.bands if banded else ()
    widths = [max(float(table.mean()), 1) for table in views(anchors, anchors, distance, cuts)]
    kernel = Kernel(anchors, distance, cuts, tuple(widths))
    count = min(VIEW_DIMENSIONS if cuts else DIMENSIONS, len(np.unique(labels.persons)) - 1)
    shares, means = np.zeros((len(widths), len(anchors), count), np.float32), []
    for share, rows in zip(shares, kernel(x), strict=True):
        _, directions = discriminants(rows, labels.persons, KERNEL_RIDGE, count)
        share[:, : directions.shape[1]] = directions
        z = rows @ share
        scale = 1 / (deviation(z) * len(widths) ** 0.5)
        share *= scale
        means.append(z.mean(axis=0) * scale)
    return Projection(np.hstack(list(shares)), 1, np.hstack(means), kernel)


def fit_linear(x: Vectors, labels: Labels, landmarks: Rows) -> Projection:
    """XQDA (Liao, Hu, Zhu and Li) on principal axes, with each camera's mean taken out."""
    scores, axes = _principal(x, labels, landmarks, PRINCIPAL_AXES)
    ratios, directions = discriminants(scores, labels.persons, LINEAR_RIDGE, DIMENSIONS)
    # Along a direction, KISSME's weight is 1 - (variance within persons) / (variance in all).
    freedom = max(len(x) - len(np.unique(labels.persons)), 1)
    weights = np.maximum(1e-4, 1 - len(x) / (freedom * (1 + ratios)))
    return _collapsed(x, landmarks, axes @ (directions * np.sqrt(weights)))


def fit_kissme(x: Vectors, labels: Labels, landmarks: Rows) -> Projection:
    """M = inv(covariance of same-person differences) - inv(that of strangers'), made positive.

    After Koestinger, Hirzer, Wohlhart, Roth and Bischof.
    """
    freedom = len(x) - len(np.unique(labels.persons))
    scores, axes = _principal(x, labels, landmarks, np.clip(freedom // 3, 1, DIMENSIONS))
    _, person, sizes = group_means(scores, labels.persons)
    within = centred(scores, labels.persons) * np.sqrt(sizes[person])[:, None]
    # Over a set of n rows, the pairs' sum of (a - b)(a - b)' is n times the rows' scatter.
    same, everyone = within.T @ within, len(x) * scores.T @ scores
    pairs = (sizes * (sizes - 1)).sum() / 2
    strangers = (everyone - same) / (len(x) * (len(x) - 1) / 2 - pairs)
    values, vectors = linalg.eigh(linalg.pinvh(same / pairs) - linalg.pinvh(strangers))
    return _collapsed(x, landmarks, axes @ (vectors * np.sqrt(np.maximum(values, 0))))


def fit_whitening(x: Vectors, labels: Labels, landmarks: Rows) -> Projection:
    """For the embedding: damps the directions along which one person's crops differ."""
    within = centred(x.stored().astype(np.float32), labels.persons)
    return Projection.linear(whitener(within, EMBEDDING_RIDGE), x)


def whitener(differences: np.ndarray, ridge: float) -> np.ndarray:
    """(the rows' scatter + ridge) to the power -1/2."""
    scatter = (differences.T @ differences).astype(np.float64)
    values, vectors = linalg.eigh(_ridged(scatter, ridge), driver="evd")
    return (vectors / np.sqrt(values)) @ vectors.T


METRICS: dict[str, Fit] = {
    "klfda-bands": partial(fit_klfda, distance="euclidean", banded=True),
    "klfda": partial(fit_klfda, distance="euclidean"),
    "klfda-chi2": partial(fit_klfda, distance="chi2"),
    "kissme": fit_kissme,
    "linear": fit_linear,
}


def discriminants(
    rows: np.ndarray, persons: Rows, ridge: float, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The largest solutions of Sb v = e (Sw + ridge) v, with v'(Sw + ridge)v = 1: (e, columns v).

    Sb has a rank below the number of persons, so the work is one Cholesky factor and a small eigh.
    """
    means, person, sizes = group_means(rows, persons)
    within = rows - means[person]
    scatter = _ridged((within.T @ within).astype(np.float64), ridge)
    factor = linalg.cholesky(scatter.T, lower=True, overwrite_a=True, check_finite=False)
    solve = partial(linalg.solve_triangular, factor, lower=True, check_finite=False)
    whitened = solve(((means - rows.mean(axis=0)) * np.sqrt(sizes)[:, None]).T)  # a column a person
    count = min(count, len(means) - 1, rows.shape[1])
    if len(means) < rows.shape[1]:
        ratios, mixes = _largest(whitened.T @ whitened, count)
        vectors = whitened @ mixes / np.sqrt(ratios)
    else:
        ratios, vectors = _largest(whitened @ whitened.T, count)
    return ratios, solve(vectors, trans="T")


def _ridged(scatter: np.ndarray, ridge: float) -> np.ndarray:
    scatter[np.diag_indices_from(scatter)] += ridge * max(scatter.diagonal().mean(), 1e-9)
    return scatter


def _largest(symmetric: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` eigenvalues with their vectors, largest first, less those that are rounding."""
    values, vectors = linalg.eigh(symmetric, driver="evd")
    count = max(1, min(count, int((values > 1e-6 * values[-1]).sum())))
    return np.maximum(values[::-1][:count], 1e-30), vectors[:, ::-1][:, :count]


def _principal(
    x: Vectors, labels: Labels, landmarks: Rows, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Camera-centred scores on the principal axes, and those axes as mixes of the landmarks.

    Found from distances alone: for a mix that sums to 0, x.(mix of landmarks) = -D(x) mix / 2 + c.
    """
    products = x.distances(x[landmarks], "euclidean")[0] / -2
    cameras = labels.cameras[landmarks]
    values, vectors = _largest(centred(centred(products[landmarks], cameras).T, cameras), count)
    axes = centred(vectors / np.sqrt(values), cameras)
    return centred((products @ axes).astype(np.float64), labels.cameras), axes


def _collapsed(x: Vectors, landmarks: Rows, mixes: np.ndarray) -> Projection:
    """A linear map from mixes of landmarks, which then need not be kept."""
    anchors = x[landmarks].stored().astype(np.float32)
    anchors -= anchors.mean(axis=0)
    return Projection.linear(anchors.T @ mixes.astype(np.float32), x)
