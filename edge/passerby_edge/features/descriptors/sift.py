"""Dense SIFT on each Lab channel."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from passerby_edge.features.descriptors.histograms import HEIGHT, WIDTH, Histograms, Image
from passerby_shared.compiled import compiled

CELL = 8  # pixels a side; a patch is 4 x 4 cells, every 2
ORIENTATIONS = 8
_ROW = WIDTH * 3
# atan(r) / 45 degrees on 0..1, as odd powers of r from the highest; the error is below 2e-5.
_ARCTANGENT = tuple(
    np.float32(term * 4 / np.pi) for term in (0.0208351, -0.085133, 0.180141, -0.3302995, 0.999866)
)


def _cell_shares(pixels: int) -> np.ndarray:
    """(pixels, cells): each pixel's vote, split between the two nearest cell centres."""
    cells = np.arange(pixels // CELL)
    position = np.clip((np.arange(pixels) + 0.5) / CELL - 0.5, 0, cells[-1])
    return np.maximum(0, 1 - abs(position[:, None] - cells)).astype(np.float32)


def _patch_members() -> np.ndarray:
    """(7 x 2 patches x 3 channels, 4 x 4 cells x 8 orientations): indices into the flat cells."""
    shape = (HEIGHT // CELL, ORIENTATIONS, WIDTH // CELL, 3)
    cells = np.arange(np.prod(shape)).reshape(shape)
    patches = sliding_window_view(cells, (4, 4), axis=(0, 2))[::2, :, ::2]
    return np.moveaxis(patches, 1, -1).reshape(-1, 4 * 4 * ORIENTATIONS)


_ROW_SHARES = _cell_shares(HEIGHT)
_COLUMN_SHARES = np.kron(_cell_shares(WIDTH), np.eye(3, dtype=np.float32))
_PATCH_MEMBERS = _patch_members()


def sift_patches(lab: Image) -> Histograms:
    smooth = cv2.GaussianBlur(lab.astype(np.float32), (5, 5), 1, borderType=cv2.BORDER_REPLICATE)
    padded = cv2.copyMakeBorder(smooth, 1, 1, 1, 1, cv2.BORDER_REPLICATE).reshape(HEIGHT + 2, -1)
    strips = np.zeros((HEIGHT // CELL, ORIENTATIONS, _ROW), np.float32)
    _vote(padded, np.empty((2, _ROW), np.float32), strips)
    return (strips.reshape(-1, _ROW) @ _COLUMN_SHARES).take(_PATCH_MEMBERS)


@compiled
def _angle(dx: np.float32, dy: np.float32) -> np.float32:
    """atan2 in eighths of a turn, 0..8, in a form that vectorises."""
    ratio = min(abs(dx), abs(dy)) / max(abs(dx), abs(dy), np.float32(1e-20))
    angle = np.float32(0)
    for coefficient in _ARCTANGENT:
        angle = angle * ratio * ratio + coefficient
    angle *= ratio
    angle = np.float32(2) - angle if abs(dy) > abs(dx) else angle
    angle = np.float32(4) - angle if dx < 0 else angle
    return np.float32(8) - angle if dy < 0 else angle


@compiled
def _vote(padded: np.ndarray, scratch: np.ndarray, strips: np.ndarray) -> None:
    """Sums gradients by orientation down each column, into rows of cells."""
    magnitudes, angles = scratch[0], scratch[1]
    for y in range(HEIGHT):
        for at in range(_ROW):
            dx = padded[y + 1, at + 6] - padded[y + 1, at]
            dy = padded[y + 2, at + 3] - padded[y, at + 3]
            magnitudes[at], angles[at] = np.sqrt(dx * dx + dy * dy), _angle(dx, dy)
        for strip in range(len(strips)):
            share = _ROW_SHARES[y, strip]
            for orientation in range(ORIENTATIONS if share else 0):
                for at in range(_ROW):
                    away = abs(angles[at] - np.float32(orientation))
                    near = np.float32(1) - min(away, np.float32(ORIENTATIONS) - away)
                    strips[strip, orientation, at] += (
                        share * magnitudes[at] * max(near, np.float32(0))
                    )
