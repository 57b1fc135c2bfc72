"""The three colour descriptors: LAB patches, hue and saturation stripes, RGB stripes."""

import cv2
import numpy as np

from passerby_edge.features.descriptors.histograms import (
    COLUMN_WEIGHTS,
    HEIGHT,
    WIDTH,
    Histograms,
    Image,
    overlapped,
    soft_bins,
)
from passerby_shared.compiled import compiled

LAB_BINS = 32
LAB_SIZES = ((48, 128), (36, 96), (24, 64))  # each is 3 x 8 square cells
CELL_ROWS = 8  # a stripe is two cells: 16 rows, every 8

_LEVELS = np.arange(256)
# Clothes seldom leave 80..176 on the a and b axes, so the bins are spent there.
_LAB_LOWER, _LAB_SHARE = soft_bins(
    np.array(
        [
            LAB_BINS * (_LEVELS + 0.5 - low) / (high - low) - 0.5
            for low, high in ((0, 256), (80, 176), (80, 176))
        ]
    ),
    LAB_BINS,
)
# The root gives more bins to pale colours, which are the common ones.
_SATURATION_LOWER, _SATURATION_SHARE = soft_bins(8 * np.sqrt(_LEVELS / 255) - 0.5, 8)


def lab_patches(lab: Image) -> Histograms:
    """(7 x 2 patches x 3 scales x 3 channels, 32)."""
    cells = np.zeros((8, 3, len(LAB_SIZES), 3, LAB_BINS), np.float32)
    for scale, size in enumerate(LAB_SIZES):
        _vote_lab(cv2.resize(lab, size), scale, cells)
    rows = overlapped(cells)
    return (rows[:, :-1] + rows[:, 1:]).reshape(-1, LAB_BINS)


def hue_saturation(hsv: Image) -> Histograms:
    """(15 stripes, 8 hues x 8 saturations)."""
    cells = np.zeros((HEIGHT // CELL_ROWS, 8, 8), np.float32)
    _vote_hue_saturation(hsv, cells)
    return overlapped(cells).reshape(-1, 64)


def rgb_stripes(bgr: Image) -> Histograms:
    """(15 stripes, 8 reds x 8 greens x 8 blues). Hard bins: soft ones match worse here."""
    cells = np.zeros((HEIGHT // CELL_ROWS, 8, 8, 8), np.float32)
    _vote_rgb(bgr, cells)
    return overlapped(cells).reshape(-1, 512)


@compiled
def _vote_lab(lab: Image, scale: int, cells: np.ndarray) -> None:
    side = len(lab) // 8
    for y in range(len(lab)):
        for column in range(3):
            cell = cells[y // side, column, scale]
            for offset in range(side):
                x = np.uint64(column * side + offset)
                for channel in range(3):
                    level = lab[y, x, channel]
                    lower, share = _LAB_LOWER[channel, level], _LAB_SHARE[channel, level]
                    cell[channel, lower] += np.float32(1) - share
                    cell[channel, lower + np.uint8(1)] += share


@compiled
def _vote_hue_saturation(hsv: Image, cells: np.ndarray) -> None:
    for x in range(WIDTH):  # down a column, so that one vote does not wait for the last
        for row in range(CELL_ROWS):
            for cell in range(HEIGHT // CELL_ROWS):
                y = cell * CELL_ROWS + row
                hue, saturation = hsv[y, x, 0], hsv[y, x, 1]
                lower, share = _SATURATION_LOWER[saturation], _SATURATION_SHARE[saturation]
                ahead = COLUMN_WEIGHTS[x] * np.float32(hue & 31) * np.float32(1 / 32)
                for step in range(2):
                    vote = ahead if step else COLUMN_WEIGHTS[x] - ahead
                    sector = ((hue >> 5) + step) & 7
                    cells[cell, sector, lower] += vote * (np.float32(1) - share)
                    cells[cell, sector, lower + np.uint8(1)] += vote * share


@compiled
def _vote_rgb(bgr: Image, cells: np.ndarray) -> None:
    for x in range(WIDTH):
        for y in range(HEIGHT):
            red, green, blue = bgr[y, x, 2] >> 5, bgr[y, x, 1] >> 5, bgr[y, x, 0] >> 5
            cells[y // CELL_ROWS, red, green, blue] += COLUMN_WEIGHTS[x]
