"""What every base metric comes down to: a map under which its distance is Euclidean."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from passerby_hub.reid.rounding import ByteMap
from passerby_hub.reid.vectors import CHUNK, Cuts, Distance, Floats, Vectors


@dataclass(frozen=True)
class Kernel:
    """k(x) = exp(-distance(x, landmarks) / width), for each view of the body."""

    landmarks: Vectors
    distance: Distance
    cuts: Cuts
    widths: tuple[float, ...]  # one for each view

    def __call__(self, x: Vectors) -> list[Floats]:
        tables = views(x, self.landmarks, self.distance, self.cuts)
        for table, width in zip(tables, self.widths, strict=True):
            table *= np.float32(-1 / width)
            np.exp(table.clip(max=0, out=table), out=table)  # rounding can make a distance negative
        return tables


def views(x: Vectors, landmarks: Vectors, distance: Distance, cuts: Cuts) -> list[Floats]:
    """Distances within each band, then over the whole body if there are several bands."""
    bands = x.distances(landmarks, distance, cuts)
    return [*bands, sum(bands[1:], bands[0])] if cuts else bands


@dataclass(frozen=True)
class Projection:
    """z = gain x matrix - mean. With a kernel, each view's k(x) takes a share of the columns."""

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
            linear = self._byte_map(x.stored()) if x.is_bytes else x.times(self._shares[0])
            return linear - self.mean
        z = np.empty((len(x), len(self.mean)), np.float32)
        for start in range(0, len(x), CHUNK):  # kernel rows are large
            views = zip(self.kernel(x[start : start + CHUNK]), self._shares, strict=True)
            z[start : start + CHUNK] = np.hstack([rows @ share for rows, share in views])
        return z - self.mean

    @cached_property
    def _shares(self) -> list[Floats]:
        return np.hsplit(self._scaled(), len(self.kernel.widths) if self.kernel else 1)

    @cached_property
    def _byte_map(self) -> ByteMap:
        return ByteMap(self._scaled())

    def _scaled(self) -> Floats:
        return self.matrix.astype(np.float32) * np.float32(self.gain)


def deviation(z: np.ndarray) -> float:
    """The root of the rows' total variance, or 1 if they are all the same."""
    root = float(np.sqrt(z.var(axis=0, dtype=np.float64).sum()))
    return root if root > 1e-6 else 1
