"""Gives each look's detections to trails."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from passerby_edge.looking.detections import Detections
from passerby_edge.looking.view import Corners
from passerby_edge.tracking.trails import Position, Trail, life
from passerby_shared.compiled import compiled
from passerby_shared.messages import MAX_TRACKS

STARTING_SCORE = 0.4
LOST_SECONDS = 1.3  # after this, only appearance can pick someone up again
GATE = 7.0  # the cost, as a negative log likelihood, at which a box is rather someone else
WIDTH_NOISE, HEIGHT_NOISE = 0.3, 0.12  # of their logarithms
HEIGHT_WEIGHT = 1.2
UPRIGHT = 2.0  # people stray less up and down the picture than across it
COLOUR_NOISE = 0.028  # mean difference that costs 1
WEAK_COST = 4.0  # per unit of score below 0.6


class Tracker:
    def __init__(self) -> None:
        self.trails: list[Trail] = []
        self._time = 0.0

    def boxes(self) -> np.ndarray:
        return np.array([trail.last.box for trail in self.trails]).reshape(-1, 4)

    def update(self, time: float, found: Detections | None) -> list[Trail]:
        """`found` is None when the picture has not changed. Returns the trails that ended."""
        looked_at = []
        for trail in self.trails:
            trail.quality = 0.0
            if found and _inside(trail.last.box, found.region):
                looked_at.append(trail)
            elif trail.last.time == self._time and trail.confirmed:
                trail.hold(time)
        if found:
            self._assign(time, looked_at, found)
        self._time = time
        ended = [trail for trail in self.trails if _is_over(trail, time)]
        self.trails = [trail for trail in self.trails if trail not in ended]
        return ended

    def _assign(self, time: float, trails: list[Trail], found: Detections) -> None:
        boxes, scores = [tuple(box) for box in found.boxes.tolist()], found.scores.tolist()
        unclaimed = set(range(len(boxes)))
        if trails and boxes:
            expected = np.array([trail.expected(time) for trail in trails])
            colours = np.array([trail.colours for trail in trails])
            costs = _costs(expected, colours, found.boxes, found.scores, found.colours, found.floor)
            odds = np.exp(-np.minimum(costs, 50))
            rivals = odds.sum(axis=0) + odds.sum(axis=1)[:, None] - odds + np.exp(-GATE)
            for i, j in zip(*linear_sum_assignment(np.minimum(costs, GATE)), strict=True):
                if costs[i, j] < GATE:
                    doubt = 1 - odds[i, j] / rivals[i, j] + 0.3 * (self._time - trails[i].last.time)
                    position = Position(
                        time, boxes[j], scores[j], float(doubt), life(*found.stir[j])
                    )
                    trails[i].extend(position, found.colours[j], 1 - found.overlap[j])
                    trails[i].quality = float(found.quality[j])
                    unclaimed.remove(j)
        held = [trail.last.box for trail in self.trails if trail not in trails]
        for j in sorted(unclaimed):
            fresh = not any(_inside(boxes[j], box) for box in held)
            if scores[j] >= STARTING_SCORE and fresh and len(self.trails) < MAX_TRACKS:
                trail = Trail(
                    Position(time, boxes[j], scores[j], 0.0, life(*found.stir[j])), found.colours[j]
                )
                trail.quality = float(found.quality[j])
                self.trails.append(trail)


def _is_over(trail: Trail, time: float) -> bool:
    return time - trail.last.time > (LOST_SECONDS if trail.confirmed else LOST_SECONDS / 3)


def _inside(box: Corners, region: Corners) -> bool:
    across = min(box[2], region[2]) - max(box[0], region[0])
    down = min(box[3], region[3]) - max(box[1], region[1])
    return across > 0 and across * down > 0.7 * (box[2] - box[0]) * (box[3] - box[1])


@compiled
def _costs(
    expected: np.ndarray,
    expected_colours: np.ndarray,
    boxes: np.ndarray,
    scores: np.ndarray,
    colours: np.ndarray,
    floor: float,
) -> np.ndarray:
    """(trails, detections) negative log likelihoods, near 0 for a perfect fit."""
    costs = np.empty((len(expected), len(boxes)))
    for i in range(len(expected)):
        x, y, width, height = expected[i, 0], expected[i, 1], expected[i, 2], expected[i, 3]
        variance = expected[i, 4]
        for j in range(len(boxes)):
            wide, tall = boxes[j, 2] - boxes[j, 0], boxes[j, 3] - boxes[j, 1]
            body = max(height, 2 * width, tall, 2 * wide)
            off_x = (boxes[j, 0] + wide / 2 - x) / body
            off_y = (boxes[j, 1] - y) / body
            cost = 0.5 * (off_x**2 + UPRIGHT * off_y**2) / variance + 0.7 * np.log(variance / 0.01)
            cost += 1.5 * np.log1p((np.log(wide / width) / WIDTH_NOISE) ** 2 / 2)
            expected_tall = min(height, max(floor - boxes[j, 1], 1))
            cost += HEIGHT_WEIGHT * np.log1p((np.log(tall / expected_tall) / HEIGHT_NOISE) ** 2 / 2)
            difference, known = 0.0, 0
            for k in range(colours.shape[1]):
                step = abs(colours[j, k] - expected_colours[i, k])
                if step == step:  # not NaN
                    difference, known = difference + step, known + 1
            cost += (difference / max(known, 1) / COLOUR_NOISE - 1) * (
                known / colours.shape[1]
            ) ** 0.5
            costs[i, j] = cost + WEAK_COST * max(0.6 - scores[j], 0)
    return costs
