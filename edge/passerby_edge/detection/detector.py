"""Finds people in a picture."""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from passerby_edge.detection.yolo import Yolo
from passerby_edge.detection.yolo_export import exported
from passerby_edge.runtime import WEIGHTS, Network
from passerby_shared.compiled import compiled
from passerby_shared.errors import PasserbyError

STRIDES = (8, 16, 32)
GREY = 114  # what all these networks were trained to read as padding
MAX_OVERLAP = 0.55  # IoU above which the weaker of two boxes is a duplicate
VOTING_OVERLAP = 0.6  # and above which it has a say in where the stronger one lies


class Detector:
    """The built-in network, one made by training/, or an ultralytics `.onnx` or `.pt` file.

    `fixed_size` is the (width, height) that every image is scaled to fit, and so the cost of every
    call; it is None for a network that takes images as they are.
    """

    def __init__(self, path: Path | None = None, providers: Sequence[str] = ()) -> None:
        path = Path(path or WEIGHTS / "person-detector.onnx")
        network = Network(exported(path) if path.suffix.lower() == ".pt" else path, providers)
        ours = network.outputs == [f"stride{stride}" for stride in STRIDES]
        self._propose = CellMaps(network) if ours else Yolo(network, path)
        self.fixed_size = self._propose.size
        _merge_duplicates(np.empty((0, 5)))  # compiled now, before a camera waits

    def __call__(self, image: np.ndarray, least_score: float) -> np.ndarray:
        """A BGR image -> rows of (left, top, right, bottom, score) in its pixels, best first.
        Boxes may reach past the image."""
        scale = 1.0
        height, width = image.shape[:2]
        if self.fixed_size:
            scale = min(self.fixed_size[0] / width, self.fixed_size[1] / height)
            width, height = max(round(width * scale), 1), max(round(height * scale), 1)
            image = cv2.resize(image, (width, height))
        padded = self.fixed_size or (self._round_up(width), self._round_up(height))
        right, bottom = padded[0] - width, padded[1] - height
        if right or bottom:
            image = cv2.copyMakeBorder(
                image, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=(GREY, GREY, GREY)
            )
        corners, scores = self._propose(image, least_score)
        order = np.argsort(-scores, kind="stable")
        rows = np.empty((len(scores), 5))
        rows[:, :4], rows[:, 4] = corners[order] / scale, scores[order]
        return rows[: _merge_duplicates(rows)]

    def _round_up(self, side: int) -> int:
        side = max(side, self._propose.least_side)
        return side + -side % self._propose.stride


@compiled
def _merge_duplicates(rows: np.ndarray) -> int:
    """Non-maximum suppression with box voting, on rows sorted best first: a box that stays becomes
    the mean of its duplicates, weighted by score. Moves those to the front, and counts them."""
    given, suppressed, count = rows.copy(), np.zeros(len(rows), np.bool_), 0
    for i in range(len(rows)):
        if suppressed[i]:
            continue
        left, top, right, bottom = given[i, 0], given[i, 1], given[i, 2], given[i, 3]
        sums, total = np.zeros(4), 0.0
        for j in range(len(rows)):
            across = max(min(right, given[j, 2]) - max(left, given[j, 0]), 0.0)
            common = across * max(min(bottom, given[j, 3]) - max(top, given[j, 1]), 0.0)
            theirs = (given[j, 2] - given[j, 0]) * (given[j, 3] - given[j, 1])
            overlap = common / ((right - left) * (bottom - top) + theirs - common)
            suppressed[j] |= overlap > MAX_OVERLAP
            if overlap >= VOTING_OVERLAP or i == j:
                weight = given[j, 4] * given[j, 4]
                total += weight
                for side in range(4):
                    sums[side] += weight * given[j, side]
        for side in range(4):
            rows[count, side] = sums[side] / total
        rows[count, 4] = given[i, 4]
        count += 1
    return count


class CellMaps:
    """Reads our own network: for each stride, a map of (score logit, log distances in strides
    from the cell's centre to the left, top, right and bottom edges)."""

    stride = least_side = STRIDES[-1]

    def __init__(self, network: Network) -> None:
        self._network = network
        self.size = network.size
        width, height = self.size or (self.stride, self.stride)
        maps = network(np.zeros((1, height, width, 3), np.uint8))
        found = [(cells.shape, cells.dtype.name) for cells in maps]
        if found != [((1, height // s, width // s, 5), "float32") for s in STRIDES]:
            raise PasserbyError(
                f"{network.path} gives {found!r:.160}, not float32 maps of (batch, rows, columns, "
                "5) at each stride; export it with `python -m training export`"
            )
        _read_cells(tuple(maps), 0.0)  # compiled now, before a camera waits

    def __call__(self, image: np.ndarray, least_score: float) -> tuple[np.ndarray, np.ndarray]:
        """Corners (n, 4) and scores (n), duplicates included."""
        least_logit = math.log(max(least_score, 1e-9) / max(1 - least_score, 1e-9))
        return _read_cells(tuple(self._network(image[None])), least_logit)


@compiled
def _read_cells(maps: tuple[np.ndarray, ...], least_logit: float) -> tuple[np.ndarray, np.ndarray]:
    hits = []
    for level, stride in enumerate(STRIDES):
        cells = maps[level]
        for y in range(cells.shape[1]):
            for x in range(cells.shape[2]):
                if cells[0, y, x, 0] > least_logit:
                    hits.append((level, stride, y, x))
    corners, scores = np.empty((len(hits), 4), np.float32), np.empty(len(hits), np.float32)
    for i, (level, stride, y, x) in enumerate(hits):
        cell = maps[level][0, y, x]
        scores[i] = 1 / (1 + np.exp(-cell[0]))
        for side, (centre, way) in enumerate(((x, -1), (y, -1), (x, 1), (y, 1))):
            corners[i, side] = (centre + 0.5 + way * np.exp(cell[1 + side])) * stride
    return corners, scores
