"""Gives each look's detections to trails."""

from math import dist

import numpy as np
from scipy.optimize import linear_sum_assignment

from passerby_edge.frames import Corners
from passerby_edge.looking.boxes import area, common_area
from passerby_edge.looking.detections import Detections
from passerby_edge.looking.motion import changes
from passerby_edge.looking.view import View
from passerby_edge.tracking.fit import doubts_of, fit_costs
from passerby_edge.tracking.trails import Position, Trail, head, life, stature
from passerby_shared.messages import MAX_TRACKS

STARTING_SCORE = 0.4  # lower finds people sooner, and furniture too
LOST_SECONDS = 1.3  # after this, only appearance can pick someone up again
UNCHANGED = 0.2  # the share of a missed person's box that may change while they stay
UNDETECTED_SECONDS = 30.0  # and how long they may stay so
NEAR = 0.8  # body heights between people who could be mixed up
CROWD_SPEED, LONE_SPEED = 0.3, 1.0  # body heights a second that call for the highest rate
EASY_SCORE, HARD = 0.65, 0.5  # below this score a person counts as smaller, down to this share
GATE = 7.0  # the cost, as a negative log likelihood, at which a box is rather someone else
ABSENCE_DOUBT = 0.45  # per second unseen
OVERLAP_DOUBT = 0.1  # per look at a box that another covers


class Tracker:
    def __init__(self) -> None:
        self.trails: list[Trail] = []
        self.heights: list[float] = []  # of those just looked for; less if they were hard to find
        self._time = 0.0

    def haste(self) -> float:
        """0 to 1: how soon the next look is needed, for the fast and for neighbours."""
        haste = 0.0
        for trail in self.trails:
            if not trail.confirmed and trail.quality:
                return 1.0
            near = any(
                dist(head(other.last.box), head(trail.last.box)) < NEAR * stature(trail.last.box)
                for other in self.trails
                if other is not trail
            )
            haste = max(haste, trail.speed / (CROWD_SPEED if near else LONE_SPEED))
        return min(haste, 1.0)

    def update(self, view: View, found: Detections | None) -> list[Trail]:
        """`found` is None when the picture has not changed. Returns the trails that ended."""
        time, looked_at = view.time, []
        for trail in self.trails:
            trail.quality = 0.0
            if found and _inside(trail.last.box, found.region):
                looked_at.append(trail)
            elif trail.last.time == self._time:
                trail.hold(time)
        if found:
            self._assign(view, looked_at, found)
        sought = [trail for trail in self.trails if trail.quality or trail in looked_at]
        self.heights = [stature(t.last.box) * _ease(t, found) for t in sought] if found else []
        for trail in self.trails:
            if trail.time < time and trail.confirmed and _is_unchanged(view, trail):
                trail.wait(time)
        self._time = time
        ended = [trail for trail in self.trails if _is_over(trail, time)]
        self.trails = [trail for trail in self.trails if trail not in ended]
        return ended

    def _assign(self, view: View, trails: list[Trail], found: Detections) -> None:
        time = view.time
        boxes, scores = [tuple(box) for box in found.boxes.tolist()], found.scores.tolist()
        unclaimed = set(range(len(boxes)))
        if trails and boxes:
            expected = np.array([trail.expected(time) for trail in trails])
            colours = np.array([trail.colours for trail in trails])
            costs = fit_costs(
                expected, colours, found.boxes, found.scores, found.colours, found.floor
            )
            rows, columns = linear_sum_assignment(np.minimum(costs, GATE))
            doubts = doubts_of(costs, rows, columns, GATE).tolist()
            for i, j, doubt in zip(rows.tolist(), columns.tolist(), doubts, strict=True):
                if costs[i, j] < GATE:
                    doubt += ABSENCE_DOUBT * (self._time - trails[i].time)
                    doubt += OVERLAP_DOUBT * float(found.overlap[j])
                    position = Position(time, boxes[j], scores[j], doubt, life(*found.stir[j]))
                    trails[i].extend(position, found.colours[j], 1 - found.overlap[j], view.sketch)
                    trails[i].quality = float(found.quality[j])
                    unclaimed.remove(j)
        held = [trail.last.box for trail in self.trails if trail not in trails]
        for j in sorted(unclaimed):
            fresh = not any(_inside(boxes[j], box) for box in held)
            if scores[j] >= STARTING_SCORE and fresh and len(self.trails) < MAX_TRACKS:
                position = Position(time, boxes[j], scores[j], 0.0, life(*found.stir[j]))
                trail = Trail(position, found.colours[j], view.sketch)
                trail.quality = float(found.quality[j])
                self.trails.append(trail)


def _ease(trail: Trail, found: Detections) -> float:
    """How well the detector finds someone, from HARD to 1. No closer look helps with the hidden."""
    box = trail.last.box
    ease = min(trail.last.score / EASY_SCORE, 1) ** 2 if trail.quality else HARD
    if ease < 1 and any(
        common_area(box, other) for other in found.boxes.tolist() if tuple(other) != box
    ):
        return 1.0
    return max(ease, HARD)


def _is_over(trail: Trail, time: float) -> bool:
    lost = time - trail.time > (LOST_SECONDS if trail.confirmed else LOST_SECONDS / 3)
    return lost or time - trail.detected > UNDETECTED_SECONDS


def _is_unchanged(view: View, trail: Trail) -> bool:
    left, top, right, bottom = (round(side * view.sketch_scale) for side in trail.last.box)
    patch = np.s_[top : bottom + 1, left : right + 1]
    changed = changes(view.sketch[patch].copy(), trail.sketch[patch].copy())
    return int(np.count_nonzero(changed)) < UNCHANGED * changed.size


def _inside(box: Corners, region: Corners) -> bool:
    return common_area(box, region) > 0.7 * area(box)
