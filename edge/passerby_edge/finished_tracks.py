"""Converts a finished track, known only by its crops, to the messages that a camera would send."""

from collections.abc import Sequence
from math import log

import numpy as np

from passerby_edge.detection.detections import crop_quality
from passerby_edge.features.embedder import Embedder
from passerby_edge.parameters import PARAMETERS
from passerby_edge.reporter import make_sighting
from passerby_shared.protocol.messages import WHOLE_PICTURE, Body, TrackEnd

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
            sighting = make_sighting(
                crops[index],
                embedding,
                track=track,
                started=start,
                origin=WHOLE_PICTURE,
                taken=start + (end - start) * (index + 0.5) / len(crops),
                box=WHOLE_PICTURE,
                quality=qualities[index],
            )
            bodies.append(sighting)
    return [*bodies, TrackEnd(track=track, last_seen=end, box=WHOLE_PICTURE)]


def _budget(seconds: float) -> int:
    later = log(max(seconds / EARLY_SECONDS, 1), 1 + PARAMETERS.sighting_pause)
    return min(PARAMETERS.early_sightings + int(later), MOST_SIGHTINGS)
