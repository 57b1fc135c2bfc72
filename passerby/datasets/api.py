"""Training and evaluating from Python. The commands of the same names call these."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Unpack

import numpy as np

from passerby.datasets.evaluation import Evaluation
from passerby.datasets.features import Described, OnProgress, describe_stills, no_progress, pooled
from passerby.datasets.layouts import Stills, load_stills
from passerby.datasets.splits import Split, as_negatives, draw_splits, fit_splits, run_split
from passerby.paths import as_path
from passerby_edge.features.embedder import Embedder
from passerby_edge.features.extractor import FeatureExtractor
from passerby_hub.reid.folds import FOLDS, MIN_PEOPLE, NEGATIVES
from passerby_hub.reid.labels import one_site
from passerby_hub.reid.model import MAX_FINGERPRINTS, Ensemble, Model, fingerprints
from passerby_hub.reid.ranking import Ranker, base_distances
from passerby_hub.reid.training import Choices, Recipe, fit_all, fitter
from passerby_hub.reid.vectors import Floats, blocks_of
from passerby_shared.errors import PasserbyError

Data = str | Path | Stills | Described


def describe(
    data: Data,
    embedder: str | Path | None = None,
    cache: bool = True,
    progress: OnProgress = no_progress,
) -> Described:
    """A data set's features and labels.

    Args:
        data: A folder that `load_stills` can read, or what it returned.
        embedder: An ONNX file to use in place of ours.
        cache: Whether to keep the features in your cache folder.
        progress: Called with (the stage, steps done, steps in all).

    Example:
        embeddings = passerby.describe("viper").features.embeddings
    """
    if isinstance(data, Described):
        return data
    stills = data if isinstance(data, Stills) else load_stills(data)
    extractor = FeatureExtractor(Embedder(as_path(embedder)))
    return Described(
        stills.name,
        describe_stills(stills, extractor, cache, progress),
        one_site([s.person for s in stills.images], [s.camera for s in stills.images]),
        extractor.signature,
        np.array([still.part for still in stills.images]),
        stills.published,
    )


def train(
    data: Data | Sequence[Data],
    *,
    negatives: Data | None = None,
    embedder: str | Path | None = None,
    cache: bool = True,
    progress: OnProgress = no_progress,
    **choices: Unpack[Choices],
) -> Model:
    """Fits a model to one site's labelled crops or, given several sets, for unseen cameras.

    Args:
        data, embedder, cache, progress: As for `describe`.
        negatives: Another data set, to take OL-MANS's negatives from.
        choices: The options of `passerby train`; docs/training.md describes each.

    Example:
        passerby.train("crops", metric="linear").save("site.npz")
    """
    recipe = Recipe(**choices)
    listed = [data] if isinstance(data, Data) else data
    sets = [describe(each, embedder, cache, progress) for each in listed]
    others = describe(negatives, embedder, cache, progress) if negatives else None
    return train_described(sets, recipe, others, progress)


def evaluate(
    data: Data,
    model: Model | str | Path | None = None,
    *,
    splits: int = 10,
    one_pair: bool = False,
    negatives: Data | None = None,
    embedder: str | Path | None = None,
    cache: bool = True,
    progress: OnProgress = no_progress,
    **choices: Unpack[Choices],
) -> Evaluation:
    """Trains on half of the people and ranks the rest. Other arguments are as for `train`.

    Args:
        model: A model, its file, or "default". Nothing is then trained: the other half only stands
            for a site's earlier traffic, giving camera means and negatives.
        splits: How many random halvings of the people.
        one_pair: Whether to train on two images of each person, and not on all.

    Example:
        print(passerby.evaluate("viper", features="five").rank1)
    """
    recipe = Recipe(**choices)
    if splits < 1:
        raise PasserbyError("Evaluating needs at least one split.")
    given = _given_model(model, choices)
    data = describe(data, embedder, cache, progress)
    if given and (reason := given.refusal(data.signature)):
        raise PasserbyError(f"{data.name} cannot be tested with this model: {reason}.")
    plan = draw_splits(data, splits, recipe.seed, trains=not given, one_pair=one_pair)
    others = describe(negatives, embedder, cache, progress) if negatives else None
    results, ensembles = [], _ensembles(data, plan, recipe, given)
    progress("Evaluating", 0, len(plan))
    for split, (ensemble, projected) in zip(plan, ensembles, strict=True):
        if others:
            rows = as_negatives(ensemble.project(others.features), others.labels)
        elif given and not len(split.training):
            rows = given.projected_negatives
        else:
            rows = as_negatives(projected[split.training], data.labels[split.training])
        ranker = Ranker(ensemble, (given or recipe).olmans, rows)
        results.append(run_split(ranker, projected, data.labels, split))
        progress("Evaluating", len(results), len(plan))
    if given:
        seen = (data.published and data.name in given.trained_on) or given.has_seen(data.features)
        return Evaluation(data.name, f"model {given.id}, tested only", results, seen)
    images = "two images" if one_pair else "every image"
    return Evaluation(data.name, f"trained on {images} of each training person", results)


def train_described(
    sets: Sequence[Described],
    recipe: Recipe,
    negatives: Described | None = None,
    progress: OnProgress = no_progress,
) -> Model:
    """Without `negatives`, the training crops serve."""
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
    if negatives:
        projected = fitted.ensemble.project(negatives.features)
        fitted = replace(fitted, negatives=as_negatives(projected, negatives.labels)[:NEGATIVES])
    sample = labels.sample(MAX_FINGERPRINTS, np.random.default_rng(recipe.seed))
    model = replace(
        fitted.model(sets[0].signature, recipe),
        trained_on=tuple(each.name for each in sets),
        fingerprints=np.sort(fingerprints(features[sample])),
    )
    step()
    return model


def _ensembles(
    data: Described, plan: Sequence[Split], recipe: Recipe, given: Model | None
) -> Iterator[tuple[Ensemble, Floats]]:
    """For each split, its weighted ensemble and every crop's projection."""
    if given:
        yield from [(given.ranking, given.project(data.features))] * len(plan)
        return
    for fitted, projected in fit_splits(data, plan, recipe):
        yield fitted.weighted(base_distances, recipe.weighting), projected


def _given_model(model: Model | str | Path | None, choices: Choices) -> Model | None:
    if model is None:
        return None
    if fixed := choices.keys() - {"olmans", "seed"}:
        raise PasserbyError(f"A model's {min(fixed)} is fixed: choose it when you train the model.")
    if not isinstance(model, Model):
        model = Model.load(None if model == "default" else as_path(model))
    return replace(model, olmans=choices["olmans"]) if "olmans" in choices else model
