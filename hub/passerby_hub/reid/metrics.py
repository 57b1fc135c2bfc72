"""The base metrics. Each learns a projection under which its distance is Euclidean.

`fit` and `transform` take plain arrays. Training calls `learn`, which `fit` calls too.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from passerby_hub.reid.estimator import BadArgument, Estimator, check_labels, check_matrix
from passerby_hub.reid.labels import Labels, one_site
from passerby_hub.reid.projection import Kernel, Projection, band_distances, deviation
from passerby_hub.reid.vectors import Cuts, Distance, Floats, Rows, Vectors, squared_distances
from passerby_shared.centring import centred, group_means

DIMENSIONS = 64  # of each descriptor's projection. More gains nothing, and slows the hub
LANDMARKS = 2000  # more fit a large set better; the hub's time and the model file grow in step
EMBEDDING_RIDGE = 2.0
TYPICAL_VALUE = 64.0  # a caller's features are scaled to the range of our byte descriptors


@dataclass(eq=False, kw_only=True)
class Metric(Estimator, ABC):
    """What the base metrics share.

    Args:
        n_landmarks: The most rows that a kernel is measured against, or that principal axes are
            found from. With fewer than all rows, that is the Nystrom approximation.
        random_state: Seeds the choice of landmarks.
    """

    n_landmarks: int = LANDMARKS
    random_state: int | None = 0

    @abstractmethod
    def learn(self, x: Vectors, labels: Labels, landmarks: Rows) -> Projection: ...

    def fit(self, X: ArrayLike, y: ArrayLike, cameras: ArrayLike | None = None) -> Self:
        """X is (n, features), and y says who each row shows. KISSME and XQDA leave the
        differences between `cameras` out of what they learn."""
        self._check_counts("n_landmarks")
        rows = self._prepare(check_matrix("X", X))
        known = np.zeros(len(rows)) if cameras is None else cameras
        labels = one_site(
            check_labels("y", y, len(rows)), check_labels("cameras", known, len(rows))
        )
        if not 1 < (count := labels.persons.max() + 1) < len(rows):
            raise BadArgument(
                f"y must name at least two persons, and one of them twice: it has {count} classes "
                f"in {len(rows)} samples"
            )
        offset = self._origin(rows)
        scale = TYPICAL_VALUE / (np.sqrt(np.mean((rows - offset) ** 2, dtype=float)) or 1)
        x = Vectors(((rows - offset) * scale).astype(np.float32), self._cuts(rows.shape[1]))
        random = np.random.default_rng(self.random_state)
        projection = self.learn(x, labels, np.sort(labels.sample(self.n_landmarks, random)))
        x.release()
        self.projection_, self.n_features_in_ = projection, rows.shape[1]
        self._offset, self._scale = offset, scale
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """(n, components). The learned distance is Euclidean between these rows."""
        rows = self._prepare(self._check_rows("X", X))
        return self.projection_(Vectors(((rows - self._offset) * self._scale).astype(np.float32)))

    def fit_transform(self, X: ArrayLike, y: ArrayLike, cameras: ArrayLike | None = None) -> Floats:
        return self.fit(X, y, cameras).transform(X)

    def distances(self, probes: ArrayLike, gallery: ArrayLike) -> Floats:
        """(probes, gallery): squared distances under the learned metric."""
        return squared_distances(self.transform(probes), self.transform(gallery))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Single-shot rank-1 among these rows, from 0 to 1."""
        z = self.transform(X)
        labels = one_site(check_labels("y", y, len(z)), np.zeros(len(z)))
        trial = labels.draw_trial(np.random.default_rng(self.random_state))
        if not len(trial.probes):
            raise BadArgument("y must name a person twice, or there is nobody to look for")
        nearest = squared_distances(z[trial.probes], z[trial.gallery]).argmin(axis=1)
        return float(np.mean(nearest == np.arange(len(nearest))))

    def _prepare(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def _origin(self, rows: np.ndarray) -> np.ndarray:
        return rows.mean(axis=0)

    def _cuts(self, columns: int) -> Cuts:
        return ()


@dataclass(eq=False)
class KLFDA(Metric):
    """Fisher's discriminant on the rows of an RBF kernel (Xiong, Gou, Camps and Sznaier, 2014),
    without LFDA's local affinities. The kernel's width is the mean distance between landmarks.

    Args:
        n_components: The most dimensions of the projection, for each band.
        distance: "euclidean", or "chi2" for histograms.
        ridge: As a share of the mean within-person variance. Higher trusts the labels less.
        bands: Columns at which to split the features into parts of the body, each with a
            discriminant of its own beside that of the whole: an occlusion then spoils only one.
            True takes the bands of passerby's own descriptors.

    Example:
        distances = KLFDA(distance="chi2").fit(histograms, persons).distances(probes, gallery)
    """

    n_components: int = DIMENSIONS
    distance: Distance = "euclidean"
    ridge: float = 0.003
    bands: Cuts | bool = False

    def learn(self, x: Vectors, labels: Labels, landmarks: Rows) -> Projection:
        self._check_counts("n_components")
        self._check_amounts("ridge")
        anchors, cuts = x[landmarks], x.bands if self.bands else ()
        tables = band_distances(anchors, anchors, self.distance, cuts)
        widths = [max(float(table.mean()), 1) for table in tables]
        kernel = Kernel(anchors, self.distance, cuts, tuple(widths))
        count = min(self.n_components, len(np.unique(labels.persons)) - 1)
        matrices, means = np.zeros((len(widths), len(anchors), count), np.float32), []
        for matrix, rows in zip(matrices, kernel(x), strict=True):
            _, directions = discriminants(rows, labels.persons, self.ridge, count)
            matrix[:, : directions.shape[1]] = directions
            z = rows @ matrix
            scale = 1 / (deviation(z) * len(widths) ** 0.5)
            matrix *= scale
            means.append(z.mean(axis=0) * scale)
        return Projection(np.hstack(list(matrices)), 1, np.hstack(means), kernel)

    def _prepare(self, rows: np.ndarray) -> np.ndarray:
        if self.distance not in ("euclidean", "chi2"):
            raise BadArgument(f"distance must be 'euclidean' or 'chi2', not {self.distance!r}")
        if self.distance == "euclidean":
            return rows
        if rows.min() < 0:
            raise BadArgument("X has negative values, and distance='chi2' needs histograms")
        return np.sqrt(rows)  # the form in which our descriptors are stored

    def _origin(self, rows: np.ndarray) -> np.ndarray:
        return super()._origin(rows) * (self.distance == "euclidean")

    def _cuts(self, columns: int) -> Cuts:
        cuts = () if isinstance(self.bands, bool) else tuple(self.bands)
        if (np.diff([0, *cuts, columns]) <= 0).any():
            raise BadArgument(f"bands must be rising columns from 1 to {columns - 1}, not {cuts}")
        return cuts


@dataclass(eq=False)
class XQDA(Metric):
    """Cross-view quadratic discriminant analysis (Liao, Hu, Zhu and Li, 2015), on principal axes.

    Args:
        n_components: The most dimensions of the projection.
        n_axes: The principal axes that it works on. More fit the training cameras more closely.
        ridge: As a share of the mean within-person variance. Higher trusts the labels less.

    Example:
        embedded = XQDA().fit(features, persons, cameras).transform(others)
    """

    n_components: int = DIMENSIONS
    n_axes: int = 384
    ridge: float = 0.3

    def learn(self, x: Vectors, labels: Labels, landmarks: Rows) -> Projection:
        self._check_counts("n_components", "n_axes")
        self._check_amounts("ridge")
        scores, axes = _principal_axes(x, labels, landmarks, self.n_axes)
        ratios, directions = discriminants(scores, labels.persons, self.ridge, self.n_components)
        # Along a direction, KISSME's weight is 1 - (variance within persons) / (variance in all).
        freedom = max(len(x) - len(np.unique(labels.persons)), 1)
        weights = np.maximum(1e-4, 1 - len(x) / (freedom * (1 + ratios)))
        return _linear_map(x, landmarks, axes @ (directions * np.sqrt(weights)))


@dataclass(eq=False)
class KISSME(Metric):
    """KISSME (Koestinger, Hirzer, Wohlhart, Roth and Bischof, 2012), on principal axes.

    M = inv(covariance of one person's differences) - inv(that of two persons'), with its negative
    eigenvalues set to 0.

    Args:
        n_components: The most principal axes. Fewer are taken where there are too few pairs to
            estimate a covariance: one axis for every three.

    Example:
        distances = KISSME(n_components=34).fit(features, persons).distances(probes, gallery)
    """

    n_components: int = DIMENSIONS

    def learn(self, x: Vectors, labels: Labels, landmarks: Rows) -> Projection:
        self._check_counts("n_components")
        _, person, sizes = np.unique(labels.persons, return_inverse=True, return_counts=True)
        count = np.clip((len(x) - len(sizes)) // 3, 1, self.n_components)
        scores, axes = _principal_axes(x, labels, landmarks, count)
        within = centred(scores, labels.persons) * np.sqrt(sizes[person])[:, None]
        # Over a set of n rows, the pairs' sum of (a - b)(a - b)' is n times the rows' scatter.
        same, everyone = within.T @ within, len(x) * scores.T @ scores
        pairs = (sizes * (sizes - 1)).sum() / 2
        different = (everyone - same) / (len(x) * (len(x) - 1) / 2 - pairs)
        values, vectors = linalg.eigh(linalg.pinvh(same / pairs) - linalg.pinvh(different))
        return _linear_map(x, landmarks, axes @ (vectors * np.sqrt(np.maximum(values, 0))))


@dataclass(eq=False)
class Whitening(Metric):
    """Within-class whitening: damps the directions along which one person's crops differ. It
    suits a network's embedding.

    Args:
        ridge: As a share of the mean within-person variance. Higher changes the features less.

    Example:
        whitened = Whitening().fit(embeddings, persons).transform(others)
    """

    ridge: float = EMBEDDING_RIDGE

    def learn(self, x: Vectors, labels: Labels, landmarks: Rows) -> Projection:
        self._check_amounts("ridge")
        within = centred(x.stored().astype(np.float32), labels.persons)
        return Projection.linear(whitener(within, self.ridge), x)


METRICS: dict[str, Metric] = {  # by the name that --metric takes
    "klfda-bands": KLFDA(DIMENSIONS // 2, bands=True),
    "klfda": KLFDA(),
    "klfda-chi2": KLFDA(distance="chi2"),
    "kissme": KISSME(),
    "linear": XQDA(),
}


def whitener(differences: np.ndarray, ridge: float) -> np.ndarray:
    """(the rows' scatter + ridge) to the power -1/2."""
    scatter = (differences.T @ differences).astype(np.float64)
    values, vectors = linalg.eigh(_add_ridge(scatter, ridge), driver="evd")
    return (vectors / np.sqrt(values)) @ vectors.T


def discriminants(
    rows: np.ndarray, persons: Rows, ridge: float, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The largest solutions of Sb v = e (Sw + ridge) v, with v'(Sw + ridge)v = 1: (e, columns v).

    Sb has a rank below the number of persons, so the work is one Cholesky factor and a small eigh.
    """
    _, person, sizes = np.unique(persons, return_inverse=True, return_counts=True)
    means = group_means(rows, person, len(sizes))
    within = rows - means[person]
    scatter = _add_ridge((within.T @ within).astype(np.float64), ridge)
    factor = linalg.cholesky(scatter.T, lower=True, overwrite_a=True, check_finite=False)
    solve = partial(linalg.solve_triangular, factor, lower=True, check_finite=False)
    whitened = solve(((means - rows.mean(axis=0)) * np.sqrt(sizes)[:, None]).T)  # a column a person
    count = min(count, len(means) - 1, rows.shape[1])
    if len(means) < rows.shape[1]:
        ratios, mixes = _top_eigenpairs(whitened.T @ whitened, count)
        vectors = whitened @ mixes / np.sqrt(ratios)
    else:
        ratios, vectors = _top_eigenpairs(whitened @ whitened.T, count)
    return ratios, solve(vectors, trans="T")


def _add_ridge(scatter: np.ndarray, ridge: float) -> np.ndarray:
    scatter[np.diag_indices_from(scatter)] += ridge * max(scatter.diagonal().mean(), 1e-9)
    return scatter


def _top_eigenpairs(symmetric: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` eigenvalues and their vectors, largest first, without rounding noise."""
    values, vectors = linalg.eigh(symmetric, driver="evd")
    count = max(1, min(count, int((values > 1e-6 * values[-1]).sum())))
    return np.maximum(values[::-1][:count], 1e-30), vectors[:, ::-1][:, :count]


def _principal_axes(
    x: Vectors, labels: Labels, landmarks: Rows, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Camera-centred scores on the principal axes, and those axes as mixes of the landmarks.

    Found from distances alone: for a mix that sums to 0, x.(mix of landmarks) = -D(x) mix / 2 + c.
    """
    products = x.distances(x[landmarks], "euclidean")[0] / -2
    cameras = labels.cameras[landmarks]
    gram = centred(centred(products[landmarks], cameras).T, cameras)
    values, vectors = _top_eigenpairs(gram, count)
    axes = centred(vectors / np.sqrt(values), cameras)
    return centred((products @ axes).astype(np.float64), labels.cameras), axes


def _linear_map(x: Vectors, landmarks: Rows, mixes: np.ndarray) -> Projection:
    """A matrix from mixes of landmarks, which then need not be kept."""
    anchors = x[landmarks].stored().astype(np.float32)
    anchors -= anchors.mean(axis=0)
    return Projection.linear(anchors.T @ mixes.astype(np.float32), x)
