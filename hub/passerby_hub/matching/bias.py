"""What a camera adds to everyone's appearance, learned from its own traffic."""

from dataclasses import dataclass
from math import prod

import numpy as np

from passerby_hub.matching.parameters import MatcherParameters
from passerby_shared.centring import CameraMean, known_share

FADING = 0.15  # of cosine, over which two persons turn from distinct into duplicates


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
        self._mean = CameraMean(size)

    def rows(self) -> list[int]:
        return list(self._members)

    def add(
        self, row: int, time: float, vector: np.ndarray, trust: float, apart: np.ndarray
    ) -> list[int]:
        """`apart` is how far its cosines with other members fall short of a duplicate's. Returns
        the rows that it pushed out."""
        share = trust * prod(max(gap, 0) / FADING for gap in apart.tolist() if gap < FADING)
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

    def drop(self, row: int) -> None:
        if row in self._members:
            _, share, vector = self._members.pop(row)
            self._shift(-share, vector)

    def _shift(self, share: float, vector: np.ndarray) -> None:
        self._mean.add(vector, share)
        self.mean, self.unknown = self._mean.mean, 1 - known_share(self._mean.count)
