"""Measures how far wind or traffic has shaken the picture."""

import cv2
import numpy as np

from passerby_edge.detection.motion import MotionDetector
from passerby_edge.detection.view import View
from passerby_edge.parameters import Parameters

GRID = (10, 8)  # of points that are followed, and of cells in which change is counted
WINDOW, LEVELS = (11, 11), 2  # of Lucas-Kanade
LEAST_TEXTURE = 2e-3  # the smaller eigenvalue of a window that can be followed


class Stabiliser:
    """The median Lucas-Kanade flow from an anchor frame. It starts when a check finds change spread
    over the picture, and runs for as long as it finds shake."""

    def __init__(self, motion: MotionDetector, parameters: Parameters) -> None:
        self._motion, self._parameters = motion, parameters
        self._last: View | None = None
        self._anchor: np.ndarray | None = None
        self._shaken = self._due = -np.inf  # when

    def shake(self, view: View) -> tuple[float, float] | None:
        """Pixels across and down; None for a steady camera."""
        p, last, scale = self._parameters, self._last, min(2 * view.motion_scale, 1)
        self._last = view
        if self._anchor is None:
            if not last or view.time < self._due:
                return None
            self._due = view.time + p.shake_interval
            if not self._spread(view, last):
                return None
            self._anchor = last.grey(scale)
        shift = self._flow(self._anchor, view.grey(scale))
        if shift is not None and np.hypot(*shift) > p.least_shake:
            self._shaken = view.time
        if shift is None or view.time - self._shaken > p.shake_memory:
            self._anchor = None
            return None
        return float(shift[0] / scale), float(shift[1] / scale)

    def _spread(self, view: View, last: View) -> bool:
        changed = self._motion.changed(view.motion_frame, last.motion_frame)
        if np.count_nonzero(changed) < np.prod(GRID):
            return False
        cells = cv2.resize(changed * 255, GRID, interpolation=cv2.INTER_AREA)
        return bool(np.count_nonzero(cells) > self._parameters.shake_spread * cells.size)

    def _flow(self, anchor: np.ndarray, image: np.ndarray) -> np.ndarray | None:
        """The shift that most points agree on, if there is one."""
        grid = (np.indices(GRID).reshape(2, -1).T + 0.5) / GRID * anchor.shape[::-1]
        points = grid.astype(np.float32)
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            anchor,
            image,
            points,
            points.copy(),
            winSize=WINDOW,
            maxLevel=LEVELS,
            minEigThreshold=LEAST_TEXTURE,
        )
        flows = (moved - points)[found.ravel() == 1]
        if len(flows) < len(points) / 10:
            return None
        shift = np.median(flows, axis=0)
        return shift if np.median(np.hypot(*(flows - shift).T)) < 0.5 else None
