"""Re-identification of crops, from pixels to a ranking or a probability."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from passerby.datasets.api import train_described
from passerby.datasets.features import Crop, Described, describe_crops
from passerby.datasets.splits import as_negatives
from passerby.paths import as_path
from passerby_edge.features.embedder import Embedder
from passerby_edge.features.extractor import FeatureExtractor
from passerby_hub.reid import openset
from passerby_hub.reid.cmc import rank_matches
from passerby_hub.reid.estimator import Estimator
from passerby_hub.reid.labels import one_site
from passerby_hub.reid.model import Model
from passerby_hub.reid.olmans import Negatives
from passerby_hub.reid.ranking import Ranker
from passerby_hub.reid.training import Recipe
from passerby_hub.reid.vectors import Floats
from passerby_shared.centring import camera_means
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.features import Features

Crops = Sequence[Crop] | Features  # BGR images, their files, or their features
Names = Sequence[Hashable] | np.ndarray

# A model is calibrated on crops less their cameras' means. With the means left in, strangers look
# more alike. This factor and offset on the log ratio allow for it (see bench/pairs.py).
UNCENTRED = 1.16, -1.9
MOST_LOG_RATIO = 15.0  # everyone has a double somewhere


@dataclass(eq=False)
class Reidentifier(Estimator):
    """Learns from labelled crops, then ranks a gallery of other people for each probe.

    The parameters are those of `passerby train`. Cameras are optional everywhere; given, each one's
    mean appearance in the training crops is taken out. A crop is a BGR array, or an image file.

    Example:
        model = Reidentifier(metric="linear").fit(crops, persons, cameras)  # or Reidentifier.load()
        order = model.rank(probes, gallery)
        chances = model.probabilities(probes, gallery)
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
        means = camera_means(projected, labels.cameras, len(names))
        self._means = dict(zip(names, means, strict=True))
        self._ranker = Ranker(self.model_.ranking, recipe.olmans, as_negatives(projected, labels))
        return self

    @classmethod
    def load(cls, path: str | Path | None = None, embedder: str | Path | None = None) -> Self:
        """One that is fitted already: from a model file, or the model that ships with passerby."""
        loaded, model = cls(embedder=embedder), Model.load(as_path(path))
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

    def probabilities(
        self,
        probes: Crops,
        gallery: Crops,
        probe_cameras: Names | None = None,
        gallery_cameras: Names | None = None,
        *,
        prior: float = 0.5,
    ) -> np.ndarray:
        """(probes, gallery): the probability that each pair shows one person, by appearance alone.

        Unlike distances, these do not depend on what else is in the gallery. `prior` is the share
        of such pairs that are one person: about 1 / n where a probe is one of n people.
        """
        if not 0 < prior < 1:
            raise PasserbyError(f"The prior must be above 0 and below 1, not {prior}.")
        ours, theirs = (
            self.transform(probes, probe_cameras),
            self.transform(gallery, gallery_cameras),
        )
        scores = (self._scores(ours, theirs) + self._scores(theirs, ours).T) / 2
        ratios = self.model_.calibration.intercept - self.model_.calibration.slope * scores
        known = np.outer(self._known(probes, probe_cameras), self._known(gallery, gallery_cameras))
        ratios = np.where(known, ratios, UNCENTRED[0] * ratios + UNCENTRED[1])
        return expit(ratios.clip(max=MOST_LOG_RATIO) + logit(prior))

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
        projected = self._project(crops, cameras)
        trial = labels.draw_trial(np.random.default_rng(self.seed))
        table = self._ranker.distances(projected[trial.probes], projected[trial.gallery])
        results = rank_matches(table, labels[trial.probes], labels[trial.gallery], across=False)
        return float((results["rank"] == 1).mean())

    def _scores(self, ours: Floats, theirs: Floats) -> np.ndarray:
        negatives, olmans = _negatives_of(self.model_), self.model_.olmans
        rows = [openset.scores(probe, theirs, negatives, olmans) for probe in ours]
        return np.array(rows, float).reshape(len(ours), len(theirs))

    def _known(self, crops: Crops, cameras: Names | None) -> list[bool]:
        """Whether each crop's camera has a mean to take out."""
        return [camera in self._means for camera in _one_each(cameras, crops, "cameras")]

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
        return FeatureExtractor(Embedder(as_path(self.embedder)))


def same_person(one: Crop, other: Crop, *, prior: float = 0.5) -> float:
    """The calibrated probability that two crops show one person, by the default model.

    Args:
        one, other: BGR arrays or image files, each of one person from head to feet.
        prior: The share of such pairs that are one person.

    Example:
        if passerby.same_person("door.jpg", "hall.jpg", prior=0.1) > 0.9:
            print("the same")
    """
    return float(_default().probabilities([one], [other], prior=prior)[0, 0])


@cache
def _default() -> Reidentifier:
    return Reidentifier.load()


@lru_cache(maxsize=1)
def _negatives_of(model: Model) -> Negatives:
    return Negatives(model.negatives)


def _one_each(names: Names | None, crops: Crops, what: str) -> list:
    if names is not None and len(names) != len(crops):
        raise PasserbyError(f"There are {len(crops)} crops and {len(names)} {what}: give one each.")
    return [""] * len(crops) if names is None else np.asarray(names).tolist()
