"""Finds the persons who look like a photo or a track."""

from dataclasses import dataclass

import numpy as np

from passerby_hub.matching.appearance import SOUND_WEIGHT, compare
from passerby_hub.matching.gallery import ROW, Templates
from passerby_hub.matching.records import Track
from passerby_hub.matching.state import MatcherState

ROWS_PER_HIT = 4  # templates scanned, since one person may have several


@dataclass(frozen=True)
class Hit:
    person: int
    track: int  # the person's most alike
    probability: float  # by looks alone, were the probe in the gallery half of the time


def search(site: MatcherState, vector: np.ndarray, track: Track | None, limit: int) -> list[Hit]:
    """`track`, if the vector is a track's, is left out with the rest of its person."""
    gallery, facts = site.gallery, np.zeros(1, ROW)
    facts["camera"], facts["weight"] = -1, SOUND_WEIGHT  # a photo
    if track:
        facts["camera"], facts["weight"] = site.routes.number(track.camera), track.weight
        facts["grey"] = track.grey
    probe = site.model.unit(vector - gallery.bias(track) if track else vector)
    [rows] = gallery.nearest(probe[None], ROWS_PER_HIT * limit)
    ids = set(gallery.rows["person"][rows].tolist()) - {track.person if track else 0}
    persons = [gallery.persons[id] for id in sorted(ids)]
    if not persons or not vector.any():
        return []
    ratios = compare(site, Templates(probe[None], facts, np.zeros(1)), persons)
    odds = np.exp(ratios) / len(gallery.persons)
    hits = []
    for i in np.argsort(-odds, kind="stable")[:limit]:
        nearest = max(persons[i].tracks, key=lambda t: site.model.unit(t.vector) @ probe)
        hits.append(Hit(persons[i].id, nearest.id, float(odds[i] / (1 + odds.sum()))))
    return hits
