"""Trains a model on labelled features: base metrics, then their weights, then the calibration."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypedDict, get_args

import numpy as np
from threadpoolctl import threadpool_limits

from passerby_hub.reid import openset
from passerby_hub.reid.calibration import fit_calibration
from passerby_hub.reid.folds import NEGATIVES, Fitter, Fold, hold_out
from passerby_hub.reid.labels import Labels
from passerby_hub.reid.metrics import LANDMARKS, METRICS, Whitening
from passerby_hub.reid.model import Ensemble, Model
from passerby_hub.reid.olmans import Adaptation, Negatives
from passerby_hub.reid.projection import Projection
from passerby_hub.reid.ranking import base_distances
from passerby_hub.reid.vectors import MAX_CACHED_ROWS, Blocks, Floats, select
from passerby_hub.reid.weights import MetricEnsemble, Weighting, margins_of
from passerby_shared.centring import centred
from passerby_shared.cores import usable_cores
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.features import DESCRIPTOR_SIZES, EMBEDDING, Signature

FEATURE_SETS = {"five": tuple(DESCRIPTOR_SIZES), "all": (*DESCRIPTOR_SIZES, EMBEDDING)}
CHOICES = {
    "metric": ("auto", *METRICS),
    "fusion": ("late", "early"),
    "weighting": get_args(Weighting),
    "olmans": get_args(Adaptation),
}
MAX_KERNEL_CELLS = 80_000_000  # crops x landmarks in work at once; about 25 bytes each

Measure = Callable[[Ensemble, Floats, Floats], Floats]  # (probes, gallery) -> distances by block


class Choices(TypedDict, total=False):
    """A Recipe's fields as keywords, for type checkers."""

    features: str
    metric: str
    fusion: str
    weighting: Weighting
    olmans: Adaptation
    landmarks: int
    seed: int


@dataclass(frozen=True)
class Recipe:
    """How to train. docs/training.md describes each choice."""

    features: str = "all"  # or "five", or names with commas between them
    metric: str = "auto"  # klfda-bands for one site, linear for several
    fusion: str = "late"
    weighting: Weighting = "top"
    olmans: Adaptation = "on"
    landmarks: int = LANDMARKS
    seed: int = 0

    def __post_init__(self) -> None:
        for option, choices in CHOICES.items():
            if (chosen := getattr(self, option)) not in choices:
                raise PasserbyError(f"{chosen!r} is no {option}: choose from {', '.join(choices)}.")
        known = [*FEATURE_SETS, *FEATURE_SETS["all"]]
        if unknown := self._named().difference(known):
            raise PasserbyError(f"{min(unknown)!r} is no feature: choose from {', '.join(known)}.")
        if not 10 <= self.landmarks <= MAX_CACHED_ROWS:
            raise PasserbyError(f"The number of landmarks must be from 10 to {MAX_CACHED_ROWS}.")
        if self.seed < 0:
            raise PasserbyError("The seed must not be negative.")

    @property
    def blocks(self) -> list[str]:
        named = self._named()
        descriptors = [name for name in DESCRIPTOR_SIZES if name in named]
        if self.fusion == "early" and descriptors:
            descriptors = ["+".join(descriptors)]
        return descriptors + [EMBEDDING] * (EMBEDDING in named)

    def _named(self) -> set[str]:
        words = [word.strip() for word in self.features.lower().split(",")]
        return {name for word in words for name in FEATURE_SETS.get(word, [word])}


@dataclass(frozen=True)
class Fitted:
    """The costly half of training: base metrics fitted on every crop, and on each fold."""

    ensemble: Ensemble
    folds: Sequence[Fold]
    negatives: Floats  # projections of training crops less their cameras' means, shuffled

    def model(self, signature: Signature, recipe: Recipe) -> Model:
        ensemble = self.weighted(base_cosines, recipe.weighting)
        tables = [t for f in self.folds for t in score_trials(f, ensemble.weights, recipe.olmans)]
        return Model(
            ensemble.projections,
            ensemble.weights,
            self.weighted(base_distances, recipe.weighting).weights,
            signature,
            ensemble.as_stored(self.negatives),
            fit_calibration(tables),
            recipe.olmans,
        )

    def weighted(
        self, measure: Measure, weighting: Weighting, only: Collection[str] = ()
    ) -> Ensemble:
        """The ensemble, weighted for distances by `measure`. Blocks outside `only` get 0."""
        names = list(self.ensemble.blocks)
        used = [index for index, name in enumerate(names) if name in (only or names)]
        margins = [
            margins_of(measure(fold.ensemble, *trial)[..., used])
            for fold in self.folds
            for trial in fold.pairs()
        ]
        weights = np.zeros(len(names))
        weights[used] = MetricEnsemble(weighting).learn(margins)
        return Ensemble(self.ensemble.projections, dict(zip(names, weights.tolist(), strict=True)))


def fit_all(
    blocks: Blocks, labels: Labels, fit: Fitter, seed: int, step: Callable[[], None] = lambda: None
) -> Fitted:
    """Fits the base metrics on each fold, then on all rows. `step` is called after each fit."""
    random, folds = np.random.default_rng(seed), []
    with threadpool_limits(1):  # numpy's and scipy's thread pools would spin against each other
        for fold in hold_out(blocks, labels, fit, random):
            folds.append(fold)
            step()
        ensemble, rows = fit(blocks, labels), labels.sample(NEGATIVES, random)
        negatives = centred(ensemble.project_blocks(select(blocks, rows)), labels.cameras[rows])
    step()
    return Fitted(ensemble, folds, negatives)


def fitter(recipe: Recipe, sites: int = 1) -> Fitter:
    """Kernels learn one site's cameras best. On unseen cameras the linear form is as good."""
    automatic = "linear" if sites > 1 else "klfda-bands"
    metric = METRICS[automatic if recipe.metric == "auto" else recipe.metric]

    def fit(blocks: Blocks, labels: Labels) -> Ensemble:
        landmarks = np.sort(labels.sample(recipe.landmarks, np.random.default_rng(recipe.seed)))

        def fit_block(name: str) -> Projection:
            chosen = Whitening() if name == EMBEDDING else metric
            return chosen.learn(blocks[name], labels, landmarks)

        projections = fit_each(blocks, fit_block, len(labels) * len(landmarks))
        return Ensemble(projections, dict.fromkeys(blocks, 1 / len(blocks)))

    return fit


def fit_each(blocks: Blocks, fit: Callable[[str], Projection], cells: int) -> dict[str, Projection]:
    """On as many cores as there is memory for, with a table of `cells` in work on each."""
    with ThreadPoolExecutor(min(max(1, MAX_KERNEL_CELLS // cells), usable_cores())) as pool:
        return dict(zip(blocks, pool.map(fit, blocks), strict=True))


def base_cosines(ensemble: Ensemble, probes: Floats, gallery: Floats) -> Floats:
    """(probes, gallery, blocks): 1 - cosine in each block, which is what the hub weighs."""
    even = Ensemble(ensemble.projections, dict.fromkeys(ensemble.blocks, 1.0))
    ours, theirs = even.unit(probes) * len(even.blocks), even.unit(gallery)
    return np.stack([1 - ours[:, block] @ theirs[:, block].T for block in even.blocks.values()], -1)


def score_trials(fold: Fold, weights: dict[str, float], olmans: Adaptation) -> list[np.ndarray]:
    """For each trial, the hub's score of every probe against the gallery."""
    ensemble = Ensemble(fold.ensemble.projections, weights)
    negatives = Negatives(ensemble.unit(fold.negatives))
    return [
        np.array([openset.scores(probe, gallery, negatives, olmans) for probe in probes])
        for probes, gallery in (map(ensemble.unit, trial) for trial in fold.pairs())
    ]
