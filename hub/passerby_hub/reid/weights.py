"""The ensemble's weights, by cutting plane (Paisitkriangkrai, Wu, Shen and van den Hengel).

A `margins` array is (probes, wrong candidates, base metrics): a wrong candidate's distance less
that of the probe's match. Galleries differ in size, so there is a list of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from passerby_hub.reid.cmc import label_axes
from passerby_hub.reid.estimator import BadArgument, Estimator, check_matrix
from passerby_hub.reid.olmans import row_maxima

Weighting = Literal["top", "triplet", "average"]
Margins = Sequence[np.ndarray]
Constraint = tuple[np.ndarray, float]  # (a, b): a.w + slack >= b
Oracle = Callable[[Margins, np.ndarray], Constraint]

# The paper's ranges for nu.
NU_CHOICES = {"triplet": np.logspace(3, 4, 3), "top": np.logspace(2, 3, 3)}
TOLERANCE = 1e-4  # on the slack
MAX_CUTS = 200


@dataclass(eq=False)
class MetricEnsemble(Estimator):
    """Learns non-negative weights for several metrics' distances, so that their sum ranks well.

    Fit it on people whom the metrics were not fitted on. Each probe's distances are rescaled to
    0..1 under each metric first, as in the paper.

    Args:
        weighting: "top" (CMC-top), "triplet" (CMC-triplet) or "average".
        k: The ranks that count for CMC-top.
        nu: Higher fits the training probes more closely. None cross-validates it.

    Example:
        ensemble = MetricEnsemble("top").fit([colour_distances, texture_distances])
        print(ensemble.weights_)
        distances = ensemble.transform([new_colour_distances, new_texture_distances])
    """

    weighting: Weighting = "top"
    k: int = 10
    nu: float | None = None

    def fit(
        self,
        distances: Sequence[ArrayLike] | np.ndarray,
        probe_ids: ArrayLike | None = None,
        gallery_ids: ArrayLike | None = None,
    ) -> Self:
        """Takes one (probes, gallery) matrix for each metric. By default row i matches column i.

        Of a probe's several matches, the nearest counts. Sets `weights_`, which sum to 1.
        """
        tables = _stack(distances)
        probes, gallery = label_axes(tables.shape, probe_ids, gallery_ids)
        same = probes[:, None] == gallery
        usable = same.any(axis=1) & ~same.all(axis=1)
        if usable.sum() < 2:
            raise BadArgument("at least two probes must have a match and a wrong candidate")
        tables, same = tables[usable], same[usable]
        mean = tables.mean(axis=2)
        match = np.where(same, mean, np.inf).argmin(axis=1)
        wrong = np.where(same, np.inf, mean).argsort(axis=1)[:, : (~same).sum(axis=1).min()]
        rows = np.arange(len(tables))[:, None]
        self.weights_ = self.learn([tables[rows, wrong] - tables[rows, match[:, None]]])
        return self

    def transform(self, distances: Sequence[ArrayLike] | np.ndarray) -> np.ndarray:
        """(probes, gallery): the weighted sum of the metrics' rescaled distances."""
        self._check_fitted()
        tables = _stack(distances)
        if tables.shape[2] != len(self.weights_):
            raise BadArgument(f"there are {tables.shape[2]} matrices, not {len(self.weights_)}")
        return tables @ self.weights_

    def fit_transform(
        self,
        distances: Sequence[ArrayLike] | np.ndarray,
        probe_ids: ArrayLike | None = None,
        gallery_ids: ArrayLike | None = None,
    ) -> np.ndarray:
        return self.fit(distances, probe_ids, gallery_ids).transform(distances)

    def learn(self, margins: Margins) -> np.ndarray:
        """Weights that sum to 1."""
        if self.weighting not in (names := get_args(Weighting)):
            raise BadArgument(f"weighting must be one of {names}, not {self.weighting!r}")
        self._check_counts("k")
        count = margins[0].shape[2]
        oracles: dict[str, Oracle] = {}
        if self.weighting == "top":
            oracles["top"] = partial(top_constraint, k=self.k)
        # The optimum is 0 where matches are on average behind the candidates that count. Then
        # the next objective stands in.
        if self.weighting != "average":
            oracles["triplet"] = triplet_constraint
        for name, oracle in oracles.items() if count > 1 else ():
            weights = cutting_plane(margins, oracle, self._nu(margins, name, oracle)).round(9)
            if weights.sum() > 1e-6:
                return weights / weights.sum()
        return np.full(count, 1 / count)

    def _nu(self, margins: Margins, objective: str, oracle: Oracle) -> float:
        """As given, or the best by reciprocal rank over two halves of the probes."""
        if self.nu is not None:
            self._check_amounts("nu")
            return self.nu
        halves = [[table[start::2] for table in margins] for start in (0, 1)]

        def merit(nu: float) -> float:
            return sum(
                _reciprocal_ranks(tested, cutting_plane(fitted, oracle, nu))
                for fitted, tested in (halves, halves[::-1])
            )

        return max(NU_CHOICES[objective], key=merit)


def rescale(table: np.ndarray) -> np.ndarray:
    """Maps each probe's row of distances to 0..1."""
    table = table - table.min(axis=1, keepdims=True)
    return table / row_maxima(table)


def triplet_constraint(margins: Margins, weights: np.ndarray) -> Constraint:
    """CMC-triplet's most violated constraint: every wrong candidate should be 1 further away."""
    flat = [table.reshape(-1, len(weights)) for table in margins]
    short = [table @ weights < 1 for table in flat]
    count = sum(map(len, flat))
    total = sum(chosen @ table for chosen, table in zip(short, flat, strict=True))
    return np.asarray(total) / count, sum(chosen.sum() for chosen in short) / count


def top_constraint(margins: Margins, weights: np.ndarray, k: int) -> Constraint:
    """CMC-top's: the nearest k wrong candidates should be 1 further, the rest just behind."""
    total, loss, count = np.zeros(len(weights)), 0, 0
    for table in margins:
        ahead, top = table @ weights, min(k, table.shape[1])
        nearest = ahead.argpartition(top - 1, axis=1)[:, :top]
        chosen, short = ahead < 0, np.take_along_axis(ahead, nearest, axis=1) < 1
        np.put_along_axis(chosen, nearest, short, axis=1)
        total += table[chosen].sum(axis=0)
        loss, count = loss + short.sum(), count + short.size
    return total / count, loss / count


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


def _stack(distances: Sequence[ArrayLike] | np.ndarray) -> np.ndarray:
    """Matrices -> (probes, gallery, metrics), rescaled."""
    tables = [check_matrix(f"distances[{i}]", table) for i, table in enumerate(distances)]
    if len({table.shape for table in tables}) != 1:
        raise BadArgument("distances must be one or more (probes, gallery) matrices of one shape")
    return np.stack([rescale(table).astype(np.float32) for table in tables], axis=-1)


def _reciprocal_ranks(margins: Margins, weights: np.ndarray) -> float:
    return sum((1 / (1 + (table @ weights <= 0).sum(axis=1))).sum() for table in margins)
