"""What every base metric comes down to: a map under which its distance is Euclidean."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from passerby_hub.learning.vectors import Distance, Floats, Vectors


@dataclass(frozen=True)
class Kernel:
    """k(x) = exp(-distance(x, landmarks) / width)."""

    landmarks: Vectors
    distance: Distance
    width: float

    def __call__(self, x: Vectors) -> Floats:
        table = x.distances(self.landmarks, self.distance)
        table *= np.float32(-1 / self.width)
        return np.exp(table, out=table)


@dataclass(frozen=True)
class Projection:
    """z = gain x matrix - mean, with k(x) in place of x if there is a kernel."""

    matrix: np.ndarray  # (inputs, outputs), at most 1 in size so that float16 can hold it
    gain: float
    mean: Floats  # (outputs,)
    kernel: Kernel | None = None

    @classmethod
    def standardised(
        cls, matrix: np.ndarray, x: Vectors | np.ndarray, kernel: Kernel | None = None
    ) -> "Projection":
        """The map along `matrix` that gives x (or its kernel rows) mean 0 and total variance 1."""
        # A kernel's coefficients largely cancel, so they need the precision.
        matrix = (matrix / (abs(matrix).max() or 1)).astype(np.float32 if kernel else np.float16)
        z = x.times(matrix.astype(np.float32)) if isinstance(x, Vectors) else x @ matrix
        gain = 1 / (float(np.sqrt(z.var(axis=0, dtype=np.float64).sum())) or 1)
        return cls(matrix, gain, (gain * z.mean(axis=0, dtype=np.float64)).astype("f4"), kernel)

    def __call__(self, x: Vectors) -> Floats:
        z = self.kernel(x) @ self._scaled if self.kernel else x.times(self._scaled)
        return z - self.mean

    @cached_property
    def _scaled(self) -> Floats:
        return self.matrix.astype(np.float32) * np.float32(self.gain)
