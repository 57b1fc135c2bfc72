"""Finds the people in a user's photo, and describes one as a camera's worker would."""

from functools import cache
from pathlib import Path

import numpy as np

from passerby.datasets.box_matching import iou
from passerby_edge.detection.boxes import area, common_area
from passerby_edge.detection.detector import Detector
from passerby_edge.features.embedder import Embedder, resize
from passerby_edge.features.extractor import FeatureExtractor
from passerby_edge.video.photos import read_photo
from passerby_hub.reid.model import Model
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.features import Features
from passerby_shared.protocol.messages import Box

# Longest sides at which to detect. The first finds who fills the photo; the later, who is far off.
SIDES = (256, 512, 1024)
LEAST_SCORE = 0.45  # lower finds more people in poor photos, and more coats on hooks
SAME_BOX = 0.45  # IoU above which boxes from two sizes are one person
MOST_PEOPLE = 30
# Where the detector sees nobody, an upright picture this narrow or this small is taken as a crop.
CROP_SHAPE = 1.9  # height over width
CROP_HEIGHT = 256  # pixels
LEAST_SIDE = 8  # pixels
LEAST_CONTRAST = 4  # standard deviation of grey levels, under which a picture is blank


class Photo:
    """`people` are boxes as shares of the upright picture. Whoever shows most comes first."""

    def __init__(self, source: Path | bytes) -> None:
        self._image = read_photo(source)
        self.people = _find_people(self._image)
        if not self.people:
            raise PasserbyError(
                "nobody was found in the photo: crop it to one person, from head to foot"
            )

    def describe(self, pick: int, model: Model, embedder: Path | None = None) -> Features:
        """The features of the `pick`th person, from 1."""
        if pick > len(self.people):
            raise PasserbyError(f"pick a person from 1 to {len(self.people)}: no more were found")
        extractor = _extractor(embedder)
        if refusal := model.refusal(extractor.signature):
            raise PasserbyError(f"the photo cannot be compared: {refusal}")
        left, top, right, bottom = self.pixels(pick)
        return extractor([self._image[top:bottom, left:right]])

    def pixels(self, pick: int) -> list[int]:
        size = self._image.shape[1::-1] * 2
        return [round(side) for side in np.multiply(self.people[pick - 1], size).tolist()]


def _find_people(image: np.ndarray) -> list[Box]:
    height, width = image.shape[:2]
    if min(height, width) < LEAST_SIDE or resize(image, 32, 32).std((0, 1)).max() < LEAST_CONTRAST:
        return []
    boxes = np.empty((0, 4))
    for side in SIDES:
        scale = side / max(height, width)
        if len(boxes) and scale > 2:  # enlarging shows nobody new, only parts of people
            break
        small = resize(image, max(round(width * scale), 1), max(round(height * scale), 1))
        found = (_detector()(small, LEAST_SCORE)[:, :4] / scale).clip(0, (width, height) * 2)
        found = found[(found[:, 2:] - found[:, :2]).min(axis=1) >= LEAST_SIDE]
        is_new = (iou(found[:, None], boxes) < SAME_BOX).all(axis=1)
        boxes = np.concatenate([boxes, found[is_new]])
    if not len(boxes):
        is_crop = width <= height and (height >= CROP_SHAPE * width or height <= CROP_HEIGHT)
        return [(0, 0, 1, 1)] if is_crop else []
    shares = list(map(tuple, (boxes / ((width, height) * 2)).tolist()))
    return sorted(shares, key=lambda box: -_area_shown(box, shares))[:MOST_PEOPLE]


def _area_shown(box: Box, everyone: list[Box]) -> float:
    in_front = (other for other in everyone if other[3] > box[3])  # lower feet are nearer
    return area(box) - max((common_area(box, other) for other in in_front), default=0)


@cache
def _detector() -> Detector:
    return Detector()


@cache
def _extractor(embedder: Path | None) -> FeatureExtractor:
    return FeatureExtractor(Embedder(embedder))
