"""Integer quantisation: products of small integers read less memory than those of floats."""

import numpy as np

from passerby_shared.compiled import compiled


@compiled
def round_into(code: np.ndarray, vector: np.ndarray, most: int) -> float:
    """Fills `code` with integers from -most to most. Returns the scale that gives `vector` back."""
    largest = np.float32(1e-12)
    for value in vector:
        largest = max(largest, abs(value))
    for i in range(len(code)):
        code[i] = np.int32(np.floor(vector[i] * (np.float32(most) / largest) + np.float32(0.5)))
    return float(largest) / most


@compiled
def dot(one: np.ndarray, other: np.ndarray) -> np.int32:
    total = np.int32(0)
    for i in range(len(one)):  # the casts keep the sum in 32 bits, which vectorises
        total = np.int32(total + np.int32(one[i]) * np.int32(other[i]))
    return total


class QuantisedMatrix:
    """A matrix that multiplies rows of bytes. BLAS would first copy all of it, for however few
    rows, and a hub rarely has many. Each column keeps about four significant digits."""

    def __init__(self, matrix: np.ndarray) -> None:
        columns = np.ascontiguousarray(matrix.T, np.float32)
        sizes = np.abs(columns)
        room = (2**31 / 255 - len(matrix)) * sizes.max(axis=1) / (sizes.sum(axis=1) + 1e-30)
        limits = room.clip(1, np.iinfo(np.int16).max).astype(int).tolist()  # no sum can overflow
        self._codes = np.empty(columns.shape, np.int16)
        self._scales = np.array([*map(round_into, self._codes, columns, limits)], np.float32)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return _times(rows, self._codes, self._scales)


@compiled
def _times(rows: np.ndarray, codes: np.ndarray, scales: np.ndarray) -> np.ndarray:
    products = np.empty((len(rows), len(codes)), np.float32)
    for start in range(0, len(rows), 32):  # these rows stay in cache while the columns stream by
        for column in range(len(codes)):
            for row in range(start, min(start + 32, len(rows))):
                products[row, column] = dot(rows[row], codes[column]) * scales[column]
    return products
