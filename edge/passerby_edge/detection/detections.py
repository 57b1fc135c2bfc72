"""One look's people: where they are, how clearly they show, and their rough colours."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from passerby_edge.detection.detector import Detector
from passerby_edge.detection.motion import stir
from passerby_edge.detection.sampler import Look
from passerby_edge.detection.view import View
from passerby_edge.video.frames import Corners
from passerby_shared.compiled import compiled
from passerby_shared.protocol.messages import MAX_TRACKS

LEAST_SCORE = 0.2  # enough to go on with someone already followed
LEAST_SIDE = 4  # pixels
STRIDE = 32  # the detector pads to this, so pixels up to it are free
LIT_LEVEL, LIT_SHARE = 60, 0.1  # a well lit crop has this share of its green above this level
DARK_QUALITY = 0.25  # of one with none
STRIPES = 6
BODY_WIDTHS = 2.5  # in a body's height
ROOTS = np.sqrt(np.arange(256) / 255)


@dataclass(frozen=True)
class Detections:
    region: Corners  # where the detector looked
    floor: float  # the picture's bottom edge
    boxes: np.ndarray  # (n, 4)
    scores: np.ndarray  # (n,)
    colours: np.ndarray  # (n, 3 * STRIPES)
    quality: np.ndarray  # (n,) of a crop, 0 to 1
    overlap: np.ndarray  # (n,) the largest share of the box that another covers
    stir: np.ndarray  # (n, 2) changed share of the box, and of a band around it


def detect(detector: Detector, view: View, look: Look) -> Detections:
    left, right = _widen(look.region[0], look.region[2], STRIDE / look.scale, view.width)
    top, bottom = _widen(look.region[1], look.region[3], STRIDE / look.scale, view.height)
    region = (left, top, right, bottom)
    image = view.colour(look.scale, region)
    rows = detector(image, LEAST_SCORE)[:MAX_TRACKS]
    small, boxes, scores = _place(rows, image.shape[1], len(image), look.scale, region)
    quality, overlap = _clarity(boxes, scores, view.width, view.height)
    quality *= _lighting(image, small)
    colours = _colours(image, small)
    moving = stir(view.sketch, look.before, boxes * view.sketch_scale)
    return Detections(region, view.height, boxes, scores, colours, quality, overlap, moving)


@compiled
def _place(
    rows: np.ndarray, width: int, height: int, scale: float, region: Corners
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The boxes of some size, in the image's pixels and in the view's, and their scores."""
    small, boxes, scores = np.empty((len(rows), 4)), np.empty((len(rows), 4)), np.empty(len(rows))
    count = 0
    for row in rows:
        for side, limit in enumerate((width, height, width, height)):
            small[count, side] = at = min(max(row[side], 0), limit)
            boxes[count, side] = min(at / scale + region[side % 2], region[2 + side % 2])
        scores[count], box = row[4], small[count]
        count += box[2] - box[0] >= LEAST_SIDE and box[3] - box[1] >= LEAST_SIDE  # not NaN
    return small[:count], boxes[:count], scores[:count]


def _widen(low: float, high: float, step: float, limit: int) -> tuple[float, float]:
    """To a whole number of steps, within the picture."""
    length = min(ceil((high - low) / step - 1e-6) * step, limit)
    start = min(max((low + high - length) / 2, 0), limit - length)
    return float(start), float(start + length)


@compiled
def _lighting(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """0 to 1. Even a black coat comes with a face or some floor, unless the place is dark."""
    lighting = np.empty(len(boxes))
    for i in range(len(boxes)):
        lit, count = 0, 0
        for y in range(int(boxes[i, 1]), int(boxes[i, 3]), 2):
            for x in range(int(boxes[i, 0]), int(boxes[i, 2]), 2):
                lit, count = lit + (image[y, x, 1] > LIT_LEVEL), count + 1
        lighting[i] = min(DARK_QUALITY + lit / count / LIT_SHARE, 1)
    return lighting


@compiled
def _colours(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The root of the mean colour down the middle of each body, in stripes from the head.

    Stripes below the picture's edge are NaN.
    """
    colours = np.zeros((len(boxes), 3 * STRIPES))
    for i in range(len(boxes)):
        left, top = boxes[i, 0], boxes[i, 1]
        width, height = boxes[i, 2] - left, boxes[i, 3] - top
        if boxes[i, 3] > 0.98 * len(image):
            height = max(height, BODY_WIDTHS * width)
        for row in range(6 * STRIPES):
            y = int(top + height * (0.05 + 0.85 * (row + 0.5) / (6 * STRIPES)))
            for column in range(8):
                x = int(left + width * (0.28 + 0.44 * (column + 0.5) / 8))
                for channel in range(3):
                    value = ROOTS[image[y, x, channel]] if y < len(image) else np.nan
                    colours[i, row // 6 * 3 + channel] += value / 48
    return colours


@compiled
def _clarity(
    boxes: np.ndarray, scores: np.ndarray, width: int, height: int
) -> tuple[np.ndarray, np.ndarray]:
    """A crop is good when nobody stands before it, and it is a whole body, large and sure."""
    quality, overlap = np.zeros(len(boxes)), np.zeros(len(boxes))
    for i in range(len(boxes)):
        left, top, right, bottom = boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3]
        wide, tall, hidden = right - left, bottom - top, 0.0
        for j in range(len(boxes)):
            if j != i and scores[j] >= min(0.35, scores[i]):
                across = max(min(right, boxes[j, 2]) - max(left, boxes[j, 0]), 0)
                down = max(min(bottom, boxes[j, 3]) - max(top, boxes[j, 1]), 0)
                share = across * down / (wide * tall)
                overlap[i] = max(overlap[i], share)
                in_front = boxes[j, 3] > bottom - 0.03 * tall
                hidden = max(hidden, share if in_front else 0.25 * share)
        value = (1 - hidden) ** 2 * min(1, tall / (2 * wide)) ** 2 * min(1, tall / 64)
        value *= min(1, scores[i] / 0.6) ** 2
        if left < 0.01 * width or right > 0.99 * width:
            value *= 0.3
        if top < 0.005 * height or bottom > 0.99 * height:
            value *= 0.6
        quality[i] = max(value, 1e-3)
    return quality, overlap
