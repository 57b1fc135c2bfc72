"""What a camera adds to everyone's appearance, learned from its own traffic."""

from dataclasses import dataclass
from math import prod
from statistics import fmean

import numpy as np

from passerby_hub.matching.parameters import MatcherParameters

FEWEST_NEIGHBOURS = 24
DUPLICATE_COSINES = (0.7, 0.85)  # cosines over which two persons turn from distinct into duplicates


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

    def __init__(self, size: int, parameters: MatcherParameters) -> None:
        self._parameters = parameters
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
        low, high = DUPLICATE_COSINES
        share = trust * prod(max(high - c, 0) / (high - low) for c in cosines.tolist() if c > low)
        self._members[row] = time, share, vector
        self._shift(share, vector)
        pushed_out, parameters = [], self._parameters
        while len(self._members) > parameters.bias_fewest_persons:
            oldest, (seen, _, _) = next(iter(self._members.items()))
            if (
                len(self._members) <= parameters.bias_persons
                and time - seen < parameters.bias_seconds
            ):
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
        self._neighbourhoods = min(self._neighbourhoods + 1, self._parameters.bias_persons)
        self._usual += (nearness - self._usual) / self._neighbourhoods
        return nearness - self._usual

    def drop(self, row: int) -> None:
        if row in self._members:
            _, share, vector = self._members.pop(row)
            self._shift(-share, vector)

    def _shift(self, share: float, vector: np.ndarray) -> None:
        self._count += share
        self._sum += share * vector
        shrinkage = self._parameters.bias_shrinkage
        self.unknown = shrinkage / (self._count + shrinkage)
        self.mean = (self._sum / (self._count + shrinkage)).astype(np.float32)
