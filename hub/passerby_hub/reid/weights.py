"""The ensemble's weights, by cutting plane (Paisitkriangkrai, Wu, Shen and van den Hengel).

A `margins` array is (probes, wrong candidates, base metrics): a wrong candidate's distance less
that of the probe's match. Galleries differ in size, so there is a list of them.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize

Margins = Sequence[np.ndarray]
Constraint = tuple[np.ndarray, float]  # (a, b): a.w + slack >= b
Oracle = Callable[[Margins, np.ndarray], Constraint]

TOP = 10  # the k of CMC-top: the ranks that count
TOLERANCE = 1e-4  # on the slack
MAX_CUTS = 200


def triplet_constraint(margins: Margins, weights: np.ndarray) -> Constraint:
    """CMC-triplet's most violated constraint: every wrong candidate should be 1 further away."""
    flat = [table.reshape(-1, len(weights)) for table in margins]
    short = [table @ weights < 1 for table in flat]
    count = sum(map(len, flat))
    total = sum(chosen @ table for chosen, table in zip(short, flat, strict=True))
    return np.asarray(total) / count, sum(chosen.sum() for chosen in short) / count


def top_constraint(margins: Margins, weights: np.ndarray) -> Constraint:
    """CMC-top's: the nearest TOP wrong candidates should be 1 further, the rest just behind."""
    total, loss, count = np.zeros(len(weights)), 0, 0
    for table in margins:
        ahead, top = table @ weights, min(TOP, table.shape[1])
        nearest = ahead.argpartition(top - 1, axis=1)[:, :top]
        chosen, short = ahead < 0, np.take_along_axis(ahead, nearest, axis=1) < 1
        np.put_along_axis(chosen, nearest, short, axis=1)
        total += table[chosen].sum(axis=0)
        loss, count = loss + short.sum(), count + short.size
    return total / count, loss / count


# The paper's ranges for nu. Higher fits the training probes more closely.
OBJECTIVES: dict[str, tuple[Oracle, np.ndarray]] = {
    "triplet": (triplet_constraint, np.logspace(3, 4, 3)),
    "top": (top_constraint, np.logspace(2, 3, 3)),
}


def cutting_plane(margins: Margins, oracle: Oracle, nu: float) -> np.ndarray:
    """Minimises |w|^2 / 2 + nu x slack over w >= 0, one most violated constraint at a time."""
    count = margins[0].shape[2]
    point = np.append(np.ones(count), -np.inf)  # w, then the slack
    normals, bounds = np.empty((0, count + 1)), np.empty(0)
    for _ in range(MAX_CUTS):
        normal, bound = oracle(margins, point[:-1])
        violation = bound - normal @ point[:-1]
        if violation <= point[-1] + TOLERANCE:
            break
        normals, bounds = np.vstack([normals, np.append(normal, 1)]), np.append(bounds, bound)
        point = optimize.minimize(
            lambda p: (p[:-1] @ p[:-1] / (2 * nu) + p[-1], np.append(p[:-1] / nu, 1)),
            np.append(point[:-1], max(violation, 0)),
            jac=True,
            method="SLSQP",
            bounds=optimize.Bounds(0, np.inf),
            constraints=optimize.LinearConstraint(normals, lb=bounds),
            options={"ftol": 1e-12, "maxiter": 500},
        ).x
    return point[:-1]


def matches_in(table: np.ndarray) -> np.ndarray:
    """A mask over (probes, gallery), where probe i's match is in column i."""
    return np.eye(len(table), table.shape[1], dtype=np.bool)


def margins_of(distances: np.ndarray) -> np.ndarray:
    """(probes, gallery, base metrics) -> margins."""
    match = matches_in(distances)
    wrong = (distances - distances[match][:, None])[~match]
    return wrong.reshape(len(distances), -1, distances.shape[2])


def learn_weights(margins: Margins, weighting: str) -> np.ndarray:
    """Weights that sum to 1. nu is cross-validated on halves of the probes, by reciprocal rank."""
    count = margins[0].shape[2]
    if weighting == "average" or count == 1:
        return np.full(count, 1 / count)
    oracle, choices = OBJECTIVES[weighting]
    halves = [[table[start::2] for table in margins] for start in (0, 1)]

    def merit(nu: float) -> float:
        return sum(
            _reciprocal_ranks(tested, cutting_plane(fitted, oracle, nu))
            for fitted, tested in (halves, halves[::-1])
        )

    weights = cutting_plane(margins, oracle, max(choices, key=merit)).round(9)
    if weights.sum() > 1e-6:
        return weights / weights.sum()
    # The optimum is 0 where matches are on average behind the candidates that count.
    return learn_weights(margins, "triplet" if weighting == "top" else "average")


def _reciprocal_ranks(margins: Margins, weights: np.ndarray) -> float:
    return sum((1 / (1 + (table @ weights <= 0).sum(axis=1))).sum() for table in margins)
