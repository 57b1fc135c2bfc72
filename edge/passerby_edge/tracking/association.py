"""Assigns detections to tracklets, and says how likely each pair is an identity switch."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from passerby_edge.detection.detections import Detections
from passerby_edge.detection.view import View
from passerby_edge.parameters import Parameters
from passerby_edge.tracking.tracklets import Tracklet
from passerby_shared.compiled import compiled


def associate(
    tracklets: list[Tracklet], found: Detections, view: View, parameters: Parameters
) -> list[tuple[Tracklet, int, float]]:
    """Hungarian assignment. Rows of (tracklet, its detection, switch probability)."""
    if not (tracklets and len(found.boxes)):
        return []
    p = parameters
    costs = _costs(
        np.array([tracklet.predict(view.time) for tracklet in tracklets]),
        np.array([tracklet.colours for tracklet in tracklets]),
        found.boxes - view.shake * 2,
        found.colours,
        view.height,
        (p.vertical_weight, p.spread_weight, p.width_weight, p.height_weight),
        (p.width_noise, p.height_noise, p.colour_noise),
    )
    costs += p.weak_cost * np.maximum(p.sure_score - found.scores, 0)
    latest = max(tracklet.detected for tracklet in tracklets)
    bonuses = [[p.recency_bonus * (tracklet.detected == latest)] for tracklet in tracklets]
    rows, columns = linear_sum_assignment(np.where(costs < p.gate, costs - bonuses, p.gate))
    switches = _switch_probabilities(costs, rows, columns, p.gate)
    return [
        (tracklets[i], j, switch)
        for i, j, switch in zip(rows.tolist(), columns.tolist(), switches.tolist(), strict=True)
        if costs[i, j] < p.gate
    ]


@compiled
def _costs(
    predicted: np.ndarray,
    known_colours: np.ndarray,
    boxes: np.ndarray,
    colours: np.ndarray,
    picture_height: float,
    weights: tuple[float, float, float, float],
    noises: tuple[float, float, float],
) -> np.ndarray:
    """(tracklets, detections) negative log likelihoods, near 0 for a perfect fit."""
    vertical_weight, spread_weight, width_weight, height_weight = weights
    width_noise, height_noise, colour_noise = noises
    costs = np.empty((len(predicted), len(boxes)))
    for i in range(len(predicted)):
        x, y, width, height = predicted[i, 0], predicted[i, 1], predicted[i, 2], predicted[i, 3]
        variance = predicted[i, 4]
        for j in range(len(boxes)):
            wide, tall = boxes[j, 2] - boxes[j, 0], boxes[j, 3] - boxes[j, 1]
            body = max(height, 2 * width, tall, 2 * wide)
            off_x = (boxes[j, 0] + wide / 2 - x) / body
            off_y = (boxes[j, 1] - y) / body
            cost = 0.5 * (off_x**2 + vertical_weight * off_y**2) / variance
            cost += spread_weight * np.log(variance / 0.01)
            cost += width_weight * np.log1p((np.log(wide / width) / width_noise) ** 2 / 2)
            in_picture = min(height, max(picture_height - boxes[j, 1], 1))
            cost += height_weight * np.log1p((np.log(tall / in_picture) / height_noise) ** 2 / 2)
            difference, known = 0.0, 0
            for k in range(colours.shape[1]):
                step = abs(colours[j, k] - known_colours[i, k])
                if step == step:  # not NaN
                    difference, known = difference + step, known + 1
            mismatch = difference / max(known, 1) / colour_noise - 1
            costs[i, j] = cost + mismatch * (known / colours.shape[1]) ** 0.5
    return costs


@compiled
def _switch_probabilities(
    costs: np.ndarray, rows: np.ndarray, columns: np.ndarray, gate: float
) -> np.ndarray:
    """For each assigned pair, the chance that the box is another tracklet's, or nobody's."""
    switches = np.empty(len(rows))
    for n in range(len(rows)):
        i, j = rows[n], columns[n]
        odds = np.exp(costs[i, j] - gate)
        for other in range(costs.shape[0]):
            if other != i:
                extra = costs[other, j] - costs[i, j]
                for m in range(len(rows)):
                    if rows[m] == other and costs[other, columns[m]] < gate:  # the two would swap
                        extra += min(costs[i, columns[m]], gate) - costs[other, columns[m]]
                odds += np.exp(-extra)
        switches[n] = odds / (1 + odds)
    return switches
