"""OL-MANS (Zhou, Yu, Tang and Wu): a metric for one probe, learned from negatives alone.

With y_j = negative j - probe, it is the smallest M that has y_j' M y_j >= 2 for every j. By the
dual, M = sum a_j y_j y_j', where a >= 0 maximises 2 sum(a) - a'Ka / 2 and K_ij = (y_i.y_j)^2.
"""

from typing import Literal

import numpy as np

from passerby_hub.learning.vectors import Floats, Rows
from passerby_shared.compiled import compiled

# on: the nearest negatives, between unit vectors, at half weight. published: as in the paper.
# random: as "on", with negatives that take no account of the probe.
Adaptation = Literal["on", "published", "random", "off"]

HARD_NEGATIVES = 100  # per probe. Twenty gain nothing; more cost time
TOLERANCE = 1e-3  # on the margin of 2
MAX_SWEEPS = 200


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
        hard = among[away[among].argsort()[: np.isfinite(away[among]).sum()]]
        weights = np.zeros(len(hard))
        solve(negatives.gram, self._products, self._square, hard, weights)
        self.support, self.weights = hard[weights > 0], weights[weights > 0]

    def distances(self, others: Floats) -> np.ndarray:
        """(g - probe)' M (g - probe) for each row g."""
        return self._from_products(
            self._negatives.rows[self.support] @ others.T, others @ self._probe
        )

    def distances_to_first_negatives(self, count: int) -> np.ndarray:
        return self._from_products(
            self._negatives.gram[self.support, :count], self._products[:count]
        )

    def _from_products(self, with_support: Floats, with_probe: Floats) -> np.ndarray:
        along = with_support - with_probe - (self._products[self.support, None] - self._square)
        return self.weights @ (along * along)


@compiled
def solve(gram: Floats, products: Floats, square: float, hard: Rows, weights: np.ndarray) -> None:
    """Coordinate ascent on `weights`, from zero.

    y_i.y_j = gram_ij - products_i - products_j + square. A row of K is formed when its negative
    first takes weight, which most never do.
    """
    count = len(hard)
    kernel = np.empty((count, count))
    gradient, formed = np.empty(count), np.empty(count, np.bool_)
    for j in range(count):
        gradient[j], formed[j] = 2.0, False
    for _ in range(MAX_SWEEPS):
        largest = 0.0
        for j in range(count):
            if weights[j] == 0 and gradient[j] <= 0:
                continue
            if not formed[j]:
                formed[j] = True
                row, shift = gram[hard[j]], square - products[hard[j]]
                for i in range(count):
                    kernel[j, i] = (row[hard[i]] + shift - products[hard[i]]) ** 2
            step = max(-weights[j], gradient[j] / kernel[j, j])
            weights[j] += step
            for i in range(count):
                gradient[i] -= step * kernel[j, i]
            largest = max(largest, abs(step) * kernel[j, j])
        if largest < TOLERANCE:
            return
