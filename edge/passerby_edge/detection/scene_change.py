"""Notices that a camera has been turned to face something else."""

import cv2
import numpy as np

from passerby_edge.parameters import Parameters

SIZE = (64, 48)  # so coarse that a shaken camera is not a turned one


class SceneChangeDetector:
    """Correlates the picture's edges with a running mean of them."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._due = -np.inf
        self._known: np.ndarray | None = None
        self._unknown: list[np.ndarray] = []  # the latest checks, if they agree on another view

    def moved(self, time: float, motion_frame: np.ndarray) -> bool:
        p = self._parameters
        if self._due - p.scene_interval <= time < self._due:
            return False
        self._due = time + p.scene_interval
        small = cv2.resize(motion_frame, SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
        if small.std() < p.least_contrast:
            return False
        edges = np.sqrt(cv2.magnitude(cv2.Sobel(small, -1, 1, 0), cv2.Sobel(small, -1, 0, 1)))
        edges = (edges - edges.mean()) / (edges.std() + 1e-6)
        known = edges if self._known is None else self._known
        if self._known is None or self._agree(edges, known):
            self._known, self._unknown = known + p.scene_rate * (edges - known), []
            return False
        self._unknown = [*(seen for seen in self._unknown if self._agree(edges, seen)), edges]
        if len(self._unknown) < p.steady_checks:
            return False
        self._known, self._unknown = edges, []
        return True

    def _agree(self, edges: np.ndarray, other: np.ndarray) -> bool:
        return float((edges * other).mean()) > self._parameters.same_scene * float(other.std())
