"""The ensemble and OL-MANS behind scikit-learn's kind of interface."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from passerby.datasets.api import train_described
from passerby.datasets.features import Crop, Described, describe_crops
from passerby.datasets.splits import as_negatives
from passerby_edge.features.embedder import Embedder
from passerby_edge.features.extractor import FeatureExtractor
from passerby_hub.reid.cmc import rank_matches
from passerby_hub.reid.estimator import Estimator
from passerby_hub.reid.labels import one_site
from passerby_hub.reid.model import Model
from passerby_hub.reid.ranking import Ranker
from passerby_hub.reid.training import Recipe
from passerby_hub.reid.vectors import Floats
from passerby_shared.centring import camera_means
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.features import Features

Crops = Sequence[Crop] | Features  # BGR images, their files, or their features
Names = Sequence[Hashable] | np.ndarray


@dataclass(eq=False)
class Reidentifier(Estimator):
    """Learns from labelled crops, then ranks a gallery of other people for each probe.

    The parameters are those of `passerby train`. Cameras are optional everywhere; given, each one's
    mean appearance in the training crops is taken out.
    """

    features: str = Recipe.features
    metric: str = Recipe.metric
    fusion: str = Recipe.fusion
    weighting: str = Recipe.weighting
    olmans: str = Recipe.olmans
    landmarks: int = Recipe.landmarks
    seed: int = Recipe.seed
    embedder: str | Path | None = None

    def set_params(self, **params: Any) -> Self:
        vars(self).pop("_extractor", None)
        return super().set_params(**params)

    def fit(self, crops: Crops, persons: Names, cameras: Names | None = None) -> Self:
        """Sets `model_`, which `.save(path)` writes for the hub."""
        recipe = Recipe(**{field.name: getattr(self, field.name) for field in fields(Recipe)})
        cameras = _one_each(cameras, crops, "cameras")
        labels = one_site(_one_each(persons, crops, "persons"), cameras)
        features, signature = self._describe(crops), self._extractor.signature
        data = Described("the crops", features, labels, signature, np.full(len(crops), ""))
        self.model_ = train_described([data], recipe)
        projected, names = self.model_.project(features), np.unique(cameras).tolist()
        self._means = dict(
            zip(names, camera_means(projected, labels.cameras, len(names)), strict=True)
        )
        self._ranker = Ranker(self.model_.ranking, recipe.olmans, as_negatives(projected, labels))
        return self

    @classmethod
    def load(cls, path: str | Path | None = None, embedder: str | Path | None = None) -> Self:
        """One that is fitted already: from a model file, or the model that ships with passerby."""
        loaded, model = cls(embedder=embedder), Model.load(path)
        if reason := model.refusal(loaded._extractor.signature):
            raise PasserbyError(f"The Reidentifier cannot use this model: {reason}.")
        loaded.model_, loaded._means = model, {}
        loaded._ranker = Ranker(model.ranking, model.olmans, model.projected_negatives)
        return loaded

    def transform(self, crops: Crops, cameras: Names | None = None) -> Floats:
        """(n, d) unit vectors whose dot product is the crops' similarity."""
        projected = self._project(crops, cameras)
        return self.model_.unit(projected)

    def fit_transform(self, crops: Crops, persons: Names, cameras: Names | None = None) -> Floats:
        features = self._describe(crops)
        return self.fit(features, persons, cameras).transform(features, cameras)

    def distances(
        self,
        probes: Crops,
        gallery: Crops,
        probe_cameras: Names | None = None,
        gallery_cameras: Names | None = None,
    ) -> Floats:
        """(probes, gallery), by the ensemble and OL-MANS. Compare them within a row only."""
        ours, theirs = self._project(probes, probe_cameras), self._project(gallery, gallery_cameras)
        if not len(theirs):
            raise PasserbyError("The gallery is empty: give at least one crop.")
        return self._ranker.distances(ours, theirs)

    def rank(
        self,
        probes: Crops,
        gallery: Crops,
        probe_cameras: Names | None = None,
        gallery_cameras: Names | None = None,
    ) -> np.ndarray:
        """For each probe, the gallery's indices from the most alike to the least."""
        return self.distances(probes, gallery, probe_cameras, gallery_cameras).argsort(axis=1)

    def score(self, crops: Crops, persons: Names, cameras: Names | None = None) -> float:
        """Single-shot rank-1 among these crops, from 0 to 1."""
        labels = one_site(
            _one_each(persons, crops, "persons"), _one_each(cameras, crops, "cameras")
        )
        if not len(labels) or not len(labels.paired()):
            raise PasserbyError(
                "No person is seen twice in these crops, so none can be looked for."
            )
        projected, trial = (
            self._project(crops, cameras),
            labels.draw_trial(np.random.default_rng(self.seed)),
        )
        table = self._ranker.distances(projected[trial.probes], projected[trial.gallery])
        results = rank_matches(table, labels[trial.probes], labels[trial.gallery], across=False)
        return float((results["rank"] == 1).mean())

    def _project(self, crops: Crops, cameras: Names | None) -> Floats:
        self._check_fitted()
        projected = self.model_.project(self._describe(crops))
        for row, camera in zip(projected, _one_each(cameras, crops, "cameras"), strict=True):
            row -= self._means.get(camera, 0)
        return projected

    def _describe(self, crops: Crops) -> Features:
        return crops if isinstance(crops, Features) else describe_crops(crops, self._extractor)

    @cached_property
    def _extractor(self) -> FeatureExtractor:
        return FeatureExtractor(Embedder(Path(self.embedder) if self.embedder else None))


def _one_each(names: Names | None, crops: Crops, what: str) -> list:
    if names is not None and len(names) != len(crops):
        raise PasserbyError(f"There are {len(crops)} crops and {len(names)} {what}: give one each.")
    return [""] * len(crops) if names is None else np.asarray(names).tolist()
