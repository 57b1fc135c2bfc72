"""Notices that a camera has been turned to look at something else."""

import cv2
import numpy as np

CHECK_SECONDS = 10.0  # shorter notices a turn sooner, and takes a passing van for one
SAME_VIEW = 0.35  # correlation of two pictures' edges; light changes them little
LEAST_CONTRAST = 6.0  # grey levels; a darker or blanker picture says nothing
STEADY_CHECKS = 3  # a new view must last this long, as a parked van or a crowd rarely fills one
SIZE = (64, 48)  # so coarse that a shaken camera is not a turned one


class SceneChangeDetector:
    def __init__(self) -> None:
        self._due = -np.inf
        self._known: np.ndarray | None = None
        self._strange: list[np.ndarray] = []

    def moved(self, time: float, sketch: np.ndarray) -> bool:
        if self._due - CHECK_SECONDS <= time < self._due:
            return False
        self._due = time + CHECK_SECONDS
        small = cv2.resize(sketch, SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
        if small.std() < LEAST_CONTRAST:
            return False
        edges = np.sqrt(cv2.magnitude(cv2.Sobel(small, -1, 1, 0), cv2.Sobel(small, -1, 0, 1)))
        edges = (edges - edges.mean()) / (edges.std() + 1e-6)
        if self._known is None or _alike(edges, self._known):
            self._known = edges if self._known is None else 0.8 * self._known + 0.2 * edges
            self._strange = []
            return False
        self._strange = [*(seen for seen in self._strange if _alike(edges, seen)), edges]
        if len(self._strange) < STEADY_CHECKS:
            return False
        self._known, self._strange = edges, []
        return True


def _alike(edges: np.ndarray, other: np.ndarray) -> bool:
    return float((edges * other).mean()) > SAME_VIEW * float(other.std())
