"""The papers' protocol: half of the people train, and each of the rest is a probe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from passerby.datasets.evaluation import SplitResult
from passerby.datasets.features import Described
from passerby_hub.reid.cmc import rank_matches
from passerby_hub.reid.folds import MIN_PEOPLE
from passerby_hub.reid.labels import Labels, Trial
from passerby_hub.reid.olmans import PROBES_AT_ONCE
from passerby_hub.reid.ranking import Ranker
from passerby_hub.reid.training import Fitted, Recipe, fit_all, fitter
from passerby_hub.reid.vectors import Floats, Rows, blocks_of, select
from passerby_shared.centring import camera_means, centred
from passerby_shared.errors import PasserbyError

MAX_NEGATIVES = 4000  # each probe is compared with all of them
PROBES = 1000  # per split, drawing again as needed: one draw of 60 people is six points of noise
MAX_DRAWS = 10


@dataclass(frozen=True)
class Split:
    training: Rows
    trials: list[Trial]  # draws of one probe and one gallery image for each tested person


def draw_splits(
    data: Described, count: int, seed: int, trains: bool, one_pair: bool = False
) -> list[Split]:
    """`one_pair` trains on two images of each person, as the paper does, and not on all."""
    labels = data.labels
    if (data.parts != "").any():
        return [_fixed_split(data, trains)]
    data.require(2 * MIN_PEOPLE if trains else 4, "evaluating", np.arange(len(data)))
    found = []
    for index in range(count):
        random = np.random.default_rng([seed, index])
        persons = random.permutation(labels.paired())
        trained = np.isin(labels.persons, persons[: len(persons) // 2])
        training, tested = np.flatnonzero(trained), np.flatnonzero(~trained)
        trials = [labels[tested].draw_trial(random)]
        if one_pair:
            pairs = labels[training].draw_trial(random)
            training = training[np.sort(np.append(pairs.probes, pairs.gallery))]
        if np.bincount(labels.persons[tested]).max() > 2:  # there are other images to draw
            draws = min(PROBES // len(trials[0].probes), MAX_DRAWS)
            trials += [labels[tested].draw_trial(random) for _ in range(1, draws)]
        found.append(Split(training, [Trial(tested[t.probes], tested[t.gallery]) for t in trials]))
    return found


def _fixed_split(data: Described, trains: bool) -> Split:
    training, probes, gallery = (
        np.flatnonzero(data.parts == p) for p in ("train", "probe", "gallery")
    )
    if trains:
        data.require(MIN_PEOPLE, "training", training)
    tested = data.labels[np.append(probes, gallery)]
    if not len(gallery) or not np.isin(data.labels.persons[probes], tested.paired()).any():
        raise PasserbyError(
            f"No one in {data.name}'s query folder is seen by another camera in bounding_box_test: "
            "use the whole data set."
        )
    return Split(training, [Trial(probes, gallery)])


def fit_splits(
    data: Described, plan: Sequence[Split], recipe: Recipe
) -> Iterator[tuple[Fitted, Floats]]:
    """For each split, the metrics fitted on its training rows, and every crop's projection."""
    blocks = blocks_of(data.features, recipe.blocks)
    for split in plan:
        rows = split.training
        fitted = fit_all(select(blocks, rows), data.labels[rows], fitter(recipe), recipe.seed)
        yield fitted, fitted.ensemble.project_blocks(blocks)


def as_negatives(projected: Floats, labels: Labels) -> Floats:
    """Some of the rows, shuffled and centred on their cameras."""
    return centred(projected, labels.cameras)[
        labels.sample(MAX_NEGATIVES, np.random.default_rng(0))
    ]


def run_split(ranker: Ranker, projected: Floats, labels: Labels, split: Split) -> SplitResult:
    """Ranks the split's trials. The cameras' means are those of its training rows."""
    known, across = split.training, bool(np.ptp(labels.cameras))
    means = camera_means(projected[known], labels.cameras[known], labels.cameras.max() + 1)
    projected = projected - means[labels.cameras]
    results = [
        rank_matches(
            _distances(ranker, projected[t.probes], projected[t.gallery]),
            labels[t.probes],
            labels[t.gallery],
            across,
        )
        for t in split.trials
    ]
    return SplitResult(np.stack(results), len(split.trials[0].gallery))


def _distances(ranker: Ranker, probes: Floats, gallery: Floats) -> Iterator[np.ndarray]:
    for start in range(0, len(probes), PROBES_AT_ONCE):
        yield from ranker.distances(probes[start : start + PROBES_AT_ONCE], gallery)
