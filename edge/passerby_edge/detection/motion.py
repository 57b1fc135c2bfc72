"""Frame differencing on motion frames: small grey copies of the picture."""

import numpy as np

from passerby_edge.parameters import Parameters
from passerby_shared.compiled import compiled

BLACK = 16.0  # the level of black in video


class MotionDetector:
    def __init__(self, parameters: Parameters) -> None:
        p, levels = parameters, np.arange(256)
        steps = p.least_step + p.step_per_level * np.maximum(levels - BLACK, 0)
        self._steps = np.minimum(steps, p.most_step).astype(np.uint8)  # by a pixel's level

    def changed(self, frame: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """1 where a pixel and the one below or beside it changed. Lone pixels are noise."""
        return _changed(frame, reference, self._steps)

    def share(self, frame: np.ndarray, reference: np.ndarray, cells: tuple[slice, slice]) -> float:
        """The share of these rows and columns that changed."""
        changed = _changed(frame[cells].copy(), reference[cells].copy(), self._steps)
        return int(np.count_nonzero(changed)) / max(changed.size, 1)


@compiled
def _changed(frame: np.ndarray, reference: np.ndarray, steps: np.ndarray) -> np.ndarray:
    rows, columns = frame.shape
    changed = np.empty((rows, columns), np.uint8)
    for y in range(rows):
        for x in range(columns):
            before = reference[y, x]
            changed[y, x] = abs(np.int32(frame[y, x]) - np.int32(before)) > steps[before]
    for y in range(rows):
        for x in range(columns):
            if changed[y, x]:
                below = y + 1 < rows and changed[y + 1, x] > 0
                changed[y, x] = below or (x + 1 < columns and changed[y, x + 1] > 0)
    return changed
