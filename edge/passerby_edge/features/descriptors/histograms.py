"""What the descriptors share: the crop's size, soft bins, overlapping regions, and packing."""

import numpy as np
from numpy.typing import NDArray

from passerby_shared.compiled import compiled

Image = np.ndarray  # uint8
Histograms = NDArray[np.float32]  # (histograms, bins), not normalised

WIDTH, HEIGHT = 48, 128
# A pixel's vote by its column. Narrower drops more background, and more of the arms.
COLUMN_SIGMA = 0.7
COLUMN_WEIGHTS = np.exp(
    -0.5 * (((np.arange(WIDTH) + 0.5) / (WIDTH / 2) - 1) / COLUMN_SIGMA) ** 2
).astype(np.float32)


def soft_bins(position: np.ndarray, bins: int) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """The lower of the two bins that share a vote at each position, and the upper one's share."""
    position = np.clip(position, 0, bins - 1)
    lower = np.minimum(position.astype(np.uint8), bins - 2)
    return lower, (position - lower).astype(np.float32)


def overlapped(cells: np.ndarray) -> np.ndarray:
    """Disjoint cells -> regions of two neighbouring cells, along the first axis."""
    return cells[:-1] + cells[1:]


def to_bytes(histograms: Histograms) -> NDArray[np.uint8]:
    """round(255 sqrt(h / sum h)) for each row h. An empty histogram stays zero."""
    packed = np.empty(histograms.shape, np.uint8)
    _pack(histograms, packed)
    return packed


@compiled
def _pack(histograms: Histograms, packed: NDArray[np.uint8]) -> None:
    for row in range(len(histograms)):
        total = np.float32(0)
        for column in range(histograms.shape[1]):
            total += histograms[row, column]
        scale = np.float32(255 * 255) / total if total > 1e-20 else np.float32(0)
        for column in range(histograms.shape[1]):
            packed[row, column] = np.int32(
                np.sqrt(histograms[row, column] * scale) + np.float32(0.5)
            )
