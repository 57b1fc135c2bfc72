"""What a camera adds to everyone's appearance, learned from its own traffic."""

from dataclasses import dataclass
from math import prod
from statistics import fmean

import numpy as np

from passerby_shared.compiled import compiled

SHRINKAGE = 3.0  # imagined unbiased persons; fewer learns sooner, and mistakes looks for light
REMEMBERED = 128  # persons
FEWEST_REMEMBERED = 16
LIGHT_SECONDS = 7200.0  # beyond the fewest, older persons were seen in another light
FEWEST_NEIGHBOURS = 24
SAME_LOOK = (0.7, 0.85)  # cosines over which two persons turn from distinct into duplicates


@dataclass(frozen=True, slots=True)
class Settled:
    """A camera's bias as it was when a row left the recent persons."""

    mean: np.ndarray
    unknown: float = 0.0


class Bias:
    """The mean of a camera's recent persons, each held as a gallery row.

    A regular whose visits were never linked is counted once: otherwise the mean would become
    that person, and subtracting it would erase them.
    """

    def __init__(self, size: int) -> None:
        self.mean = np.zeros(size, np.float32)
        self.unknown = 1.0  # the share of the camera's true bias that `mean` does not take out yet
        self._members: dict[int, tuple[float, float, np.ndarray]] = {}  # row: time, share, vector
        self._usual, self._neighbourhoods = 0.0, 0
        self._sum, self._count = np.zeros(size), 0.0

    def rows(self) -> list[int]:
        return list(self._members)

    def add(
        self, row: int, time: float, vector: np.ndarray, trust: float, cosines: np.ndarray
    ) -> list[int]:
        """`cosines` are with the other members. Returns the rows that it pushed out."""
        low, high = SAME_LOOK
        share = trust * prod(max(high - c, 0) / (high - low) for c in cosines.tolist() if c > low)
        self._members[row] = time, share, vector
        self._shift(share, vector)
        pushed_out = []
        while len(self._members) > FEWEST_REMEMBERED:
            oldest, (seen, _, _) = next(iter(self._members.items()))
            if len(self._members) <= REMEMBERED and time - seen < LIGHT_SECONDS:
                break
            self.drop(oldest)
            pushed_out.append(oldest)
        return pushed_out

    def commonness(self, cosines: np.ndarray) -> float:
        """How much nearer than usual a template's neighbours are, given its cosines with the
        members. The very nearest is left out, since it may be the same person."""
        if len(cosines) < FEWEST_NEIGHBOURS:
            return 0.0
        nearness = fmean(np.sort(cosines)[-2 - len(cosines) // 24 : -1].tolist())
        self._neighbourhoods = min(self._neighbourhoods + 1, REMEMBERED)
        self._usual += (nearness - self._usual) / self._neighbourhoods
        return nearness - self._usual

    def drop(self, row: int) -> None:
        if row in self._members:
            _, share, vector = self._members.pop(row)
            self._shift(-share, vector)

    def _shift(self, share: float, vector: np.ndarray) -> None:
        self._count += share
        self.unknown = SHRINKAGE / (self._count + SHRINKAGE)
        self.mean = _add(self._sum, float(share), vector, self._count + SHRINKAGE)


@compiled
def _add(total: np.ndarray, share: float, vector: np.ndarray, count: float) -> np.ndarray:
    """Adds to `total` in place, and returns its mean."""
    mean = np.empty(len(total), np.float32)
    for i in range(len(total)):
        total[i] += share * vector[i]
        mean[i] = total[i] * (1 / count)
    return mean
