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
            raw[y, x] = abs(now - before) > _step(reference[y, x])
    changed = np.empty((rows, columns), np.uint8)
    for y in range(rows):
        for x in range(columns):
            changed[y, x] = raw[y, x] & (raw[y + 1, x] | raw[y, x + 1])
    return changed


@compiled
def stir(sketch: np.ndarray, reference: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For boxes (n, 4) in sketch pixels: the share of each that changed, and of a band around it.

    A change of light over the whole box does not count, nor do pixels near another box.
    """
    shares = np.zeros((len(boxes), 2))
    rows, columns = sketch.shape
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
                    now, before = now + sketch[y, x], before + reference[y, x]
        counts, areas = np.zeros(2), np.ones(2)
        for y in range(spans[i, 1], spans[i, 3]):
            for x in range(spans[i, 0], spans[i, 2]):
                inside = boxes[i, 0] - 1 <= x < boxes[i, 2] and boxes[i, 1] - 1 <= y < boxes[i, 3]
                areas[int(not inside)] += 1
                if near[y, x] == 1:
                    plain = abs(float(sketch[y, x]) - reference[y, x])
                    relit = abs(sketch[y, x] - reference[y, x] * now / before)
                    counts[int(not inside)] += min(plain, relit) > _step(reference[y, x])
        for part in range(2):
            shares[i, part] = counts[part] / areas[part]
    return shares


@compiled
def _step(level: float) -> float:
    return min(LEAST_STEP + STEP_PER_LEVEL * max(level - 16.0, 0.0), MOST_STEP)
