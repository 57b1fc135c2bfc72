"""Finds the person in a user's photo, and describes them as a camera's worker would."""

from functools import cache
from pathlib import Path

import numpy as np

from passerby_edge.detection.detector import Detector
from passerby_edge.features.embedder import Embedder, resize
from passerby_edge.features.extractor import FeatureExtractor
from passerby_edge.video.photos import read_photo
from passerby_hub.reid.model import Model
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.features import Features

# Longest sides at which to look. The first finds who fills the photo; the later, who is far off.
LOOKS = (256, 512, 1024)
LEAST_SCORE = 0.45  # lower finds more people in poor photos, and more coats on hooks
# Where the detector sees nobody, an upright picture this narrow or this small is taken as a crop.
CROP_SHAPE = 1.9  # height over width
CROP_HEIGHT = 256  # pixels
LEAST_SIDE = 8  # pixels


@cache
def _networks(embedder: Path | None) -> tuple[Detector, FeatureExtractor]:
    return Detector(), FeatureExtractor(Embedder(embedder))


def describe_photo(source: Path | bytes, model: Model, embedder: Path | None = None) -> Features:
    """The features of the largest person in a photo."""
    detector, extractor = _networks(embedder)
    if refusal := model.refusal(extractor.signature):
        raise PasserbyError(f"the photo cannot be compared: {refusal}")
    return extractor([_cut_out_person(read_photo(source), detector)])


def _cut_out_person(image: np.ndarray, detector: Detector) -> np.ndarray:
    height, width = image.shape[:2]
    for side in LOOKS if min(height, width) >= LEAST_SIDE else ():
        scale = side / max(height, width)
        small = resize(image, max(round(width * scale), 1), max(round(height * scale), 1))
        boxes = detector(small, LEAST_SCORE)[:, :4] / scale
        boxes = boxes.round().astype(int).clip(0, (width, height, width, height))
        crops = [image[top:bottom, left:right] for left, top, right, bottom in boxes]
        largest = max(crops, key=np.size, default=image[:0])
        if min(largest.shape[:2]) >= LEAST_SIDE:
            return largest
    if LEAST_SIDE <= width <= height and (height >= CROP_SHAPE * width or height <= CROP_HEIGHT):
        return image
    raise PasserbyError("nobody was found in the photo: crop it to one person, from head to foot")
