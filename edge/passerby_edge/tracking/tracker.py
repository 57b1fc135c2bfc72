"""Gives each look's detections to tracklets."""

from math import dist

import numpy as np
from scipy.optimize import linear_sum_assignment

from passerby_edge.detection.boxes import area, common_area
from passerby_edge.detection.detections import Detections
from passerby_edge.detection.motion import changes
from passerby_edge.detection.view import View
from passerby_edge.tracking.association import doubts_of, fit_costs
from passerby_edge.tracking.tracklets import Position, Tracklet, head, life, stature
from passerby_edge.video.frames import Corners
from passerby_shared.protocol.messages import MAX_TRACKS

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


class BoxTracker:
    def __init__(self) -> None:
        self.tracklets: list[Tracklet] = []
        self.heights: list[float] = []  # of those just looked for; less if they were hard to find
        self._time = 0.0

    def haste(self) -> float:
        """0 to 1: how soon the next look is needed, for the fast and for neighbours."""
        haste = 0.0
        for tracklet in self.tracklets:
            if not tracklet.confirmed and tracklet.quality:
                return 1.0
            near = any(
                dist(head(other.last.box), head(tracklet.last.box))
                < NEAR * stature(tracklet.last.box)
                for other in self.tracklets
                if other is not tracklet
            )
            haste = max(haste, tracklet.speed / (CROWD_SPEED if near else LONE_SPEED))
        return min(haste, 1.0)

    def update(self, view: View, found: Detections | None) -> list[Tracklet]:
        """`found` is None when the picture has not changed. Returns the tracklets that ended."""
        time, looked_at = view.time, []
        for tracklet in self.tracklets:
            tracklet.quality = 0.0
            if found and _inside(tracklet.last.box, found.region):
                looked_at.append(tracklet)
            elif tracklet.last.time == self._time:
                tracklet.hold(time)
        if found:
            self._assign(view, looked_at, found)
        sought = [
            tracklet for tracklet in self.tracklets if tracklet.quality or tracklet in looked_at
        ]
        self.heights = [stature(t.last.box) * _ease(t, found) for t in sought] if found else []
        for tracklet in self.tracklets:
            if tracklet.time < time and tracklet.confirmed and _is_unchanged(view, tracklet):
                tracklet.wait(time)
        self._time = time
        ended = [tracklet for tracklet in self.tracklets if _is_over(tracklet, time)]
        self.tracklets = [tracklet for tracklet in self.tracklets if tracklet not in ended]
        return ended

    def _assign(self, view: View, tracklets: list[Tracklet], found: Detections) -> None:
        time = view.time
        boxes, scores = [tuple(box) for box in found.boxes.tolist()], found.scores.tolist()
        unclaimed = set(range(len(boxes)))
        if tracklets and boxes:
            expected = np.array([tracklet.expected(time) for tracklet in tracklets])
            colours = np.array([tracklet.colours for tracklet in tracklets])
            costs = fit_costs(
                expected, colours, found.boxes, found.scores, found.colours, found.floor
            )
            rows, columns = linear_sum_assignment(np.minimum(costs, GATE))
            doubts = doubts_of(costs, rows, columns, GATE).tolist()
            for i, j, doubt in zip(rows.tolist(), columns.tolist(), doubts, strict=True):
                if costs[i, j] < GATE:
                    doubt += ABSENCE_DOUBT * (self._time - tracklets[i].time)
                    doubt += OVERLAP_DOUBT * float(found.overlap[j])
                    position = Position(time, boxes[j], scores[j], doubt, life(*found.stir[j]))
                    tracklets[i].extend(
                        position, found.colours[j], 1 - found.overlap[j], view.sketch
                    )
                    tracklets[i].quality = float(found.quality[j])
                    unclaimed.remove(j)
        held = [tracklet.last.box for tracklet in self.tracklets if tracklet not in tracklets]
        for j in sorted(unclaimed):
            fresh = not any(_inside(boxes[j], box) for box in held)
            if scores[j] >= STARTING_SCORE and fresh and len(self.tracklets) < MAX_TRACKS:
                position = Position(time, boxes[j], scores[j], 0.0, life(*found.stir[j]))
                tracklet = Tracklet(position, found.colours[j], view.sketch)
                tracklet.quality = float(found.quality[j])
                self.tracklets.append(tracklet)


def _ease(tracklet: Tracklet, found: Detections) -> float:
    """How well the detector finds someone, from HARD to 1. No closer look helps with the hidden."""
    box = tracklet.last.box
    ease = min(tracklet.last.score / EASY_SCORE, 1) ** 2 if tracklet.quality else HARD
    if ease < 1 and any(
        common_area(box, other) for other in found.boxes.tolist() if tuple(other) != box
    ):
        return 1.0
    return max(ease, HARD)


def _is_over(tracklet: Tracklet, time: float) -> bool:
    lost = time - tracklet.time > (LOST_SECONDS if tracklet.confirmed else LOST_SECONDS / 3)
    return lost or time - tracklet.detected > UNDETECTED_SECONDS


def _is_unchanged(view: View, tracklet: Tracklet) -> bool:
    left, top, right, bottom = (round(side * view.sketch_scale) for side in tracklet.last.box)
    patch = np.s_[top : bottom + 1, left : right + 1]
    changed = changes(view.sketch[patch].copy(), tracklet.sketch[patch].copy())
    return int(np.count_nonzero(changed)) < UNCHANGED * changed.size


def _inside(box: Corners, region: Corners) -> bool:
    return common_area(box, region) > 0.7 * area(box)
