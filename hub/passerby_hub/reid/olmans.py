"""OL-MANS (Zhou, Yu, Tang and Wu): a metric for one probe, learned from negatives alone.

With y_j = negative j - probe, it is the smallest M that has y_j' M y_j >= 2 for every j. By the
dual, M = sum a_j y_j y_j', where a >= 0 maximises 2 sum(a) - a'Ka / 2 and K_ij = (y_i.y_j)^2.
"""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from passerby_hub.reid.estimator import BadArgument, Estimator, check_matrix
from passerby_hub.reid.vectors import Floats, Rows, squared_distances, unit_rows
from passerby_shared.compiled import compiled

# on: the nearest negatives, between unit vectors, at half weight. published: as in the paper.
# random: as "on", with negatives that take no account of the probe.
Adaptation = Literal["on", "published", "random", "off"]

HARD_NEGATIVES = 100  # per probe. Twenty gain nothing; more cost time
TOLERANCE = 1e-2  # on the margin of 2
MAX_SWEEPS = 200
DAMPING = 0.7  # of each step. All of K is positive, so whole steps overshoot and settle later
PROBES_AT_ONCE = 256  # bounds the memory that their distances take
CLEARANCE = 1e-3  # between rows of about unit length, a negative nearer than this is the probe


@dataclass(eq=False)
class OLMANS(Estimator):
    """Re-ranks a gallery with a metric learned for each probe, from crops of other people.

    Args:
        n_negatives: The hard negatives for each probe.
        weight: Of the local distance beside the baseline. The paper has 1.
        normalise: Whether to learn between unit vectors. The paper does not.
        nearest: Whether hard negatives are the nearest to the probe, or else the first.

    Example:
        olmans = OLMANS().fit(negatives)
        distances = olmans.distances(probes, gallery)
    """

    n_negatives: int = HARD_NEGATIVES
    weight: float = 0.5
    normalise: bool = True
    nearest: bool = True

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """X is (n, features) of people who are not the probes. No labels are needed."""
        self._check_counts("n_negatives")
        self._check_amounts("weight")
        rows = check_matrix("X", X)
        self._mean = rows.mean(axis=0)
        self._length = np.sqrt(rows.var(axis=0).sum()) or 1
        self.negatives_, self.n_features_in_ = self._local_space(rows), rows.shape[1]
        return self

    def distances(
        self, probes: ArrayLike, gallery: ArrayLike, baseline: ArrayLike | None = None
    ) -> Floats:
        """(probes, gallery): baseline + weight x local, each over its largest value in the row.

        `baseline` is any other method's distances; by default, squared Euclidean ones.
        """
        local = self.local_distances(probes, gallery)
        if baseline is None:
            baseline = squared_distances(*map(self._standardise, (probes, gallery)))
        table = check_matrix("baseline", baseline).astype(np.float32, copy=False)
        if table.shape != local.shape:
            raise BadArgument(f"baseline must have shape {local.shape}, not {table.shape}")
        table = table - table.min(axis=1, keepdims=True).clip(max=0)
        return table / row_maxima(table) + self.weight * local / row_maxima(local)

    def local_distances(self, probes: ArrayLike, gallery: ArrayLike) -> Floats:
        """(probes, gallery): (g - p)' M (g - p), with each probe's own M."""
        ours = self._local_space(self._check_rows("probes", probes))
        theirs = self._local_space(self._check_rows("gallery", gallery))
        local = np.empty((len(ours), len(theirs)), np.float32)
        for start in range(0, len(ours), PROBES_AT_ONCE):
            table = squared_distances(ours[start : start + PROBES_AT_ONCE], self.negatives_)
            for index, away in enumerate(table, start):
                hard = np.flatnonzero(away >= CLEARANCE)
                if self.nearest and len(hard) > self.n_negatives:
                    hard = hard[away[hard].argpartition(self.n_negatives)]
                negatives = Negatives(self.negatives_[hard[: self.n_negatives]])
                metric = LocalMetric(ours[index], negatives, CLEARANCE, False, self.n_negatives)
                local[index] = metric.distances(theirs)
        return local

    def _local_space(self, rows: np.ndarray) -> Floats:
        return unit_rows(rows).astype(np.float32) if self.normalise else self._standardise(rows)

    def _standardise(self, rows: ArrayLike) -> Floats:
        """Changes no ranking, and keeps float32 accurate whatever the features' range. The
        shift keeps a negative at the mean from being a row of zeros, which is an empty place."""
        return ((rows - self._mean) / self._length + 1e-3).astype(np.float32)


class Negatives:
    """Appearances that are not the probe, with their Gram matrix (4 bytes x rows squared)."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = np.array(rows, np.float32, order="C")
        self.gram = self.rows @ self.rows.T
        self.squares = self.gram.diagonal().copy()

    def __len__(self) -> int:
        return len(self.rows)

    def replace(self, at: Rows, rows: np.ndarray) -> None:
        """Overwrites some rows. A row of zeros is an empty place, which is never used."""
        self.rows[at] = rows
        self.gram[at] = self.rows[at] @ self.rows.T
        self.gram[:, at] = self.gram[at].T
        self.squares[at] = self.gram[at, at]


class LocalMetric:
    """One probe's metric, from negatives that are at least `clearance` away (squared).

    It takes the `count` nearest, or else the first. With none, distances are 0.
    """

    def __init__(
        self,
        probe: Floats,
        negatives: Negatives,
        clearance: float,
        nearest: bool = True,
        count: int = HARD_NEGATIVES,
    ) -> None:
        self._probe, self._negatives = probe, negatives
        self._products, self._square = negatives.rows @ probe, float(probe @ probe)
        away = negatives.squares - 2 * self._products
        away[(away < clearance - self._square) | (negatives.squares == 0)] = np.inf
        among = np.arange(min(count, len(away)))
        if nearest:
            among = away.argpartition(min(count, len(away) - 1))[:count]
            among.sort()  # so that rows of the Gram matrix are read from left to right
        hard = among[away[among] < np.inf]
        weights = _solve(negatives.gram, self._products, self._square, hard, away[hard].argsort())
        taken = weights.nonzero()
        self.support, self.weights = hard[taken], weights[taken]
        self._offsets = self._products[self.support] - self._square

    def distances(self, others: Floats) -> Floats:
        """(g - probe)' M (g - probe) for each row g."""
        with_support = self._negatives.rows[self.support] @ others.T
        return _distances(with_support, others @ self._probe, self._offsets, self.weights)

    def distances_to_first_negatives(self, count: int) -> Floats:
        with_support = self._negatives.gram[self.support, :count]
        return _distances(with_support, self._products[:count], self._offsets, self.weights)


def row_maxima(table: Floats) -> Floats:
    """(rows, 1), never 0."""
    return np.maximum(table.max(axis=1, keepdims=True), np.float32(1e-20))


@compiled
def _distances(
    with_support: Floats, with_probe: Floats, offsets: Floats, weights: Floats
) -> Floats:
    """y_j.(g - probe) = with_support_jg - with_probe_g - offsets_j."""
    distances = np.zeros(len(with_probe), np.float32)
    for j in range(len(weights)):
        for g in range(len(distances)):
            distances[g] += weights[j] * (with_support[j, g] - with_probe[g] - offsets[j]) ** 2
    return distances


@compiled
def _solve(gram: Floats, products: Floats, square: float, hard: Rows, order: Rows) -> Floats:
    """The weights of the `hard` negatives, by coordinate ascent from zero, in that `order`.

    y_i.y_j = gram_ij - products_i - products_j + square. A row of K is formed when its negative
    first takes weight, which many never do.
    """
    count = len(hard)
    kernel, weights = np.empty((count, count), np.float32), np.zeros(count, np.float32)
    gradient, formed = np.full(count, 2, np.float32), np.zeros(count, np.bool_)
    shifts, columns = np.empty(count, np.float32), np.empty(count, np.uint32)
    for j in range(count):
        shifts[j], columns[j] = square / 2 - products[hard[j]], hard[j]
    for _ in range(MAX_SWEEPS):
        largest = np.float32(0)
        for j in order:
            if weights[j] == 0 and gradient[j] <= 0:
                continue
            row = kernel[j]
            if not formed[j]:
                formed[j], known = True, gram[hard[j]]
                for i in range(count):
                    row[i] = (known[columns[i]] + shifts[i] + shifts[j]) ** 2
            step = max(-weights[j], np.float32(DAMPING) * gradient[j] / row[j])
            weights[j] += step
            for i in range(count):
                gradient[i] -= step * row[i]
            largest = max(largest, abs(step) * row[j])
        if largest < DAMPING * TOLERANCE:
            break
    return weights
