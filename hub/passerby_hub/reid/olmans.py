"""OL-MANS (Zhou, Yu, Tang and Wu): a metric for one probe, learned from negatives alone.

With y_j = negative j - probe, it is the smallest M that has y_j' M y_j >= 2 for every j. By the
dual, M = sum a_j y_j y_j', where a >= 0 maximises 2 sum(a) - a'Ka / 2 and K_ij = (y_i.y_j)^2.
"""

from typing import Literal

import numpy as np

from passerby_hub.reid.vectors import Floats, Rows
from passerby_shared.compiled import compiled

# on: the nearest negatives, between unit vectors, at half weight. published: as in the paper.
# random: as "on", with negatives that take no account of the probe.
Adaptation = Literal["on", "published", "random", "off"]

HARD_NEGATIVES = 100  # per probe. Twenty gain nothing; more cost time
TOLERANCE = 1e-3  # on the margin of 2
MAX_SWEEPS = 200
DAMPING = 0.7  # of each step. All of K is positive, so whole steps overshoot and settle later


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

    It takes the nearest or else the first, which are in random order. With none, distances are 0.
    """

    def __init__(
        self, probe: Floats, negatives: Negatives, clearance: float, nearest: bool = True
    ) -> None:
        self._probe, self._negatives = probe, negatives
        self._products, self._square = negatives.rows @ probe, float(probe @ probe)
        away = negatives.squares - 2 * self._products
        away[(away < clearance - self._square) | (negatives.squares == 0)] = np.inf
        among = np.arange(min(HARD_NEGATIVES, len(away)))
        if nearest:
            among = away.argpartition(min(HARD_NEGATIVES, len(away) - 1))[:HARD_NEGATIVES]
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
