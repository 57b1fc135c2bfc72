"""A learned base metric: a linear or kernel map under which its distance is Euclidean."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from passerby_hub.reid.quantisation import QuantisedMatrix
from passerby_hub.reid.vectors import CHUNK, Cuts, Distance, Floats, Vectors


@dataclass(frozen=True)
class Kernel:
    """k(x) = exp(-distance(x, landmarks) / width), for each band of the body."""

    landmarks: Vectors
    distance: Distance
    cuts: Cuts
    widths: tuple[float, ...]  # one for each band, and one for the whole if there are several

    def __call__(self, x: Vectors) -> list[Floats]:
        tables = band_distances(x, self.landmarks, self.distance, self.cuts)
        for table, width in zip(tables, self.widths, strict=True):
            table *= np.float32(-1 / width)
            np.exp(table.clip(max=0, out=table), out=table)  # rounding can make a distance negative
        return tables


def band_distances(x: Vectors, landmarks: Vectors, distance: Distance, cuts: Cuts) -> list[Floats]:
    """Distances within each band, then over the whole body if there are several bands."""
    bands = x.distances(landmarks, distance, cuts)
    return [*bands, sum(bands[1:], bands[0])] if cuts else bands


@dataclass(frozen=True)
class Projection:
    """z = gain x matrix - mean. With a kernel, each band's k(x) has its own run of columns."""

    matrix: np.ndarray  # (inputs or landmarks, outputs), of a size that float16 can hold
    gain: float
    mean: Floats  # (outputs,)
    kernel: Kernel | None = None

    @classmethod
    def linear(cls, matrix: np.ndarray, x: Vectors) -> "Projection":
        """The map along `matrix` that gives x a mean of 0 and a total variance of 1."""
        matrix = (matrix / (abs(matrix).max() or 1)).astype(np.float16)
        z = x.times(matrix.astype(np.float32))
        gain = 1 / deviation(z)
        return cls(matrix, gain, z.mean(axis=0) * np.float32(gain))

    def __call__(self, x: Vectors) -> Floats:
        if not self.kernel:
            linear = self._quantised(x.stored()) if x.is_bytes else x.times(self._matrices[0])
            return linear - self.mean
        z = np.empty((len(x), len(self.mean)), np.float32)
        for start in range(0, len(x), CHUNK):  # kernel rows are large
            bands = zip(self.kernel(x[start : start + CHUNK]), self._matrices, strict=True)
            z[start : start + CHUNK] = np.hstack([rows @ matrix for rows, matrix in bands])
        return z - self.mean

    @cached_property
    def _matrices(self) -> list[Floats]:
        return np.hsplit(self._scaled(), len(self.kernel.widths) if self.kernel else 1)

    @cached_property
    def _quantised(self) -> QuantisedMatrix:
        return QuantisedMatrix(self._scaled())

    def _scaled(self) -> Floats:
        return self.matrix.astype(np.float32) * np.float32(self.gain)


def deviation(z: np.ndarray) -> float:
    """The root of the rows' total variance, or 1 if they are all the same."""
    root = float(np.sqrt(z.var(axis=0, dtype=np.float64).sum()))
    return root if root > 1e-6 else 1
