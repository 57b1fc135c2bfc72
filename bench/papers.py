"""Both papers' experiments: single-shot rank-1 for each method, as a Markdown table.

    python -m bench.papers STILLS [--sets viper,ilids] [--splits 10] [--only klfda-bands]

STILLS holds a folder for each data set: viper, ilids, 3dpes, prid2011, cuhk01, and caviar4reid as
the other set that negatives are taken from.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from passerby.datasets.api import describe
from passerby.datasets.evaluation import SplitResult
from passerby.datasets.features import Described
from passerby.datasets.splits import as_negatives, draw_splits, fit_splits, run_split
from passerby_hub.reid.olmans import Adaptation
from passerby_hub.reid.ranking import Ranker, base_distances
from passerby_hub.reid.training import Recipe


@dataclass(frozen=True)
class Row:
    """A way to rank with base metrics that are already fitted."""

    title: str
    features: str = "five"
    weighting: str = "top"
    olmans: Adaptation = "off"
    other_negatives: bool = False


@dataclass(frozen=True)
class Group:
    """Rows that share their base metrics."""

    recipe: Recipe
    rows: tuple[Row, ...]
    one_pair: bool = False


def plain(title: str, **choices: str | int) -> Group:
    return Group(Recipe(features="five", **choices), (Row(title),))  # type: ignore[arg-type]


GROUPS = {
    "klfda-bands": Group(
        Recipe(),
        (
            Row("**Five and the embedding (the default)**", "all", olmans="on"),
            Row("Five and the embedding, no OL-MANS", "all"),
            Row("Embedding alone", "embedding"),
            Row("**Five (`--features five`)**", olmans="on"),
            Row("OL-MANS as published", olmans="published"),
            Row("OL-MANS, another set's negatives", olmans="on", other_negatives=True),
            Row("OL-MANS, random negatives", olmans="random"),
            Row("No OL-MANS, CMC-top"),
            Row("No OL-MANS, CMC-triplet", weighting="triplet"),
            Row("No OL-MANS, average", weighting="average"),
            *(Row(f"{name.upper()} alone", name) for name in Recipe("five").blocks),
        ),
    ),
    "one-pair": Group(
        Recipe(),
        (
            Row("One pair a person: five and the embedding", "all", olmans="on"),
            Row("One pair a person: five", olmans="on"),
        ),
        one_pair=True,
    ),
    "paper": Group(
        Recipe("five", "klfda-chi2"), (Row("One pair a person: the paper's method"),), one_pair=True
    ),
    "klfda-chi2": plain("kLFDA, chi-square", metric="klfda-chi2"),
    "klfda": plain("kLFDA, Hellinger", metric="klfda"),
    "nystrom-300": plain("kLFDA, Nyström 300", metric="klfda", landmarks=300),
    "nystrom-100": plain("kLFDA, Nyström 100", metric="klfda", landmarks=100),
    "early": plain("kLFDA, early fusion", metric="klfda", fusion="early"),
    "linear": plain("Linear (XQDA)", metric="linear"),
    "kissme": plain("KISSME", metric="kissme"),
}


def run(
    group: Group, data: Described, other: Described, splits: int
) -> Iterator[list[SplitResult]]:
    """For each split, the result of each row."""
    plan = draw_splits(data, splits, seed=0, trains=True, one_pair=group.one_pair)
    for split, (fitted, projected) in zip(plan, fit_splits(data, plan, group.recipe), strict=True):
        own, scored = as_negatives(projected[split.training], data.labels[split.training]), []
        for row in group.rows:
            blocks = Recipe(row.features, fusion=group.recipe.fusion).blocks
            ensemble, negatives = fitted.weighted(base_distances, row.weighting, blocks), own
            if row.other_negatives:
                negatives = as_negatives(ensemble.project(other.features), other.labels)
            scored.append(
                run_split(Ranker(ensemble, row.olmans, negatives), projected, data.labels, split)
            )
        yield scored


def cell(scored: tuple[SplitResult, ...], odd_only: bool = False, draws: int | None = None) -> str:
    """Mean rank-1, and its standard error over the splits."""
    tables = [split.results[:draws] for split in scored]
    rates = [100 * (t["rank"][t["person"] % 2 >= odd_only] == 1).mean() for t in tables]
    return f"{np.mean(rates):.1f} ± {np.std(rates) / max(len(rates) - 1, 1) ** 0.5:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stills", type=Path)
    parser.add_argument("--sets", default="viper,ilids,3dpes,prid2011,cuhk01")
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--only", default=",".join(GROUPS), help="groups of rows: %(default)s")
    options = parser.parse_args()
    sets = [describe(options.stills / name) for name in options.sets.split(",")]
    other = describe(options.stills / "caviar4reid")
    print("| |", " | ".join(data.name for data in sets), "|\n" + "| --- " * (len(sets) + 1) + "|")
    for name in options.only.split(","):
        group = GROUPS[name]
        results = [
            list(zip(*run(group, data, other, options.splits), strict=True)) for data in sets
        ]
        for row, by_set in zip(group.rows, zip(*results, strict=True), strict=True):
            print(f"| {row.title} |", " | ".join(map(cell, by_set)), "|")
            if row.title.startswith("**"):  # our choices were made on even-numbered people
                odd = (cell(scored, odd_only=True) for scored in by_set)
                print("| the same, odd-numbered people only |", " | ".join(odd), "|")
                first = (cell(scored, draws=1) for scored in by_set)
                print("| the same, first draw only |", " | ".join(first), "|")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
