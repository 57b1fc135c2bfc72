"""Frame differencing on motion frames: small grey copies of the picture."""

import numpy as np

from passerby_edge.parameters import Parameters
from passerby_shared.compiled import compiled

BLACK = 16.0  # the level of black in video


class MotionDetector:
    def __init__(self, parameters: Parameters) -> None:
        p, levels = parameters, np.arange(256)
        # By a pixel's level, the difference that counts as change.
        self._steps = np.minimum(
            p.least_step + p.step_per_level * np.maximum(levels - BLACK, 0), p.most_step
        )

    def changed(self, frame: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """1 where a pixel and the one below or beside it changed. Lone pixels are noise."""
        return _changed(frame, reference, self._steps)

    def ratios(self, frame: np.ndarray, reference: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """For boxes (n, 4) in the frame's pixels: the changed share of each, and of a band around
        it, as (n, 2). A change of light does not count, nor do pixels near another box."""
        return _ratios(frame, reference, boxes, self._steps)


@compiled
def _changed(frame: np.ndarray, reference: np.ndarray, steps: np.ndarray) -> np.ndarray:
    rows, columns = frame.shape
    raw = np.zeros((rows + 1, columns + 1), np.uint8)
    for y in range(rows):
        for x in range(columns):
            now, before = np.float32(frame[y, x]), np.float32(reference[y, x])
            raw[y, x] = abs(now - before) > steps[reference[y, x]]
    changed = np.empty((rows, columns), np.uint8)
    for y in range(rows):
        for x in range(columns):
            changed[y, x] = raw[y, x] & (raw[y + 1, x] | raw[y, x + 1])
    return changed


@compiled
def _ratios(
    frame: np.ndarray, reference: np.ndarray, boxes: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    shares = np.zeros((len(boxes), 2))
    rows, columns = frame.shape
    near = np.zeros((rows, columns), np.uint8)  # how many boxes, widened
    spans = np.empty((len(boxes), 4), np.int64)
    for i in range(len(boxes)):
        reach = 0.3 * (boxes[i, 2] - boxes[i, 0]) + 2
        spans[i, 0], spans[i, 2] = max(boxes[i, 0] - reach, 0), min(boxes[i, 2] + reach, columns)
        spans[i, 1], spans[i, 3] = max(boxes[i, 1] - reach, 0), min(boxes[i, 3] + reach, rows)
        for y in range(spans[i, 1], spans[i, 3]):
            for x in range(spans[i, 0], spans[i, 2]):
                near[y, x] += 1
    for i in range(len(boxes)):
        now, before = 1.0, 1.0
        for y in range(spans[i, 1], spans[i, 3]):
            for x in range(spans[i, 0], spans[i, 2]):
                if near[y, x] == 1:
                    now, before = now + frame[y, x], before + reference[y, x]
        counts, areas = np.zeros(2), np.ones(2)
        for y in range(spans[i, 1], spans[i, 3]):
            for x in range(spans[i, 0], spans[i, 2]):
                inside = boxes[i, 0] - 1 <= x < boxes[i, 2] and boxes[i, 1] - 1 <= y < boxes[i, 3]
                areas[int(not inside)] += 1
                if near[y, x] == 1:
                    plain = abs(float(frame[y, x]) - reference[y, x])
                    relit = abs(frame[y, x] - reference[y, x] * now / before)
                    counts[int(not inside)] += min(plain, relit) > steps[reference[y, x]]
        for part in range(2):
            shares[i, part] = counts[part] / areas[part]
    return shares
