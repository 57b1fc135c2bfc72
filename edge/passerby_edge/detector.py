"""Finds people in a picture."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from passerby_edge.runtime import WEIGHTS, open_network

STRIDES = (8, 16, 32)
PADDING = (114, 114, 114)
MAX_OVERLAP = 0.55  # IoU above which the weaker of two boxes is a duplicate


class Detector:
    def __init__(self, path: Path | None = None, providers: Sequence[str] = ()) -> None:
        self._network = open_network(path or WEIGHTS / "person-detector.onnx", providers)

    def __call__(self, image: np.ndarray, least_score: float) -> np.ndarray:
        """A BGR image, looked at unscaled -> rows of (left, top, right, bottom, score) in its
        pixels, best first. Boxes may reach past the image."""
        bottom, right = (-side % STRIDES[-1] for side in image.shape[:2])
        padded = cv2.copyMakeBorder(image, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=PADDING)
        outputs = self._network.run(None, {"image": padded[None]})
        least_logit = np.log(least_score / (1 - least_score))
        found = []
        for stride, (cells,) in zip(STRIDES, outputs, strict=True):
            y, x = np.nonzero(cells[..., 0] > least_logit)
            centre, reach = np.column_stack((x, y)) + 0.5, np.exp(cells[y, x, 1:])
            corners = np.hstack((centre - reach[:, :2], centre + reach[:, 2:])) * stride
            found.append(np.column_stack((corners, 1 / (1 + np.exp(-cells[y, x, 0])))))
        rows = np.concatenate(found)
        sized = np.hstack((rows[:, :2], rows[:, 2:4] - rows[:, :2]))
        return rows[list(cv2.dnn.NMSBoxes(sized.tolist(), rows[:, 4].tolist(), 0, MAX_OVERLAP))]
