"""What one step of the matcher changed: the events to publish, and the records to store."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from passerby_hub.matching.records import Person, Track
from passerby_shared.protocol.events import Event
from passerby_shared.protocol.messages import Sighting

Why = dict[str, float]  # log odds by descriptor, "embedding", "timing" and "prior"


@dataclass
class Changes:
    last_seq: int = 0
    last_track: int = 0
    last_person: int = 0
    events: list[Event] = field(default_factory=list)
    whys: dict[int, Why] = field(default_factory=dict)  # by seq
    tracks: dict[int, Track] = field(default_factory=dict)
    sightings: list[tuple[Track, Sighting]] = field(default_factory=list)
    persons: dict[int, Person | None] = field(default_factory=dict)  # None: merged into another
    retired: list[Person] = field(default_factory=list)
    negatives: dict[int, tuple[float, np.ndarray] | None] = field(default_factory=dict)  # by person
    candidates: dict[int, list[tuple[int, float, Why]]] = field(default_factory=dict)  # by track
    cameras: set[str] = field(default_factory=set)
    routes: set[tuple[str, str]] = field(default_factory=set)
    overlaps: set[tuple[str, str]] = field(default_factory=set)

    def say(self, kind: type[Event], time: float, **fields: Any) -> None:
        self.last_seq += 1
        self.events.append(
            kind(seq=self.last_seq, time=datetime.fromtimestamp(time, UTC), **fields)
        )

    def say_of(self, kind: type[Event], time: float, track: Track, **fields: Any) -> None:
        self.tracks[track.id] = track
        self.say(kind, time, person=track.person, camera=track.camera, track=track.id, **fields)

    def take(self) -> "Changes":
        """Hands over all that has gathered, and starts afresh."""
        taken = Changes(**vars(self))
        vars(self).update(vars(Changes(self.last_seq, self.last_track, self.last_person)))
        return taken
