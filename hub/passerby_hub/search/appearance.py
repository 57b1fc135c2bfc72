"""Search by a photo or a track: a shortlist by embedding, then the whole model with OL-MANS.

odds_j = mean likelihood ratio of j's tracks x PRESENT_ODDS / number of persons searched
p_j = odds_j / (1 + odds_j + RIVALRY x the others' odds)
"""

import sqlite3
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from passerby_hub.reid.model import Model
from passerby_hub.reid.olmans import Negatives
from passerby_hub.reid.openset import scores
from passerby_hub.search import Hit, load_hits
from passerby_hub.store.features import project_tracks
from passerby_hub.store.queries.embeddings import (
    embeddings_of_day,
    scan_embeddings,
    track_embedding,
)
from passerby_hub.store.queries.tracks import Scope, StoredTrack, tracks_by_id
from passerby_shared.centring import known_share
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.features import DESCRIPTOR_BYTES, EMBEDDING, Features

# The shortlist is the same whatever the limit, so a longer list only adds to a shorter one.
SHORTLIST_PERSONS, TRACKS_PER_PERSON = 64, 3
PRESENT_ODDS = 0.5  # that whoever is sought was seen at all; higher finds more, and more strangers
# One human may be several persons: one a day, or where a link was missed. So a better hit counts
# against the others only by this much. At 1, a regular's days would share one probability.
RIVALRY = 0.05
SAME_CAMERA = 0.75, -2.2  # factor and offset on a log ratio: one camera makes strangers alike too
CENTRING = 0.7  # of a camera's mean is removed: all of it would erase a regular who is most of it


@dataclass(frozen=True)
class _Probe:
    embedding: np.ndarray
    vector: np.ndarray  # as the model projects it
    track: StoredTrack | None = None  # whose person is left out of the results


def find_alike(
    db: sqlite3.Connection, model: Model, sought: Features | int, scope: Scope, limit: int
) -> list[Hit]:
    """The persons most like a crop's features, or like a track. Best first."""
    if isinstance(sought, Features):
        probe = _Probe(sought.embeddings[0], model.project(sought)[0])
    elif (stored := _stored_probe(db, model, sought)) is None:
        return []
    else:
        probe = stored
    shortlist, searched = _shortlist(db, model, probe, scope)
    projected = project_tracks(db, model, shortlist)
    if not (tracks := list(tracks_by_id(db, projected).values())):
        return []
    vectors = np.array([probe.vector, *(projected[track.id][1] for track in tracks)])
    if probe.track:  # a photo's camera is unknown, so neither side is centred
        _centre(db, model, vectors, [probe.track, *tracks])
    units, line = model.unit(vectors), model.calibration
    distances = scores(units[0], units[1:], _negatives(model), model.olmans)
    ratios = line.intercept - line.slope * distances.astype(float) + line.pooled_offset
    by_person = defaultdict(list)
    for track, ratio in zip(tracks, ratios.tolist(), strict=True):
        if probe.track and track.camera == probe.track.camera:
            ratio = SAME_CAMERA[0] * ratio + SAME_CAMERA[1]
        by_person[track.person].append((np.exp(min(ratio, 60)), track.id))
    best = [max(own)[1] for own in by_person.values()]
    odds = np.array([np.mean([ratio for ratio, _ in own]) for own in by_person.values()])
    odds *= PRESENT_ODDS / searched
    probabilities = odds / (1 + odds + RIVALRY * (odds.sum() - odds))
    order = np.argsort(-odds, kind="stable")[:limit]
    return load_hits(db, ((best[i], probabilities[i]) for i in order))


def _stored_probe(db: sqlite3.Connection, model: Model, id: int) -> _Probe | None:
    """None if the track's pictures have expired."""
    if not (track := tracks_by_id(db, [id]).get(id)):
        raise PasserbyError("there is no such track: it may have expired or been forgotten")
    embedding = track_embedding(db, model.signature, id)
    if embedding is None or not (projected := project_tracks(db, model, [id])):
        return None
    return _Probe(embedding, projected[id][1], track)


def _shortlist(
    db: sqlite3.Connection, model: Model, probe: _Probe, scope: Scope
) -> tuple[list[int], int]:
    """The nearest tracks of the nearest persons, and how many persons were searched."""
    tracks, persons, cosines = scan_embeddings(db, model.signature, scope, probe.embedding)
    others = np.flatnonzero(persons != (probe.track.person if probe.track else 0))
    nearest: dict[int, list[int]] = {}
    for i in others[np.argsort(-cosines[others], kind="stable")]:
        if persons[i] not in nearest and len(nearest) == SHORTLIST_PERSONS:
            break
        nearest.setdefault(persons[i], []).append(int(tracks[i]))
    shortlist = [track for own in nearest.values() for track in own[:TRACKS_PER_PERSON]]
    return shortlist, len(np.unique(persons[others]))


def _centre(
    db: sqlite3.Connection, model: Model, vectors: np.ndarray, tracks: list[StoredTrack]
) -> None:
    """Subtracts from each track's embedding block its camera's mean on that day. So footage of
    other days changes nothing."""
    if (block := model.blocks.get(EMBEDDING)) is None:
        return
    groups = [(track.camera, track.started.date()) for track in tracks]
    crowds = {group: embeddings_of_day(db, model.signature, *group) for group in set(groups)}
    means = np.array([crowd.sum(axis=0) / max(len(crowd), 1) for crowd in crowds.values()])
    blank = np.zeros((len(means), DESCRIPTOR_BYTES), np.uint8)
    biases = dict(zip(crowds, model.project(Features(blank, means))[:, block], strict=True))
    for vector, group in zip(vectors, groups, strict=True):
        vector[block] -= CENTRING * known_share(len(crowds[group])) * biases[group]


@lru_cache(maxsize=1)
def _negatives(model: Model) -> Negatives:
    """The model's own. The site's are the very persons who are searched."""
    return Negatives(model.negatives)
