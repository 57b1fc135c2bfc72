"""Local binary patterns, with coarse colour histograms, in seven horizontal bands."""

import cv2
import numpy as np
from numpy.typing import NDArray

from passerby_edge.features.descriptors.histograms import (
    COLUMN_WEIGHTS,
    HEIGHT,
    WIDTH,
    Histograms,
    Image,
    overlapped,
)
from passerby_shared.compiled import compiled

CELL_ROWS = 16  # a band is two cells: 32 rows, every 16
BANDS = HEIGHT // CELL_ROWS - 1
CONTRAST = 4  # levels by which a neighbour must be brighter. Higher ignores noise, and fine weave
BORDER = 2
_STRIDE = (WIDTH + 2 * BORDER) * 4  # bytes in one row of the padded planes


def _rim(radius: int) -> NDArray[np.uint64]:
    """Offsets in the padded planes of a square's rim, clockwise from its top left corner."""
    side = range(-radius, radius)
    steps = [(-radius, x) for x in side] + [(y, radius) for y in side]
    steps += [(-y, -x) for y, x in steps]
    return np.array([(y + BORDER) * _STRIDE + (x + BORDER) * 4 for y, x in steps], np.uint64)


def _uniform_bins(bits: int) -> NDArray[np.uint8]:
    """Pattern -> bin. Patterns with at most two changes round the circle have one each."""
    patterns = np.arange(2**bits)
    turned = (patterns >> 1) | ((patterns & 1) << (bits - 1))
    uniform = np.bitwise_count(patterns ^ turned) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, uniform.sum()).astype(np.uint8)


_RIMS = [(_rim(radius), _uniform_bins(8 * radius), bins) for radius, bins in ((1, 59), (2, 243))]
_COARSE_LEVELS = (np.arange(256) >> 4).astype(np.uint8)


def lbp_bands(bgr: Image, hsv: Image) -> list[Histograms]:
    """Per band: patterns of B, G, R, Y at radius 1 and 2; levels of B, G, R, Y and Cr, Cb, H, S."""
    planes, chroma = np.empty((2, HEIGHT, WIDTH, 4), np.uint8)
    ycrcb = cv2.cvtColor(bgr, cv2.COLOR_BGR2YCrCb)
    cv2.mixChannels(
        [bgr, ycrcb, hsv], [planes, chroma], [index for index in range(8) for _ in range(2)]
    )
    padded = cv2.copyMakeBorder(planes, BORDER, BORDER, BORDER, BORDER, cv2.BORDER_REPLICATE)
    patterns = np.empty(HEIGHT * _STRIDE, np.uint16)
    groups = []
    for rim, table, bins in _RIMS:
        _find_patterns(padded.ravel(), rim, patterns)
        groups.append(_bands(patterns.reshape(HEIGHT, -1, 4), table, bins))
    return groups + [_bands(levels, _COARSE_LEVELS, 16) for levels in (planes, chroma)]


def _bands(codes: np.ndarray, table: NDArray[np.uint8], bins: int) -> Histograms:
    cells = np.zeros((HEIGHT // CELL_ROWS, 4, bins), np.float32)
    _vote(codes, table, cells)
    return overlapped(cells).reshape(-1, bins)


@compiled
def _find_patterns(padded: Image, rim: NDArray[np.uint64], patterns: NDArray[np.uint16]) -> None:
    # All rows and planes are one flat run, so each neighbour is a single vectorised pass.
    centres = padded[BORDER * _STRIDE + BORDER * 4 :]
    patterns[:] = 0
    for bit in range(len(rim)):
        neighbours, value = padded[rim[bit] :], np.uint16(1 << bit)
        for at in range(len(patterns) - 2 * BORDER * 4):
            brighter = np.int16(neighbours[at]) >= np.int16(centres[at] + CONTRAST)
            patterns[at] |= value if brighter else np.uint16(0)


@compiled
def _vote(codes: np.ndarray, table: NDArray[np.uint8], cells: np.ndarray) -> None:
    for y in range(HEIGHT):
        cell = cells[y // CELL_ROWS]
        for x in range(WIDTH):
            for plane in range(4):
                cell[plane, table[codes[y, x, plane]]] += COLUMN_WEIGHTS[x]
