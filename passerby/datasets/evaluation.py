"""An evaluation's figures over its splits, and their form as JSON, a table or a CMC curve."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from passerby_shared.errors import PasserbyError

RANKS = (1, 5, 10, 20)
CURVE_RANKS = 50
MEASURES = (*(f"rank{rank}" for rank in RANKS), "mrr", "map")
HEADINGS = (*(f"rank {rank}" for rank in RANKS), "MRR", "mAP")


@dataclass(frozen=True)
class SplitResult:
    """One split: each probe's person, its first match's rank, and its average precision."""

    results: np.ndarray  # (draws, probes) of cmc.RANKED
    gallery: int

    def cmc(self, ranks: Iterable[int]) -> list[float]:
        return [(self.results["rank"] <= rank).mean() for rank in ranks]

    def measures(self) -> np.ndarray:
        """Percentages, in the order of MEASURES."""
        means = (1 / self.results["rank"]).mean(), self.results["precision"].mean()
        return 100 * np.array([*self.cmc(RANKS), *means])


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` returns. Figures are percentages, averaged over the splits.

    Example:
        result = passerby.evaluate("viper", splits=3)
        print(result.means["rank1"], [split["rank1"] for split in result.by_split])
    """

    data: str
    protocol: str
    splits: Sequence[SplitResult] = field(repr=False)
    trained_on_data: bool = False  # the model had seen this set, so the figures flatter it

    @property
    def means(self) -> dict[str, float]:
        return dict(zip(MEASURES, self._table().mean(axis=0).tolist(), strict=True))

    @property
    def spread(self) -> dict[str, float]:
        """The standard deviation over splits; 0 for a single split."""
        deviations = self._table().std(axis=0, ddof=min(1, len(self.splits) - 1))
        return dict(zip(MEASURES, deviations.tolist(), strict=True))

    @property
    def by_split(self) -> list[dict[str, float]]:
        """Each split's own figures. One seed gives the same splits, so two methods pair up."""
        return [dict(zip(MEASURES, row, strict=True)) for row in self._table().tolist()]

    @property
    def rank1(self) -> float:
        return self.means["rank1"]

    @property
    def cmc(self) -> list[float]:
        """The share of probes matched by rank 1, 2, ... CURVE_RANKS."""
        curves = [split.cmc(range(1, CURVE_RANKS + 1)) for split in self.splits]
        return (100 * np.mean(curves, axis=0)).tolist()

    def as_dict(self) -> dict[str, Any]:
        return {
            "data": self.data,
            "protocol": self.protocol,
            "trained_on_data": self.trained_on_data,
            "splits": len(self.splits),
            "draws": len(self.splits[0].results),
            "probes": self.splits[0].results.shape[1],
            "gallery": self.splits[0].gallery,
            **_rounded(self.means),
            "spread": _rounded(self.spread),
            "by_split": [_rounded(split) for split in self.by_split],
            "cmc": [round(value, 2) for value in self.cmc],
        }

    def _table(self) -> np.ndarray:
        return np.array([split.measures() for split in self.splits])


def _rounded(figures: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 2) for name, value in figures.items()}


def table(result: Evaluation) -> str:
    first, splits = result.splits[0], len(result.splits)
    draws, probes = first.results.shape
    rows = {"mean %": result.means} | ({"std dev": result.spread} if splits > 1 else {})
    return "\n".join(
        [
            f"{result.data}: {result.protocol}",
            f"{probes} probes, a gallery of {first.gallery}; splits: {splits}, draws each: {draws}",
            "",
            " " * 8 + "".join(f"{heading:>9}" for heading in HEADINGS),
            *(
                f"{title:8}" + "".join(f"{row[name]:9.1f}" for name in MEASURES)
                for title, row in rows.items()
            ),
        ]
    )


class Plot:
    """Made before evaluating, so that a missing library or a wrong suffix costs no waiting."""

    def __init__(self, path: Path) -> None:
        try:
            from matplotlib.figure import Figure
        except ImportError:
            raise PasserbyError("A plot needs matplotlib: pip install '.[plots]'.") from None
        if path.suffix.lower() not in {".png", ".svg", ".pdf"}:
            raise PasserbyError(f"{path} must end in .png, .svg or .pdf.")
        self._path, self._figure = path, Figure(figsize=(6, 4), layout="constrained")

    def draw(self, result: Evaluation) -> None:
        cmc = result.cmc[: result.splits[0].gallery]
        axes = self._figure.subplots()
        axes.plot(range(1, len(cmc) + 1), cmc, marker=".")
        axes.set(xlabel="Rank", ylabel="Probes matched (%)", ylim=(0, 101))
        axes.set_title(f"{result.data}: rank 1 is {result.rank1:.1f}%", parse_math=False)
        axes.grid(alpha=0.3)
        self._figure.savefig(self._path, dpi=150)
