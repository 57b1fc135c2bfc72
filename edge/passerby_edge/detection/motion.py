"""Frame differencing on motion frames: small grey copies of the picture."""

import cv2
import numpy as np

from passerby_edge.parameters import Parameters

BLACK = 16.0  # the level of black in video


class MotionDetector:
    def __init__(self, parameters: Parameters) -> None:
        p, levels = parameters, np.arange(256)
        steps = p.least_step + p.step_per_level * np.maximum(levels - BLACK, 0)
        self._steps = np.minimum(steps, p.most_step).astype(np.uint8)  # by a pixel's level

    def changed(self, frame: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """1 where a pixel and the one below or beside it changed. Lone pixels are noise."""
        rows, columns = frame.shape
        raw = np.zeros((rows + 1, columns + 1), bool)
        np.greater(cv2.absdiff(frame, reference), cv2.LUT(reference, self._steps), raw[:-1, :-1])
        return (raw[:-1, :-1] & (raw[1:, :-1] | raw[:-1, 1:])).view(np.uint8)

    def share(self, frame: np.ndarray, reference: np.ndarray, cells: tuple[slice, slice]) -> float:
        """The share of these rows and columns that changed."""
        if not (size := frame[cells].size):
            return 0.0
        return int(np.count_nonzero(self.changed(frame[cells], reference[cells]))) / size
