"""Templates rounded to bytes, so that a scan of all of them reads a quarter of the memory.

Rounding moves a cosine by about 0.0005. Whatever the scan finds is then scored in full precision.
"""

import numpy as np

from passerby_shared.compiled import compiled


class Scan:
    def __init__(self, size: int) -> None:
        self._codes = np.zeros((0, size), np.int8)
        self._scales = np.zeros(0, np.float32)  # NaN in a row that is not in use

    def grow(self, rows: int) -> None:
        before = len(self._scales)
        self._codes.resize((rows, self._codes.shape[1]), refcheck=False)
        self._scales.resize(rows, refcheck=False)
        self._scales[before:] = np.nan

    def put(self, row: int, template: np.ndarray) -> None:
        self._scales[row] = _round(template, self._codes[row])

    def drop(self, row: int) -> None:
        self._codes[row], self._scales[row] = 0, np.nan

    def cosines(self, row: int, others: list[int]) -> np.ndarray:
        return _cosines(self._codes, self._scales, row, np.array(others, np.intp))

    def nearest(self, probes: np.ndarray, count: int) -> np.ndarray:
        """(probes, count) rows. At least `count` must be in use."""
        codes = np.empty(probes.shape, np.int16)
        for probe, code in zip(probes, codes, strict=True):
            _round(probe, code)
        found = np.zeros((len(probes), count), np.intp)
        _nearest(self._codes, self._scales, codes, found, np.full(found.shape, -np.inf, np.float32))
        return found


@compiled
def _round(template: np.ndarray, code: np.ndarray) -> float:
    """Fills `code`, and returns the scale that gives the template back."""
    largest = np.float32(1e-12)
    for value in template:
        largest = max(largest, abs(value))
    for i in range(len(code)):
        code[i] = np.int32(np.floor(template[i] * (np.float32(127) / largest) + np.float32(0.5)))
    return float(largest) / 127


@compiled
def _dot(one: np.ndarray, other: np.ndarray) -> np.int32:
    total = np.int32(0)
    for i in range(len(one)):  # the casts keep the sum in 32 bits, which vectorises
        total = np.int32(total + np.int32(one[i]) * np.int32(other[i]))
    return total


@compiled
def _cosines(codes: np.ndarray, scales: np.ndarray, row: int, others: np.ndarray) -> np.ndarray:
    cosines = np.empty(len(others), np.float32)
    for i, other in enumerate(others):
        cosines[i] = _dot(codes[row], codes[other]) * scales[row] * scales[other]
    return cosines


@compiled
def _nearest(
    codes: np.ndarray, scales: np.ndarray, probes: np.ndarray, found: np.ndarray, best: np.ndarray
) -> None:
    """Keeps each probe's rows in `found`, least alike first. Each row is read once for all."""
    for row in range(len(codes)):
        if scales[row] == scales[row]:
            for p in range(len(probes)):
                likeness, at = _dot(probes[p], codes[row]) * scales[row], 0
                if likeness > best[p, 0]:
                    while at + 1 < best.shape[1] and best[p, at + 1] < likeness:
                        best[p, at], found[p, at] = best[p, at + 1], found[p, at + 1]
                        at += 1
                    best[p, at], found[p, at] = likeness, row
