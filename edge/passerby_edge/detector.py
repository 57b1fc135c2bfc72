"""Finds people in a picture."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from passerby_edge.runtime import WEIGHTS, Network
from passerby_edge.yolo import Yolo
from passerby_edge.yolo_export import exported

STRIDES = (8, 16, 32)
GREY = 114  # what all these networks were trained to read as padding
MAX_OVERLAP = 0.55  # IoU above which the weaker of two boxes is a duplicate


class Detector:
    """The built-in network, one made by training/, or an ultralytics `.onnx` or `.pt` file.

    `fixed_size` is the (width, height) that every image is scaled to fit, and so the cost of every
    call; it is None for a network that looks at images as they are.
    """

    def __init__(self, path: Path | None = None, providers: Sequence[str] = ()) -> None:
        path = Path(path or WEIGHTS / "person-detector.onnx")
        network = Network(exported(path) if path.suffix.lower() == ".pt" else path, providers)
        ours = network.outputs == [f"stride{stride}" for stride in STRIDES]
        self._propose = CellMaps(network) if ours else Yolo(network, path)
        self.fixed_size = self._propose.size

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
        rows = np.empty((len(scores), 5))
        rows[:, :4], rows[:, 4] = corners / scale, scores
        sized = [(x, y, x2 - x, y2 - y) for x, y, x2, y2 in corners.tolist()]
        return rows[list(cv2.dnn.NMSBoxes(sized, scores.tolist(), 0, MAX_OVERLAP))]

    def _round_up(self, side: int) -> int:
        side = max(side, self._propose.least_side)
        return side + -side % self._propose.stride


class CellMaps:
    """Reads our own network: for each stride, a map of (score logit, log distances in strides
    from the cell's centre to the left, top, right and bottom edges)."""

    stride = least_side = STRIDES[-1]

    def __init__(self, network: Network) -> None:
        self._network = network
        self.size = network.size

    def __call__(self, image: np.ndarray, least_score: float) -> tuple[np.ndarray, np.ndarray]:
        """Corners (n, 4) and scores (n), duplicates included."""
        cells = np.concatenate([maps.reshape(-1, 5) for maps in self._network(image[None])])
        least_logit = math.log(max(least_score, 1e-9) / max(1 - least_score, 1e-9))
        (hits,) = (cells[:, 0] > least_logit).nonzero()
        grown, places = np.exp(cells[hits]), cell_places(*image.shape[:2])[hits]
        reach = grown[:, 1:] * places[:, 2:]
        corners = np.hstack((places[:, :2] - reach[:, :2], places[:, :2] + reach[:, 2:]))
        return corners, grown[:, 0] / (1 + grown[:, 0])


@lru_cache(maxsize=256)  # about 30 kB each
def cell_places(height: int, width: int) -> np.ndarray:
    """Rows of (centre x, centre y, stride) for the cells of all three maps, in their order."""
    places = []
    for stride in STRIDES:
        y, x = np.indices((height // stride, width // stride), np.float32).reshape(2, -1) + 0.5
        places.append(np.column_stack((x, y, np.ones_like(x))) * stride)
    return np.concatenate(places)
