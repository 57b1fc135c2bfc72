"""Described data sets in, a model out."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from passerby.datasets.described import Described, pooled
from passerby.datasets.describing import StepsDone, quietly
from passerby.datasets.protocol import as_negatives
from passerby_hub.reid.folds import FOLDS, MIN_PEOPLE, NEGATIVES
from passerby_hub.reid.model import MAX_FINGERPRINTS, Model, fingerprints
from passerby_hub.reid.recipe import Recipe
from passerby_hub.reid.training import fit_all, fitter
from passerby_hub.reid.vectors import blocks_of
from passerby_shared.errors import PasserbyError


def train_described(
    sets: Sequence[Described],
    recipe: Recipe,
    strangers: Described | None = None,
    progress: StepsDone = quietly,
) -> Model:
    """`strangers` give the negatives, in place of the training crops."""
    if len({each.signature for each in sets}) != 1:
        raise PasserbyError("Training needs one or more data sets, described by one embedder.")
    if len({fingerprints(each.features[:8]).tobytes() for each in sets}) < len(sets):
        raise PasserbyError("A data set is given twice, which would spoil the held-out folds.")
    for each in sets:
        each.require(MIN_PEOPLE, "training", each.training_rows())
    features, labels = pooled(sets)
    steps, folds = count(), FOLDS if len(sets) == 1 else min(FOLDS, len(sets))

    def step() -> None:
        progress("Training", next(steps), folds + 2)  # the folds, the final fit, the weights

    step()
    fit = fitter(recipe, len(sets))
    blocks = blocks_of(features, recipe.blocks)
    fitted = fit_all(blocks, labels, fit, recipe.seed, step)
    for x in blocks.values():
        x.release()  # a kernel's landmarks would keep them for as long as the model lives
    if strangers:
        r = fitted.ensemble.project(strangers.features)
        fitted = replace(fitted, negatives=as_negatives(r, strangers.labels)[:NEGATIVES])
    sample = labels.spread(MAX_FINGERPRINTS, np.random.default_rng(recipe.seed))
    model = replace(
        fitted.model(sets[0].signature, recipe),
        trained_on=tuple(each.name for each in sets),
        fingerprints=np.sort(fingerprints(features[sample])),
    )
    step()
    return model
