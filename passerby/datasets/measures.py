"""CMC, mean reciprocal rank and mean average precision, over one split or several."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from passerby_hub.reid.labels import Labels

RANKS = (1, 5, 10, 20)
CURVE_RANKS = 50
MEASURES = (*(f"rank{rank}" for rank in RANKS), "mrr", "map")
RESULT = np.dtype([("person", np.intp), ("rank", np.intp), ("precision", float)])


@dataclass(frozen=True)
class Outcome:
    """One split: each probe's person, its first match's rank, and its average precision."""

    results: np.ndarray  # (draws, probes) of RESULT
    gallery: int

    def cmc(self, ranks: Iterable[int]) -> list[float]:
        return [(self.results["rank"] <= rank).mean() for rank in ranks]

    def measures(self) -> np.ndarray:
        """Percentages, in the order of MEASURES."""
        means = (1 / self.results["rank"]).mean(), self.results["precision"].mean()
        return 100 * np.array([*self.cmc(RANKS), *means])


def judge(
    distances: Iterable[np.ndarray], probes: Labels, gallery: Labels, across: bool
) -> np.ndarray:
    """A RESULT for each probe's row of distances. With `across`, its own camera is no match.

    A tie goes to the stranger. A probe with no match in the gallery is left out.
    """
    results = []
    for row, person, camera in zip(distances, probes.persons, probes.cameras, strict=True):
        same = gallery.persons == person
        matches = np.sort(row[same & (gallery.cameras != camera) if across else same])
        if len(matches):
            found = np.arange(1, len(matches) + 1)
            places = found + (row[~same] <= matches[:, None]).sum(axis=1)
            results.append((person, places[0], (found / places).mean()))
    return np.array(results, RESULT)


@dataclass(frozen=True)
class Evaluation:
    """Figures are percentages, averaged over the splits."""

    data: str
    protocol: str
    outcomes: Sequence[Outcome] = field(repr=False)
    trained_on_data: bool = False  # the model had seen this set, so the figures flatter it

    @property
    def means(self) -> dict[str, float]:
        return dict(zip(MEASURES, self._by_split().mean(axis=0).tolist(), strict=True))

    @property
    def spread(self) -> dict[str, float]:
        """The standard deviation over splits; 0 for a single split."""
        deviations = self._by_split().std(axis=0, ddof=min(1, len(self.outcomes) - 1))
        return dict(zip(MEASURES, deviations.tolist(), strict=True))

    @property
    def rank1(self) -> float:
        return self.means["rank1"]

    @property
    def cmc(self) -> list[float]:
        """The share of probes matched by rank 1, 2, ... CURVE_RANKS."""
        curves = [outcome.cmc(range(1, CURVE_RANKS + 1)) for outcome in self.outcomes]
        return (100 * np.mean(curves, axis=0)).tolist()

    def as_dict(self) -> dict[str, Any]:
        return {
            "data": self.data,
            "protocol": self.protocol,
            "trained_on_data": self.trained_on_data,
            "splits": len(self.outcomes),
            "draws": len(self.outcomes[0].results),
            "probes": self.outcomes[0].results.shape[1],
            "gallery": self.outcomes[0].gallery,
            **{name: round(value, 2) for name, value in self.means.items()},
            "spread": {name: round(value, 2) for name, value in self.spread.items()},
            "cmc": [round(value, 2) for value in self.cmc],
        }

    def _by_split(self) -> np.ndarray:
        return np.array([outcome.measures() for outcome in self.outcomes])
