"""Decides when the detector runs, on which region, and at what resolution."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from passerby_edge.detection.boxes import area, common_area
from passerby_edge.detection.motion import MotionDetector
from passerby_edge.detection.view import View
from passerby_edge.parameters import Parameters
from passerby_edge.video.frames import Corners


@dataclass(frozen=True)
class Sample:
    """One pass of the detector."""

    region: Corners
    scale: float
    before: np.ndarray  # the motion frame of the last sample


class Sampler:
    def __init__(
        self, fixed_size: tuple[int, int] | None, motion: MotionDetector, parameters: Parameters
    ) -> None:
        """A detector of `fixed_size` costs the same whatever it is shown, so it is shown all."""
        self._fixed_size, self._motion, self._parameters = fixed_size, motion, parameters
        self._due = self._survey_due = self._review_due = -np.inf
        self._reference = self._unexplained = np.empty((0, 0), np.uint8)
        self._heights: deque[tuple[float, float]] = deque()  # (time, the smallest person's)

    @property
    def wanted(self) -> float:
        """The earliest time of the next frame to sample."""
        return self._due - self._parameters.interval / 4

    def changed(self, view: View) -> np.ndarray:
        """1 for each pixel of the motion frame that has changed since the last sample."""
        if self._reference.shape != view.motion_frame.shape:
            return np.ones_like(view.motion_frame)
        return self._motion.changed(view.motion_frame, self._reference)

    def sample(self, view: View, people: list[tuple[Corners, float]]) -> Sample | None:
        """None when nothing has changed. `people` are the boxes being tracked, each with the
        time that the detector last found it."""
        if self._reference.size:
            changed = self.changed(view)
            wanted = [*self._extent(view, changed), *(surveyed := self._to_survey(view, people))]
            self._unexplained |= changed
            if not wanted:
                return None
            region = self._around(view, wanted, [box for box, _ in people])
        else:
            self._reference, self._unexplained = view.motion_frame, np.zeros_like(view.motion_frame)
            region, surveyed = view.whole, [view.whole]
        before, self._reference = self._reference, view.motion_frame
        if self._fixed_size:
            width, height = self._fixed_size
            return Sample(view.whole, min(width / view.width, height / view.height), before)
        pixels = self._parameters.areas[-1] if surveyed else self._enough(view, region)
        return Sample(region, view.scale_for(pixels), before)

    def schedule(self, time: float, heights: list[float], urgency: float) -> None:
        """Sets the next sample by the pixel heights of the people just found, and by an urgency
        from 0 to 1."""
        p = self._parameters
        interval = p.calm_interval + urgency * (p.interval - p.calm_interval)
        self._due = max(self._due, time - p.interval / 4) + interval
        if heights:
            self._heights.append((time, min(heights)))
        while len(self._heights) > 1 and self._heights[0][0] < time - p.height_memory:
            self._heights.popleft()

    def _to_survey(self, view: View, people: list[tuple[Corners, float]]) -> list[Corners]:
        """What is due for the highest resolution: motion that no tracklet accounts for, and
        people whom the detector has not found for long."""
        p = self._parameters
        for box, _ in people:
            left, top, right, bottom = (side * view.motion_scale for side in box)
            reach = (right - left) / 2 + 1
            rows = slice(max(int(top - reach), 0), int(bottom + reach))
            self._unexplained[rows, max(int(left - reach), 0) : int(right + reach)] = 0
        due = []
        if view.time >= self._survey_due and (due := self._extent(view, self._unexplained)):
            self._unexplained[:] = 0
            self._survey_due = view.time + p.survey_interval
        stale = [box for box, detected in people if view.time - detected > p.review_after]
        if stale and view.time >= self._review_due:
            self._review_due = view.time + p.review_after / 2
            return due + stale
        return due

    def _enough(self, view: View, region: Corners) -> int:
        """The least resolution that the camera's people allow, or more where that costs little."""
        p = self._parameters
        share = area(region) / (view.width * view.height)
        least = p.first_area
        if self._heights:
            smallest = sorted(height for _, height in self._heights)[len(self._heights) // 4]
            least = next(
                (a for a in p.areas if view.scale_for(a) * smallest >= p.wanted_height), p.areas[-1]
            )
        return max([least, *(a for a in p.areas if a * share <= p.cheap_area)])

    def _extent(self, view: View, changed: np.ndarray) -> list[Corners]:
        """The box around the changed pixels, if there are enough of them."""
        if cv2.countNonZero(changed) < self._parameters.least_change:
            return []
        x, y, width, height = (side / view.motion_scale for side in cv2.boundingRect(changed))
        return [(x, y, x + width, y + height)]

    def _around(self, view: View, wanted: list[Corners], people: list[Corners]) -> Corners:
        """A region that holds what is wanted, and the whole of everyone whom it touches."""
        margin = self._parameters.region_margin * (view.width * view.height) ** 0.5
        lefts, tops, rights, bottoms = zip(*wanted, strict=True)
        left, top = min(lefts) - margin, min(tops) - margin
        right, bottom = max(rights) + margin, max(bottoms) + margin
        for box in people:
            if common_area(box, (left, top, right, bottom)):
                reach = self._parameters.body_margin * (box[3] - box[1])
                left, top = min(left, box[0] - reach), min(top, box[1] - reach)
                right, bottom = max(right, box[2] + reach), max(bottom, box[3] + reach)
        return max(left, 0), max(top, 0), min(right, view.width), min(bottom, view.height)
