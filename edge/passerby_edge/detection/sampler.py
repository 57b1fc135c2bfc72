"""Decides when the detector runs, on which regions, and at what resolution."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from passerby_edge.detection.boxes import area, common_area, grown, union
from passerby_edge.detection.motion import MotionDetector
from passerby_edge.detection.view import View
from passerby_edge.parameters import Parameters
from passerby_edge.video.frames import Corners

MOST_CLUSTERS = 12  # of motion; more are taken as one


@dataclass(frozen=True)
class Sample:
    """What the detector is to be shown of a frame."""

    regions: list[Corners]  # none overlaps another
    scale: float
    changed: np.ndarray  # 1 for each pixel of the motion frame that changed since the last sample


class Sampler:
    def __init__(
        self, fixed_size: tuple[int, int] | None, motion: MotionDetector, parameters: Parameters
    ) -> None:
        """A detector of `fixed_size` costs the same whatever it is shown, so it is shown all."""
        self._fixed_size, self._motion, self._parameters = fixed_size, motion, parameters
        self._due = self._survey_due = self._review_due = self._alert = -np.inf
        self._alert_surveyed = True
        self._reference = self._unexplained = np.empty((0, 0), np.uint8)
        self._heights: deque[tuple[float, float]] = deque()  # (time, the smallest person's)

    @property
    def wanted(self) -> float:
        """The earliest time of the next frame to sample."""
        return self._due - self._parameters.interval / 4

    def alert(self, time: float) -> None:
        """Calls for a short interval around this time, and for a survey at it. Motion too small for
        any other sample is surveyed throughout, until someone is found."""
        self._alert, self._alert_surveyed = time, False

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
            surveyed = self._to_survey(view, people, changed)
            wanted = self.clusters(view, changed) + surveyed
        else:
            changed, self._unexplained = np.zeros((2, *view.motion_frame.shape), np.uint8)
            wanted = surveyed = [view.whole]
        if not wanted:
            return None
        self._reference = view.motion_frame
        return self.plan(view, wanted, surveyed, [box for box, _ in people], changed)

    def plan(
        self,
        view: View,
        wanted: list[Corners],
        surveyed: list[Corners],
        people: list[Corners],
        changed: np.ndarray,
    ) -> Sample:
        """A sample of what is `wanted`, fine enough for anyone as small as what is `surveyed`."""
        p = self._parameters
        if self._fixed_size:
            width, height = self._fixed_size
            return Sample([view.whole], min(width / view.width, height / view.height), changed)
        scale = self._enough(view)
        if surveyed:
            smallest = min(box[3] - box[1] for box in surveyed)
            scale = max(scale, view.scale_for(p.most_pixels), min(p.wanted_height / smallest, 1))
        regions = self._regions(view, wanted, people, scale)
        pixels = sum(map(area, regions))
        cheap = min((p.cheap_pixels / pixels) ** 0.5, view.scale_for(p.most_pixels))
        return Sample(regions, min(max(scale, cheap), (p.most_pixels / pixels) ** 0.5), changed)

    def schedule(self, view: View, heights: list[float], urgency: float) -> None:
        """Sets the next sample by the pixel heights of the people just found, and by an urgency
        from 0 to 1."""
        p, time = self._parameters, view.time
        shortest = min(p.interval, p.shaken_interval) if any(view.shake) else p.interval
        interval = p.calm_interval + urgency * (shortest - p.calm_interval)
        if abs(time - self._alert) <= p.alert_span:
            interval = min(shortest, p.alert_interval)
        self._due = max(self._due, time - p.interval / 4) + interval
        if heights:
            self._heights.append((time, min(heights)))
        while len(self._heights) > 1 and self._heights[0][0] < time - p.height_memory:
            self._heights.popleft()

    def _to_survey(
        self, view: View, people: list[tuple[Corners, float]], changed: np.ndarray
    ) -> list[Corners]:
        """What is due for a high resolution: motion that no tracklet accounts for, and people
        whom the detector has not found for long."""
        p = self._parameters
        alerted = not self._alert_surveyed and view.time >= self._alert - p.interval
        if alerted:  # otherwise, change first gets the chance to be explained by this sample
            self._unexplained |= changed
        for box, _ in people:
            self._unexplained[view.cells(grown(box, (box[2] - box[0]) / 2))] = 0
        due = []
        if (alerted or view.time >= self._survey_due) and (
            due := self.clusters(view, self._unexplained)
        ):
            self._alert_surveyed |= alerted
            self._unexplained[:] = 0
            self._survey_due = view.time + p.survey_interval
        self._unexplained |= changed
        if not (due or people) and abs(view.time - self._alert) <= p.alert_span:
            moving, least = self.clusters(view, changed), p.wanted_height / 2 / self._enough(view)
            due = moving if all(box[3] - box[1] < least for box in moving) else []
        stale = [box for box, detected in people if view.time - detected > p.review_after]
        if stale and view.time >= self._review_due:
            self._review_due = view.time + p.review_after / 2
            return due + stale
        return due

    def _enough(self, view: View) -> float:
        """The least scale that the camera's smaller people allow."""
        p = self._parameters
        if not self._heights:
            return view.scale_for(p.first_pixels)
        small = sorted(height for _, height in self._heights)[len(self._heights) // 4]
        return min(max(p.wanted_height / small, view.scale_for(p.least_pixels)), 1)

    def clusters(self, view: View, changed: np.ndarray) -> list[Corners]:
        """A box around each group of changed pixels that is large enough."""
        p = self._parameters
        if cv2.countNonZero(changed) < p.least_change:
            return []
        left, top, width, height = cv2.boundingRect(changed)
        changed = changed[top : top + height, left : left + width]
        joined = cv2.dilate(changed, np.ones((p.cluster_gap,) * 2, np.uint8))
        outlines, _ = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        groups: list[Sequence[int]] = [(0, 0, width, height)]
        if len(outlines) <= MOST_CLUSTERS:
            groups = [cv2.boundingRect(outline) for outline in outlines]
        clusters, step = [], 1 / view.motion_scale
        for x, y, wide, tall in groups:
            group = changed[y : y + tall, x : x + wide]
            if cv2.countNonZero(group) >= p.least_change:
                right, down, wide, tall = cv2.boundingRect(group)
                x, y = x + left + right, y + top + down
                clusters.append((x * step, y * step, (x + wide) * step, (y + tall) * step))
        return clusters

    def _regions(
        self, view: View, wanted: list[Corners], people: list[Corners], scale: float
    ) -> list[Corners]:
        """Regions that hold what is wanted, and the whole of everyone whom they touch. Two become
        one where they overlap, or where that costs the detector less."""
        p = self._parameters
        side = min((view.width * view.height) ** 0.5, p.most_pixels**0.5 / scale)
        regions = [grown(box, p.region_margin * side) for box in wanted]
        bodies = [(box, grown(box, p.body_margin * (box[3] - box[1]))) for box in people]
        regions = [
            union(region, *(body for box, body in bodies if common_area(box, region)))
            for region in regions
        ]
        merged = True
        while merged:
            merged = False
            for one, other in combinations(regions, 2):
                both = union(one, other)
                waste = (area(both) - area(one) - area(other)) * scale**2
                if merged := waste < p.pass_pixels or common_area(one, other) > 0:
                    regions = [*(each for each in regions if each not in (one, other)), both]
                    break
        return [
            (max(left, 0), max(top, 0), min(right, view.width), min(bottom, view.height))
            for left, top, right, bottom in regions
        ]
