"""The things that the matcher remembers."""

from bisect import bisect
from dataclasses import dataclass, field
from math import inf
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from passerby_shared.protocol.messages import WHOLE_PICTURE, Box

# Two tracks in one camera are two people once they share this much time. Less can be the frayed
# ends of a cut.
FRAYED_SECONDS, FRAYED_SHARE, MOST_FRAYED_SECONDS = 0.25, 0.15, 1.2
DOUBLED_SECONDS = 2.0  # or this much, if the later starts where the earlier ends: two boxes on one
RECENT_TRACKS = 40  # of one person: no question about them reads further back
START = attrgetter("started")  # the order of tracks


class Transit(NamedTuple):
    origin: str
    destination: str
    step: int  # of the transit time: see topology.py
    share: float  # the probability that the arrival came this way


class Arrival(NamedTuple):
    """How a track came to start, by its last scoring. The site's statistics are sums of these, so
    a new opinion replaces the old one's part in them."""

    novelty: float = 1.0  # the probability of being nobody seen before
    entered: float = 0.0  # that of having come into view, rather than out of hiding
    transits: tuple[Transit, ...] = ()
    cohort: tuple[float, int] = (0.0, 0)  # the sum of strangers' likelihood ratios, and how many


@dataclass(eq=False, slots=True)
class Track:
    id: int
    camera: str
    spool: str
    number: int
    person: int
    started: float
    last_seen: float
    ended: bool
    origin: Box
    box: Box
    probability: float | None  # of the link that gave it its person
    sightings: int
    weight: float  # the sum of its crops' qualities
    grey: bool
    vector: np.ndarray  # its crops' mean projection, weighted by quality; zeros if none is left
    checked_weight: float = 0.0  # its weight when its person was last put to the test
    via: int = 0  # the track that it was linked through
    by_operator: bool = False  # an operator gave it its person, so no review may change that
    in_view: bool = False
    arrival: Arrival = field(default_factory=Arrival)
    box_time: float = 0.0
    first_velocity: complex = 0j  # of the head, x + iy, in heights of the picture a second
    velocity: complex = 0j

    def is_beside(self, other: "Track") -> bool:
        if self.camera != other.camera:
            return False
        if self.in_view and other.in_view:
            return True
        shared = min(self.last_seen, other.last_seen) - max(self.started, other.started)
        shorter = min(self.last_seen - self.started, other.last_seen - other.started)
        if shared <= min(FRAYED_SECONDS + FRAYED_SHARE * shorter, MOST_FRAYED_SECONDS):
            return False
        earlier, later = sorted((self, other), key=START)
        doubled = shared < min(DOUBLED_SECONDS, shorter / 2)
        return not (doubled and _on_one_spot(earlier.box, later.origin))


def _on_one_spot(one: Box, other: Box) -> bool:
    """Whether their heads are within a body's width, and a fifth of its height."""
    across = abs(one[0] + one[2] - other[0] - other[2]) / 2
    width, height = min(one[2] - one[0], other[2] - other[0]), one[3] - one[1]
    return one != WHOLE_PICTURE and across < width and abs(one[1] - other[1]) < height / 5


@dataclass(eq=False, slots=True)
class Person:
    """One that is not in the gallery has no `rows`: it is a hypothesis, scored all the same."""

    id: int
    tracks: list[Track]  # in order of start
    novelty: float = 1.0  # the probability of being no earlier person
    challenges: int = 0  # reviews of others' links that it has asked for
    rows: dict[tuple[str, bool], int] = field(default_factory=dict)  # by (camera, grey)
    guesses: dict[int, float] = field(default_factory=dict)  # earlier person -> probability
    claims: dict[int, float] = field(default_factory=dict)  # later person -> odds of being this one

    @property
    def first(self) -> Track:
        return self.tracks[0]

    @property
    def last_seen(self) -> float:
        return self.latest_track().last_seen

    def latest_track(self, started_by: float = inf) -> Track:
        """The one seen last. The first always counts."""
        if len(self.tracks) == 1:
            return self.tracks[0]
        end = max(bisect(self.tracks, started_by, key=START), 1)
        return max(self.tracks[max(end - RECENT_TRACKS, 0) : end], key=attrgetter("last_seen"))

    def tracks_around(self, time: float, count: int) -> list[Track]:
        """So many that started by then, and so many after."""
        if len(self.tracks) <= count:
            return self.tracks
        at = bisect(self.tracks, time, key=START)
        return self.tracks[max(at - count, 0) : at + count]

    def precedes(self, other: "Person") -> bool:
        ours, theirs = self.tracks[0], other.tracks[0]
        return (ours.started, ours.id) < (theirs.started, theirs.id)


@dataclass(frozen=True, slots=True)
class Candidate:
    """An earlier person whom a probe may be."""

    person: Person
    previous: Track  # the one that the probe would have come from
    probability: float
    appearance: float  # these three are log odds
    timing: float
    prior: float
