"""One kind of feature of many crops, and the distances between them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from passerby_shared.compiled import compiled
from passerby_shared.features import DESCRIPTOR_SLICES, EMBEDDING, Features

Distance = Literal["euclidean", "chi2"]  # on descriptors, Euclidean distance is Hellinger's
Floats = NDArray[np.float32]
Rows = NDArray[np.intp]

CHUNK = 1024  # rows widened to float32 at a time
MAX_REMEMBERED = 4500  # crops whose distances are all kept: 80 MB a feature


class Vectors:
    """Rows of a matrix. Selections of one matrix share its distances, so folds come cheaply."""

    def __init__(self, source: np.ndarray) -> None:
        self._source = source
        self._rows = np.arange(len(source))
        self._tables: dict[Distance, Floats] = {}

    @classmethod
    def of(cls, features: Features, block: str) -> Self:
        """`block` is "embedding", a descriptor's name, or several such names joined by +."""
        if block == EMBEDDING:
            return cls(features.embeddings)
        parts = [features.descriptors[:, DESCRIPTOR_SLICES[name]] for name in block.split("+")]
        return cls(np.hstack(parts) if len(parts) > 1 else parts[0])

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Rows) -> "Vectors":
        chosen = Vectors(self._source)
        chosen._rows, chosen._tables = self._rows[rows], self._tables
        return chosen

    def stored(self) -> np.ndarray:
        return self._source[self._rows]

    def chunks(self) -> Iterator[Floats]:
        for start in range(0, max(len(self), 1), CHUNK):
            yield self._source[self._rows[start : start + CHUNK]].astype(np.float32, copy=False)

    def times(self, matrix: Floats) -> Floats:
        return np.concatenate([chunk @ matrix for chunk in self.chunks()])

    def distances(self, others: "Vectors", kind: Distance) -> Floats:
        """Squared distances, (len(self), len(others))."""
        if self._source is not others._source or len(self._source) > MAX_REMEMBERED:
            return self._measure(others, kind)
        if kind not in self._tables:
            everything = Vectors(self._source)
            self._tables[kind] = everything._measure(everything, kind)
        return self._tables[kind][self._rows].take(others._rows, axis=1)

    def _measure(self, others: "Vectors", kind: Distance) -> Floats:
        widened, squares = others._widened
        table = np.empty((len(self), len(others)), np.float32)
        for index, chunk in enumerate([widened] if self is others else self.chunks()):
            part = table[index * CHUNK : index * CHUNK + len(chunk)]
            if kind == "chi2":
                _chi_square(chunk, widened, part)
            else:
                np.matmul(chunk, widened.T, out=part)
                part *= -2
                part += squares
                part += np.vecdot(chunk, chunk)[:, None]
        return table

    @cached_property
    def _widened(self) -> tuple[Floats, Floats]:
        values = self.stored().astype(np.float32)
        return values, np.vecdot(values, values)


@compiled
def _chi_square(left: Floats, right: Floats, table: Floats) -> None:
    """sum (g - h)^2 / (g + h), where the histograms g and h are the squares of the rows."""
    for start in range(0, len(left), 16):  # sixteen rows stay in cache while `right` streams by
        for j in range(len(right)):
            for i in range(start, min(start + 16, len(left))):
                total = np.float32(0)
                for at in range(left.shape[1]):
                    g, h = left[i, at] * left[i, at], right[j, at] * right[j, at]
                    total += (g - h) * (g - h) / (g + h + np.float32(1e-6))
                table[i, j] = total
