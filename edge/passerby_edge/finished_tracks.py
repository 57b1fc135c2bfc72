"""Converts a finished track, known only by its crops, to the messages that a camera would send."""

from collections.abc import Sequence
from math import log

import cv2
import numpy as np

from passerby_edge.detection.detections import DARK_QUALITY, LIT_LEVEL, LIT_SHARE
from passerby_edge.features.descriptors import describe_crop
from passerby_edge.features.embedder import Embedder
from passerby_edge.reporter import EARLY_SIGHTINGS, GREY_SPREAD, SIGHTING_PAUSE, THUMBNAIL_HEIGHT
from passerby_shared.protocol.messages import Body, Sighting, TrackEnd

WHOLE_PICTURE = (0.0, 0.0, 1.0, 1.0)  # the box of a track whose place is unknown
EARLY_SECONDS = 6.0  # in which a camera sends its early sightings
MOST_SIGHTINGS = 24
DUPLICATE_COSINE = 0.995  # a crop this like an earlier one adds no evidence


def finished_track(
    embedder: Embedder, track: int, crops: Sequence[np.ndarray], start: float, end: float
) -> list[Body]:
    """Sightings and the track's end. `crops` are BGR, and taken to be evenly spaced in time.

    Neighbouring frames are no independent evidence, so only as many crops count as a camera would
    send in that time: the best of each equal stretch.
    """
    qualities = np.array([crop_quality(crop) for crop in crops])
    stretches = np.array_split(np.arange(len(crops)), min(_budget(end - start), len(crops)))
    chosen = [int(stretch[qualities[stretch].argmax()]) for stretch in stretches]
    embeddings = embedder([crops[index] for index in chosen])
    duplicates = np.tril(embeddings @ embeddings.T > DUPLICATE_COSINE, -1).any(axis=1)
    bodies: list[Body] = []
    for index, embedding, duplicate in zip(chosen, embeddings, duplicates, strict=True):
        if not duplicate:
            taken = start + (end - start) * (index + 0.5) / len(crops)
            bodies.append(_sighting(crops[index], embedding, track, start, taken, qualities[index]))
    return [*bodies, TrackEnd(track=track, last_seen=end, box=WHOLE_PICTURE)]


def crop_quality(crop: np.ndarray) -> float:
    """0 to 1. A crop is good when it has a whole body's shape, and is large and well lit."""
    height, width = crop.shape[:2]
    lit = float((crop[::2, ::2, 1] > LIT_LEVEL).mean())
    shape = min(1, height / (2 * width)) ** 2 * min(1, height / 64)
    return max(shape * min(DARK_QUALITY + lit / LIT_SHARE, 1), 1e-3)


def _budget(seconds: float) -> int:
    later = log(max(seconds / EARLY_SECONDS, 1), 1 + SIGHTING_PAUSE)
    return min(EARLY_SIGHTINGS + int(later), MOST_SIGHTINGS)


def _sighting(
    crop: np.ndarray, embedding: np.ndarray, track: int, start: float, taken: float, quality: float
) -> Sighting:
    scale = min(THUMBNAIL_HEIGHT / max(crop.shape[:2]), 1)
    small = cv2.resize(crop, [max(round(side * scale), 1) for side in crop.shape[1::-1]])
    return Sighting(
        track=track,
        started=start,
        origin=WHOLE_PICTURE,
        taken=taken,
        box=WHOLE_PICTURE,
        quality=quality,
        grey=bool(np.ptp(small[::4, ::4], axis=2).mean() < GREY_SPREAD),
        descriptors=describe_crop(crop).tobytes(),
        embedding=embedding.astype("<f4").tobytes(),
        thumbnail=cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes(),
    )
