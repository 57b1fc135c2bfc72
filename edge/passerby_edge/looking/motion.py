"""Where a picture differs from the last one that was looked at."""

import numpy as np

from passerby_shared.compiled import compiled

LEAST_STEP = 6  # grey levels, in the dark; lower notices fainter people and more noise
STEP_PER_LEVEL = 0.12  # added for each level of brightness above black
MOST_STEP = 15


@compiled
def changes(sketch: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """1 where a pixel and the one below or beside it changed. Lone pixels are noise."""
    rows, columns = sketch.shape
    raw = np.zeros((rows + 1, columns + 1), np.uint8)
    for y in range(rows):
        for x in range(columns):
            now, before = np.float32(sketch[y, x]), np.float32(reference[y, x])
            step = min(LEAST_STEP + STEP_PER_LEVEL * max(before - 16, 0), MOST_STEP)
            raw[y, x] = abs(now - before) > step
    changed = np.empty((rows, columns), np.uint8)
    for y in range(rows):
        for x in range(columns):
            changed[y, x] = raw[y, x] & (raw[y + 1, x] | raw[y, x + 1])
    return changed


@compiled
def stir(changed: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For boxes (n, 4) in sketch pixels: the changed share of each, and of a band around it."""
    shares = np.zeros((len(boxes), 2))
    for i in range(len(boxes)):
        left, top, right, bottom = boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3]
        reach = 0.5 * (right - left) + 2
        counts, areas = np.zeros(2), np.ones(2)
        for y in range(max(int(top - reach), 0), min(int(bottom + reach), changed.shape[0])):
            for x in range(max(int(left - reach), 0), min(int(right + reach), changed.shape[1])):
                outside = int(not (left - 1 <= x < right + 1 and top - 1 <= y < bottom + 1))
                counts[outside] += changed[y, x]
                areas[outside] += 1
        for part in range(2):
            shares[i, part] = counts[part] / areas[part]
    return shares
