"""The base metrics. Each is fit(vectors, labels, landmarks) -> Projection, and nothing more.

`landmarks` are the rows that a kernel is measured against, or that principal axes are found from.
With fewer than all rows, that is the Nystrom approximation.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import linalg

from passerby_hub.learning.labels import Labels, centred, group_means
from passerby_hub.learning.projection import Kernel, Projection
from passerby_hub.learning.vectors import Distance, Rows, Vectors

Fit = Callable[[Vectors, Labels, Rows], Projection]

DIMENSIONS = 64  # of each descriptor's projection. More gains nothing, and slows the hub
PRINCIPAL_AXES = 384  # of the linear form. More fits the training cameras more closely
# Ridges, as shares of the mean within-person variance. Higher trusts the labels less.
KERNEL_RIDGE = 0.01
LINEAR_RIDGE = 0.3
EMBEDDING_RIDGE = 2.0


def fit_klfda(x: Vectors, labels: Labels, landmarks: Rows, distance: Distance) -> Projection:
    """Fisher's discriminant on rows of an RBF kernel (Xiong, Gou, Camps and Sznaier)."""
    anchors = x[landmarks]
    kernel = Kernel(anchors, distance, max(float(anchors.distances(anchors, distance).mean()), 1))
    rows = kernel(x)
    _, directions = discriminants(rows, labels.persons, KERNEL_RIDGE)
    return Projection.standardised(directions, rows, kernel)


def fit_linear(x: Vectors, labels: Labels, landmarks: Rows) -> Projection:
    """XQDA (Liao, Hu, Zhu and Li) on principal axes, with each camera's mean taken out."""
    scores, axes = _principal(x, labels, landmarks, PRINCIPAL_AXES)
    ratios, directions = discriminants(scores, labels.persons, LINEAR_RIDGE)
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


def fit_whitening(
    x: Vectors, labels: Labels, landmarks: Rows, ridge: float = EMBEDDING_RIDGE
) -> Projection:
    """For the embedding: damps the directions along which one person's crops differ."""
    within = centred(centred(x.stored().astype(np.float64), labels.cameras), labels.persons)
    values, vectors = linalg.eigh(_ridged(within.T @ within, ridge))
    return Projection.standardised((vectors / np.sqrt(values)) @ vectors.T, x)


METRICS: dict[str, Fit] = {
    "klfda": partial(fit_klfda, distance="euclidean"),
    "klfda-chi2": partial(fit_klfda, distance="chi2"),
    "kissme": fit_kissme,
    "linear": fit_linear,
}


def discriminants(rows: np.ndarray, persons: Rows, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """The largest solutions of Sb v = e (Sw + ridge) v, with v'(Sw + ridge)v = 1: (e, columns v).

    Sb has a rank below the number of persons, so the work is one Cholesky factor and an SVD.
    """
    means, person, sizes = group_means(rows, persons)
    within = rows - means[person]
    factor = linalg.cholesky(_ridged((within.T @ within).astype(np.float64), ridge), lower=True)
    between = (means - rows.mean(axis=0)) * np.sqrt(sizes)[:, None]
    whitened = linalg.solve_triangular(factor, between.T, lower=True)  # (columns, persons)
    count = min(DIMENSIONS, len(means) - 1, rows.shape[1])
    if len(means) < rows.shape[1]:
        ratios, mixes = _largest(whitened.T @ whitened, count)
        vectors = whitened @ mixes / np.sqrt(ratios)
    else:
        ratios, vectors = _largest(whitened @ whitened.T, count)
    return ratios, linalg.solve_triangular(factor, vectors, lower=True, trans="T")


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
    products = x.distances(x[landmarks], "euclidean") / -2
    cameras = labels.cameras[landmarks]
    values, vectors = _largest(centred(centred(products[landmarks], cameras).T, cameras), count)
    axes = centred(vectors / np.sqrt(values), cameras)
    return centred((products @ axes).astype(np.float64), labels.cameras), axes


def _collapsed(x: Vectors, landmarks: Rows, mixes: np.ndarray) -> Projection:
    """A linear map from mixes of landmarks, which then need not be kept."""
    anchors = x[landmarks].stored().astype(np.float32)
    anchors -= anchors.mean(axis=0)
    return Projection.standardised(anchors.T @ mixes.astype(np.float32), x)
