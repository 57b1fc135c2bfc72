"""Decides when to look, where, and how closely."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from passerby_edge.detection.boxes import area, common_area
from passerby_edge.detection.motion import changes
from passerby_edge.detection.view import View
from passerby_edge.video.frames import Corners

INTERVAL = 0.2  # seconds between looks; longer is cheaper, and loses people at crossings
CALM_INTERVAL = 0.45  # while nobody moves
LEAST_CHANGE = 3  # pixels of the sketch
MARGIN = 0.08  # around what changed, as a share of the picture's mean side

# How closely: the pixels that the whole picture would have. The detector's cost is linear in them.
AREAS = (224 * 168, 256 * 192, 320 * 240, 384 * 288, 448 * 336, 512 * 384, 640 * 448)
CHEAP_AREA = 160 * 160  # a small region is looked at as closely as this many pixels allow
WANTED_HEIGHT = 56  # pixels at which the detector finds a person about as well as it can
MEMORY_SECONDS = 3.0  # how long a small person keeps the looks close
SURVEY_SECONDS = 2.0  # between closest looks at change that nobody explains, for far newcomers
REVIEW_SECONDS = 10.0  # someone who has not been detected for this long gets a closest look


@dataclass(frozen=True)
class Look:
    region: Corners
    scale: float
    before: np.ndarray  # the sketch at the last look


class Sampler:
    def __init__(self, fixed_size: tuple[int, int] | None = None) -> None:
        """A detector of `fixed_size` costs the same whatever it is shown, so it is shown all."""
        self._fixed_size = fixed_size
        self._due = self._survey_due = self._review_due = -np.inf
        self._reference = self._unexplained = np.empty((0, 0), np.uint8)
        self._heights: deque[tuple[float, float]] = deque()  # (time, the smallest person's)

    @property
    def wanted(self) -> float:
        """The earliest time of the next frame to sample."""
        return self._due - INTERVAL / 4

    def look(self, view: View, people: list[tuple[Corners, float]]) -> Look | None:
        """None when nothing has changed. `people` are the boxes being followed, each with the
        time that the detector last found it."""
        whole, boxes = (0.0, 0.0, view.width, view.height), [box for box, _ in people]
        if self._reference.size:
            changed = changes(view.sketch, self._reference)
            wanted = [*_extent(view, changed), *(closely := self._closely(view, people))]
            self._unexplained |= changed
            if not wanted:
                return None
            region = _around(view, wanted, boxes)
        else:
            self._reference, self._unexplained = view.sketch, np.zeros_like(view.sketch)
            region, closely = whole, [whole]
        before, self._reference = self._reference, view.sketch
        if self._fixed_size:
            width, height = self._fixed_size
            return Look(whole, min(width / view.width, height / view.height), before)
        scale = _scale(view, AREAS[-1]) if closely else self._enough(view, region)
        return Look(region, scale, before)

    def saw(self, time: float, heights: list[float], haste: float) -> None:
        """Tells how tall, in pixels, the people just found were, and how lively: 0 to 1."""
        interval = CALM_INTERVAL + haste * (INTERVAL - CALM_INTERVAL)
        self._due = max(self._due, time - INTERVAL / 4) + interval
        if heights:
            self._heights.append((time, min(heights)))
        while len(self._heights) > 1 and self._heights[0][0] < time - MEMORY_SECONDS:
            self._heights.popleft()

    def _closely(self, view: View, people: list[tuple[Corners, float]]) -> list[Corners]:
        """What is due for the closest look."""
        for box, _ in people:
            left, top, right, bottom = (side * view.sketch_scale for side in box)
            reach = (right - left) / 2 + 1
            rows = slice(max(int(top - reach), 0), int(bottom + reach))
            self._unexplained[rows, max(int(left - reach), 0) : int(right + reach)] = 0
        due = []
        if view.time >= self._survey_due and (due := _extent(view, self._unexplained)):
            self._unexplained[:] = 0
            self._survey_due = view.time + SURVEY_SECONDS
        stale = [box for box, detected in people if view.time - detected > REVIEW_SECONDS]
        if stale and view.time >= self._review_due:
            self._review_due = view.time + REVIEW_SECONDS / 2
            return due + stale
        return due

    def _enough(self, view: View, region: Corners) -> float:
        """The least scale that the camera's people allow, or more where that costs little."""
        share = area(region) / (view.width * view.height)
        least = AREAS[2]
        if self._heights:
            smallest = sorted(height for _, height in self._heights)[len(self._heights) // 4]
            least = next(
                (a for a in AREAS if _scale(view, a) * smallest >= WANTED_HEIGHT), AREAS[-1]
            )
        return _scale(view, max([least, *(a for a in AREAS if a * share <= CHEAP_AREA)]))


def _scale(view: View, pixels: int) -> float:
    return min((pixels / (view.width * view.height)) ** 0.5, 1.0)


def _extent(view: View, changed: np.ndarray) -> list[Corners]:
    """The box around a sketch's changed pixels, if there are enough of them."""
    if cv2.countNonZero(changed) < LEAST_CHANGE:
        return []
    x, y, width, height = (side / view.sketch_scale for side in cv2.boundingRect(changed))
    return [(x, y, x + width, y + height)]


def _around(view: View, wanted: list[Corners], people: list[Corners]) -> Corners:
    """A region that holds what is wanted, and the whole of everyone whom it touches."""
    margin = MARGIN * (view.width * view.height) ** 0.5
    lefts, tops, rights, bottoms = zip(*wanted, strict=True)
    left, top = min(lefts) - margin, min(tops) - margin
    right, bottom = max(rights) + margin, max(bottoms) + margin
    for box in people:
        if common_area(box, (left, top, right, bottom)):
            reach = 0.15 * (box[3] - box[1])
            left, top = min(left, box[0] - reach), min(top, box[1] - reach)
            right, bottom = max(right, box[2] + reach), max(bottom, box[3] + reach)
    return max(left, 0), max(top, 0), min(right, view.width), min(bottom, view.height)
