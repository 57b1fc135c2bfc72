"""Refits a model to one site from the hub's own links, and tells whether that is any better.

The result holds matrices averaged over all those people, and no row of any one of them: the
metrics are linear, and the negatives are the base model's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from passerby_hub.reid.calibration import Calibration, carry_over, log_loss
from passerby_hub.reid.folds import Fold
from passerby_hub.reid.labels import Labels, Trial, groups
from passerby_hub.reid.metrics import EMBEDDING_RIDGE, LANDMARKS, XQDA, whitener
from passerby_hub.reid.model import Ensemble, Model
from passerby_hub.reid.projection import Projection
from passerby_hub.reid.ranking import base_distances
from passerby_hub.reid.training import base_cosines, fit_all, fit_each, score_trials
from passerby_hub.reid.vectors import Blocks, Floats, blocks_of
from passerby_hub.reid.weights import matches_in
from passerby_shared.centring import centred
from passerby_shared.protocol.features import EMBEDDING, Features

# People's worth of belief in the base model. Higher moves away from it more slowly.
WHITENING_PRIOR = 100
WEIGHTS_PRIOR = 1000  # the links are easy ones, among which a weak metric looks strong


@dataclass(frozen=True)
class Merit:
    """On people held out, from one crop in each of two cameras."""

    rank1: float  # percent
    log_loss: float  # mean -ln p of the right answer; lower is better


@dataclass(frozen=True)
class Refit:
    model: Model
    before: Merit
    after: Merit

    @property
    def better(self) -> bool:
        return self.after.log_loss < self.before.log_loss


def refit(
    base: Model, current: Model, features: Features, labels: Labels, fresh: np.ndarray
) -> Refit:
    """Starts from `base`, and is compared with `current` on the rows marked `fresh`: those of
    people whom `current` was not fitted on. People seen by one camera only serve as strangers."""
    linked = np.isin(labels.persons, labels.paired())
    bystanders = features[~linked], labels[~linked]
    features, labels, fresh = features[linked], labels[linked], fresh[linked]
    fitted = fit_all(blocks_of(features, base.blocks), labels, partial(_adapted, base), seed=0)
    folds = [replace(fold, negatives=_negatives(base, fold.ensemble)) for fold in fitted.folds]
    share = len(labels.paired()) / (len(labels.paired()) + WEIGHTS_PRIOR)

    def weights(among: Sequence[Fold]) -> dict[str, float]:
        learned = replace(fitted, folds=among).weighted(base_cosines, "top").weights
        return {name: share * w + (1 - share) * _prior(base, name) for name, w in learned.items()}

    ensemble = Ensemble(fitted.ensemble.projections, weights(folds))
    model = replace(
        base,
        projections=ensemble.projections,
        weights=ensemble.weights,
        ranking_weights=fitted.weighted(base_distances, "top").weights,
        negatives=ensemble.as_stored(_negatives(base, ensemble)),
    )
    trials = [trial for fold in folds for trial in fold.trials]
    old, now = (_score(each, features, labels, trials) for each in (base, current))
    new = []
    for fold in folds:  # its weights too come from the other folds
        new += score_trials(fold, weights([f for f in folds if f is not fold]), base.olmans)
    strangers = [_wrong_pairs(old, new), _bystander_pairs(base, model, *bystanders)]
    line = carry_over(base.calibration, *np.hstack(strangers))
    counted = np.concatenate([fresh[trial.probes] for trial in trials])
    before, after = _merit(current.calibration, now, counted), _merit(line, new, counted)
    return Refit(replace(model, calibration=line), before, after)


def _prior(base: Model, block: str) -> float:
    """The embedding keeps its weight. The descriptors, which are fitted anew, share the rest."""
    embedding = base.weights.get(EMBEDDING, 0)
    descriptors = base.weights.keys() - {EMBEDDING}
    return (1 - embedding) / len(descriptors) if block in descriptors else embedding


def _adapted(base: Model, blocks: Blocks, labels: Labels) -> Ensemble:
    landmarks = np.sort(labels.sample(LANDMARKS, np.random.default_rng(0)))

    def fit(name: str) -> Projection:
        x, old = blocks[name], base.projections[name]
        if name != EMBEDDING:
            return XQDA().learn(x, labels, landmarks)
        ridge = EMBEDDING_RIDGE * (1 + WHITENING_PRIOR / len(labels.paired()))
        return Projection.linear(old.matrix @ whitener(centred(old(x), labels.persons), ridge), x)

    return Ensemble(fit_each(blocks, fit, len(labels) * len(landmarks)), base.weights)


def _negatives(base: Model, ensemble: Ensemble) -> Floats:
    """The base model's, as far as the new one can express them: their descriptors are not known.

    With no embedding to go by, they are random directions.
    """
    shape = len(base.negatives), len(ensemble.roots)
    if EMBEDDING not in base.blocks:
        return np.random.default_rng(0).standard_normal(shape, np.float32)
    old, new = (each.projections[EMBEDDING].matrix.astype(np.float32) for each in (base, ensemble))
    rows = np.zeros(shape, np.float32)
    known = base.negatives[:, base.blocks[EMBEDDING]]
    rows[:, ensemble.blocks[EMBEDDING]] = known @ np.linalg.solve(old, new)
    return rows


def _score(
    model: Model, features: Features, labels: Labels, trials: list[Trial]
) -> list[np.ndarray]:
    r = centred(model.project(features), labels.cameras)
    return score_trials(Fold(model, r, trials, model.negatives), model.weights, model.olmans)


def _wrong_pairs(old: Sequence[np.ndarray], new: Sequence[np.ndarray]) -> np.ndarray:
    """(2, pairs): the old and the new scores off the tables' diagonals."""
    pairs = zip(old, new, strict=True)
    return np.hstack([np.array(two)[:, ~matches_in(two[0])] for two in pairs])


def _bystander_pairs(old: Model, new: Model, features: Features, labels: Labels) -> np.ndarray:
    """The same for unlinked people across cameras, less each one's likeliest missed link."""
    cameras = groups(labels.cameras)
    if len(cameras) < 2:
        return np.empty((2, 0))
    trials = [Trial(rows, np.delete(np.arange(len(labels)), rows)) for rows in cameras]
    pairs = zip(*(_score(model, features, labels, trials) for model in (old, new)), strict=True)
    both = [np.array(two) for two in pairs]
    return np.hstack([two[:, (two > two.min(axis=2, keepdims=True)).all(axis=0)] for two in both])


def _merit(line: Calibration, tables: Sequence[np.ndarray], counted: np.ndarray) -> Merit:
    first = np.concatenate([table.argmin(axis=1) == np.arange(len(table)) for table in tables])
    losses = log_loss(line.intercept, line.slope, tables)
    return Merit(100 * float(first[counted].mean()), float(losses[counted].mean()))
