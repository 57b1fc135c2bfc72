"""Reads what a site can be calibrated on: tracks by person, their crops, and operators' labels."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from passerby_hub.reid.model import Model
from passerby_hub.store.features import USABLE, stack_features, usable_by
from passerby_shared.protocol.features import Features


class LinkedTrack(NamedTuple):
    id: int
    camera: str  # a camera's infrared picture counts as another camera
    probability: float  # of its link; 1 for a person's first track, and for an operator's link
    sightings: list[int]  # the best first


def linked_tracks(db: sqlite3.Connection, model: Model, crops: int) -> list[list[LinkedTrack]]:
    """Each person's tracks that the model can use, the latest first, with up to so many crops.
    Begins a transaction, so that later reads see the same store whatever the hub erases."""
    db.execute("BEGIN")
    query = f"""
        SELECT person, id, camera || char(10, 48 + grey),
            iif(by_operator, 1, coalesce(probability, 1)),
            (SELECT json_group_array(id) FROM (SELECT id FROM sightings WHERE track = t.id
                                               AND {USABLE} ORDER BY quality DESC LIMIT :crops))
        FROM tracks t WHERE id IN (SELECT track FROM sightings WHERE descriptors IS NOT NULL)
        ORDER BY started DESC, id"""
    persons = defaultdict[int, list[LinkedTrack]](list)
    values = usable_by(model) | {"crops": crops}
    for person, track, camera, probability, listed in db.execute(query, values):
        if sightings := json.loads(listed):
            persons[person].append(LinkedTrack(track, camera, probability, sightings))
    return list(persons.values())


def all_labels(db: sqlite3.Connection) -> list[tuple[int, int, bool]]:
    return db.execute("SELECT track, other, same FROM labels").fetchall()


def read_features(db: sqlite3.Connection, model: Model, sightings: Sequence[int]) -> Features:
    query = "SELECT descriptors, embedding FROM sightings WHERE id = ?"
    return stack_features(model, [db.execute(query, (id,)).fetchone() for id in sightings])
