"""How well each detection fits each tracklet."""

import numpy as np

from passerby_shared.compiled import compiled

WIDTH_NOISE, HEIGHT_NOISE = 0.3, 0.12  # of their logarithms
HEIGHT_WEIGHT = 1.2  # desks and neighbours cut boxes short, so height counts for less
UPRIGHT = 2.0  # people stray less up and down the picture than across it
COLOUR_NOISE = 0.028  # mean difference that costs 1
WEAK_COST = 4.0  # per unit of score below 0.6
SPREAD_COST = 0.7  # favours a tracklet that is sure of its place over one long unseen


@compiled
def fit_costs(
    expected: np.ndarray,
    expected_colours: np.ndarray,
    boxes: np.ndarray,
    scores: np.ndarray,
    colours: np.ndarray,
    floor: float,
) -> np.ndarray:
    """(tracklets, detections) negative log likelihoods, near 0 for a perfect fit."""
    costs = np.empty((len(expected), len(boxes)))
    for i in range(len(expected)):
        x, y, width, height = expected[i, 0], expected[i, 1], expected[i, 2], expected[i, 3]
        variance = expected[i, 4]
        for j in range(len(boxes)):
            wide, tall = boxes[j, 2] - boxes[j, 0], boxes[j, 3] - boxes[j, 1]
            body = max(height, 2 * width, tall, 2 * wide)
            off_x = (boxes[j, 0] + wide / 2 - x) / body
            off_y = (boxes[j, 1] - y) / body
            cost = 0.5 * (off_x**2 + UPRIGHT * off_y**2) / variance + SPREAD_COST * np.log(
                variance / 0.01
            )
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


@compiled
def doubts_of(costs: np.ndarray, rows: np.ndarray, columns: np.ndarray, gate: float) -> np.ndarray:
    """For each assigned pair, the chance that the box is another tracklet's, or nobody's."""
    doubts = np.empty(len(rows))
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
        doubts[n] = odds / (1 + odds)
    return doubts
