"""Training and evaluating from Python. The commands of the same names call these."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from passerby.datasets.described import Described, one_site
from passerby.datasets.describing import StepsDone, describe_stills, quietly
from passerby.datasets.estimator import Reidentifier
from passerby.datasets.layouts import Stills, load_stills
from passerby.datasets.measures import Evaluation
from passerby.datasets.protocol import Split, as_negatives, draw_splits, fit_splits, run_split
from passerby.datasets.training import train_described
from passerby_edge.features.embedder import Embedder
from passerby_edge.features.extractor import FeatureExtractor
from passerby_hub.reid.closedset import Ranker, base_distances
from passerby_hub.reid.model import Ensemble, Model
from passerby_hub.reid.recipe import Recipe
from passerby_hub.reid.vectors import Floats
from passerby_shared.errors import PasserbyError

__all__ = ["Reidentifier", "describe", "evaluate", "load_stills", "train"]

Data = str | Path | Stills | Described


def describe(
    data: Data,
    embedder: str | Path | None = None,
    cache: bool = True,
    progress: StepsDone = quietly,
) -> Described:
    """A data set's features and labels. `embedder` is an ONNX file to use in place of ours."""
    if isinstance(data, Described):
        return data
    stills = data if isinstance(data, Stills) else load_stills(data)
    extractor = FeatureExtractor(Embedder(Path(embedder) if embedder else None))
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
    progress: StepsDone = quietly,
    **choices: Any,
) -> Model:
    """Fits a model to one site's labelled crops or, given several sets, for unseen cameras.

    `choices` are features, metric, fusion, weighting, olmans, landmarks and seed.
    """
    recipe = Recipe(**choices)
    listed = [data] if isinstance(data, Data) else data
    sets = [describe(each, embedder, cache, progress) for each in listed]
    strangers = describe(negatives, embedder, cache, progress) if negatives else None
    return train_described(sets, recipe, strangers, progress)


def evaluate(
    data: Data,
    model: Model | str | Path | None = None,
    *,
    splits: int = 10,
    one_pair: bool = False,
    negatives: Data | None = None,
    embedder: str | Path | None = None,
    cache: bool = True,
    progress: StepsDone = quietly,
    **choices: Any,
) -> Evaluation:
    """Trains on half of the people and ranks the rest, `splits` times; `choices` as in `train`.

    With a model (or its file, or "default") nothing is trained: the other half only stands for a
    site's earlier traffic, giving camera means and negatives.
    """
    recipe = Recipe(**choices)
    if splits < 1:
        raise PasserbyError("Evaluating needs at least one split.")
    given = _given_model(model, choices)
    data = describe(data, embedder, cache, progress)
    if given and (reason := given.refusal(data.signature)):
        raise PasserbyError(f"{data.name} cannot be tested with this model: {reason}.")
    plan = draw_splits(data, splits, recipe.seed, trains=not given, one_pair=one_pair)
    strangers = describe(negatives, embedder, cache, progress) if negatives else None
    outcomes = []
    progress("Evaluating", 0, len(plan))
    for split, (ensemble, r) in zip(plan, _ensembles(data, plan, recipe, given), strict=True):
        if strangers:
            others = as_negatives(ensemble.project(strangers.features), strangers.labels)
        elif given and not len(split.training):
            others = given.projected_negatives
        else:
            others = as_negatives(r[split.training], data.labels[split.training])
        ranker = Ranker(ensemble, (given or recipe).olmans, others)
        outcomes.append(run_split(ranker, r, data.labels, split))
        progress("Evaluating", len(outcomes), len(plan))
    if given:
        seen = (data.published and data.name in given.trained_on) or given.has_seen(data.features)
        return Evaluation(data.name, f"model {given.id}, tested only", outcomes, seen)
    images = "two images" if one_pair else "every image"
    return Evaluation(data.name, f"trained on {images} of each training person", outcomes)


def _ensembles(
    data: Described, plan: Sequence[Split], recipe: Recipe, given: Model | None
) -> Iterator[tuple[Ensemble, Floats]]:
    """For each split, its weighted ensemble and every crop's projection."""
    if given:
        yield from [(given.ranking, given.project(data.features))] * len(plan)
        return
    for fitted, r in fit_splits(data, plan, recipe):
        yield fitted.weighted(base_distances, recipe.weighting), r


def _given_model(model: Model | str | Path | None, choices: dict[str, Any]) -> Model | None:
    if model is None:
        return None
    if fixed := choices.keys() - {"olmans", "seed"}:
        raise PasserbyError(f"A model's {min(fixed)} is fixed: choose it when you train the model.")
    if not isinstance(model, Model):
        model = Model.load(None if model == "default" else model)
    return replace(model, olmans=choices["olmans"]) if "olmans" in choices else model
