"""Decides when to look, where, and how closely."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from passerby_edge.looking.motion import changes
from passerby_edge.looking.view import Corners, View

INTERVAL = 0.2  # seconds between looks; longer is cheaper, and loses people at crossings
CALM_INTERVAL = 0.45  # while nobody moves
CHEAP_AREA = 192 * 160  # a small region is looked at as closely as this many pixels allow
LEAST_CHANGE = 3  # pixels of the sketch
AREAS = (224 * 168, 256 * 192, 320 * 240, 384 * 288, 448 * 336, 512 * 384, 640 * 448)  # pixels
WANTED_HEIGHT = 64  # pixels at which the detector finds a person about as well as it can
SURVEY_SECONDS = 2.0  # between closest looks at unexplained change, for far newcomers
REVIEW_SECONDS = 10.0  # someone who stands still is looked at this often
MEMORY_SECONDS = 3.0  # how long a small person keeps the looks close
MARGIN = 0.12  # around what changed, as a share of the picture's mean side


@dataclass(frozen=True)
class Look:
    region: Corners
    scale: float
    before: np.ndarray  # the sketch at the last look


class Sampler:
    def __init__(self) -> None:
        self._due = self._survey_due = self._review_due = -np.inf
        self._reference: np.ndarray | None = None
        self._unexplained: np.ndarray | None = None
        self._heights: deque[tuple[float, float]] = deque()  # (time, the smallest person's)

    def wants(self, time: float) -> bool:
        return time >= self._due - INTERVAL / 4

    def look(self, view: View, people: np.ndarray) -> Look | None:
        """None when nothing has changed. `people` (n, 4) are the boxes being followed."""
        whole = (0.0, 0.0, view.width, view.height)
        if self._reference is None or self._unexplained is None:
            self._reference, self._unexplained = view.sketch, np.zeros_like(view.sketch)
            self._review_due = view.time + REVIEW_SECONDS
            return Look(whole, _scale(view, AREAS[-1]), view.sketch)
        changed = changes(view.sketch, self._reference)
        if cv2.countNonZero(changed) < LEAST_CHANGE:
            changed[:] = 0
        self._unexplained |= changed
        for left, top, right, bottom in (people * view.sketch_scale).tolist():
            reach = (right - left) / 2 + 1
            rows = slice(max(int(top - reach), 0), max(int(bottom + reach), 0))
            self._unexplained[rows, max(int(left - reach), 0) : max(int(right + reach), 0)] = 0
        scale, wanted = self._scale_for(view), changed
        if view.time >= self._survey_due and cv2.countNonZero(self._unexplained) >= LEAST_CHANGE:
            scale, wanted = _scale(view, AREAS[-1]), changed | self._unexplained
            self._unexplained[:] = 0
            self._survey_due = view.time + SURVEY_SECONDS
        region = _around(view, wanted, people)
        if len(people) and view.time >= self._review_due:
            region, scale = _around(view, changed, people, True), _scale(view, AREAS[-1])
            self._review_due = view.time + REVIEW_SECONDS
        if region is None:
            return None
        share = (region[2] - region[0]) * (region[3] - region[1]) / (view.width * view.height)
        scale = max([scale, *(_scale(view, area) for area in AREAS if area * share <= CHEAP_AREA)])
        before, self._reference = self._reference, view.sketch
        return Look(region, scale, before)

    def saw(self, time: float, heights: list[float], haste: float) -> None:
        """Tells how tall, in pixels, the people just found were, and how lively: 0 to 1."""
        interval = CALM_INTERVAL + haste * (INTERVAL - CALM_INTERVAL)
        self._due = max(self._due, time - INTERVAL / 4) + interval
        if heights:
            self._heights.append((time, min(heights)))
        while len(self._heights) > 1 and self._heights[0][0] < time - MEMORY_SECONDS:
            self._heights.popleft()

    def _scale_for(self, view: View) -> float:
        if not self._heights:
            return _scale(view, AREAS[len(AREAS) // 2])
        smallest = sorted(height for _, height in self._heights)[len(self._heights) // 4]
        scales = [_scale(view, area) for area in AREAS]
        return next((scale for scale in scales if scale * smallest >= WANTED_HEIGHT), scales[-1])


def _scale(view: View, area: int) -> float:
    return min((area / (view.width * view.height)) ** 0.5, 1.0)


def _around(
    view: View, changed: np.ndarray, people: np.ndarray, everyone: bool = False
) -> Corners | None:
    """A region that holds what changed, and the whole of everyone whom it touches."""
    x, y, width, height = (side / view.sketch_scale for side in cv2.boundingRect(changed))
    if not width and everyone:
        x, y = people[0, :2].tolist()
    elif not width:
        return None
    margin = MARGIN * (view.width * view.height) ** 0.5
    left, top, right, bottom = x - margin, y - margin, x + width + margin, y + height + margin
    for box in people.tolist():
        if everyone or (box[0] < right and box[2] > left and box[1] < bottom and box[3] > top):
            reach = 0.15 * (box[3] - box[1])
            left, top = min(left, box[0] - reach), min(top, box[1] - reach)
            right, bottom = max(right, box[2] + reach), max(bottom, box[3] + reach)
    return max(left, 0), max(top, 0), min(right, view.width), min(bottom, view.height)
