"""One kind of feature of many crops, and the distances between them."""

from collections.abc import Iterable, Iterator
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from passerby_shared.compiled import compiled
from passerby_shared.protocol.features import DESCRIPTOR_SLICES, EMBEDDING, Features

Distance = Literal["euclidean", "chi2"]  # on descriptors, Euclidean distance is Hellinger's
Floats = NDArray[np.float32]
Rows = NDArray[np.intp]
Cuts = tuple[int, ...]  # columns at which a vector is split into bands

CHUNK = 1024  # rows converted to float32 at a time
MAX_CACHED_ROWS = 4500  # whose pairwise distances are all kept: 80 MB a band
# A descriptor is equal runs of bytes, one for each height in the crop, from head to feet.
HEIGHTS = {"lab": 7, "lbp": 7, "hs": 15, "rgb": 15, "sift": 7}
BODY_BANDS = (0.3, 0.63)  # shares of the height: about the chest and the thighs


class Vectors:
    """Rows of a matrix. Selections of one matrix share its distances, so folds come cheaply."""

    def __init__(self, source: np.ndarray, bands: Cuts = ()) -> None:
        self._source, self.bands = source, bands
        self._rows = np.arange(len(source))
        self._tables: dict[tuple[Distance, Cuts], Floats] = {}
        self._bands: dict[Cuts, list[tuple[Floats, Floats]]] = {}

    @classmethod
    def of(cls, features: Features, block: str) -> Self:
        """`block` is "embedding", a descriptor's name, or several such names joined by +."""
        if block == EMBEDDING:
            return cls(features.embeddings)
        parts = [features.descriptors[:, DESCRIPTOR_SLICES[name]] for name in block.split("+")]
        if len(parts) > 1:
            return cls(np.hstack(parts))
        run = parts[0].shape[1] // HEIGHTS[block]
        return cls(parts[0], tuple(run * int(at * (HEIGHTS[block] + 1)) for at in BODY_BANDS))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Rows | slice) -> "Vectors":
        chosen = Vectors(self._source, self.bands)
        chosen._rows, chosen._tables = self._rows[rows], self._tables
        return chosen

    def release(self) -> None:
        """Frees the distances that all selections share."""
        self._tables.clear()

    @property
    def is_bytes(self) -> bool:
        return self._source.dtype == np.uint8

    def stored(self) -> np.ndarray:
        return self._source[self._rows]

    def times(self, matrix: Floats) -> Floats:
        return np.concatenate([chunk @ matrix for chunk in self._chunks()])

    def distances(self, others: "Vectors", kind: Distance, cuts: Cuts = ()) -> list[Floats]:
        """Squared distances within each band: len(cuts) + 1 of (len(self), len(others))."""
        if self._source is not others._source or len(self._source) > MAX_CACHED_ROWS:
            return list(self._measure(others, kind, cuts))
        if (kind, cuts) not in self._tables:
            everything = Vectors(self._source)
            self._tables[kind, cuts] = everything._measure(everything, kind, cuts)
        return [table[self._rows].take(others._rows, axis=1) for table in self._tables[kind, cuts]]

    def _measure(self, others: "Vectors", kind: Distance, cuts: Cuts) -> Floats:
        bands = others._as_floats(cuts)
        tables = np.empty((len(bands), len(self), len(others)), np.float32)
        for index, chunk in enumerate(self._chunks()):
            parts = tables[:, index * CHUNK : (index + 1) * CHUNK]
            for left, (right, squares), part in zip(
                np.hsplit(chunk, cuts), bands, parts, strict=True
            ):
                if kind == "chi2":
                    _chi_square(np.ascontiguousarray(left), right, part)
                else:
                    np.matmul(left, right.T, out=part)
                    part *= -2
                    part += squares
                    part += np.vecdot(left, left)[:, None]
        return tables

    def _chunks(self) -> Iterator[Floats]:
        for start in range(0, max(len(self), 1), CHUNK):
            yield self._source[self._rows[start : start + CHUNK]].astype(np.float32, copy=False)

    def _as_floats(self, cuts: Cuts) -> list[tuple[Floats, Floats]]:
        """Each band as float32 with its rows' squared lengths, kept: landmarks are used often."""
        if cuts not in self._bands:
            bands = [band.astype(np.float32) for band in np.hsplit(self.stored(), cuts)]
            self._bands[cuts] = [(band, np.vecdot(band, band)) for band in bands]
        return self._bands[cuts]


Blocks = dict[str, Vectors]


def blocks_of(features: Features, names: Iterable[str]) -> Blocks:
    return {name: Vectors.of(features, name) for name in names}


def select(blocks: Blocks, rows: Rows) -> Blocks:
    return {name: x[rows] for name, x in blocks.items()}


def squared_distances(left: Floats, right: Floats) -> Floats:
    """(left, right): squared Euclidean distances between rows."""
    table = np.vecdot(right, right) - 2 * left @ right.T
    table += np.vecdot(left, left)[:, None]
    return table.clip(0, out=table)


def unit_rows(rows: Floats) -> Floats:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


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
