"""When no more footage will come, goes over every person again with all that was learned."""

import numpy as np

from passerby_hub.matching.linker import Linker
from passerby_hub.matching.records import RECENT_TRACKS, Person, Track
from passerby_hub.matching.state import MatcherState

POWER_STEPS = 6


def second_pass(state: MatcherState, linker: Linker, stored: int) -> None:
    """Reviews each link, asks whether each person is two, and queries everyone afresh. Each answer
    replaces what that track had taught, so the passes are also steps of EM.

    It leaves alone those whose tracks all have ids up to `stored`: they had their pass.
    """
    if not state.parameters.passes:
        return
    persons = state.gallery.persons

    def in_order() -> list[Person]:
        fresh = (p for p in persons.values() if any(track.id > stored for track in p.tracks))
        return sorted(fresh, key=lambda person: (person.first.started, person.id))

    for person in in_order():
        linked = [t for t in person.tracks if t.probability is not None and t.id > stored]
        if len(person.tracks) > 2 and (group := _second_group(state, person)):
            # Their timing fits routes that they taught themselves, so it cannot vouch for them.
            linker.review(group, least_ratio=0)
        for track in linked:
            if scores := linker.review(_visit(persons[track.person], track)):
                state.learn(track, scores.arrival)
    for _ in range(state.parameters.passes):
        for person in in_order():
            state.scheduler.now(person)
        linker.run_out()


def _visit(person: Person, track: Track) -> list[Track]:
    """The track, and the later pieces of the same stay: they would hold each other in place."""
    pieces = {track.id: track}
    for other in person.tracks_around(track.started, RECENT_TRACKS):
        if other.via in pieces and other.camera == track.camera and other.arrival.entered < 0.5:
            pieces[other.id] = other
    return list(pieces.values())


def _second_group(state: MatcherState, person: Person) -> list[Track]:
    """Parts the tracks along the first principal component of their appearance. Returns the side
    that does not hold the first."""
    tracks, noise = person.tracks, state.model.matching.crop_noise
    vectors = state.model.unit([track.vector - state.gallery.bias(track) for track in tracks])
    weights = np.array([t.weight / (t.weight + noise) for t in tracks])
    vectors -= np.average(vectors, 0, weights)
    sides = vectors @ vectors[(weights * np.vecdot(vectors, vectors)).argmax()]
    for _ in range(POWER_STEPS):
        direction = (weights * sides) @ vectors
        sides = vectors @ (direction / (np.linalg.norm(direction) + 1e-9))
    return [track for track, side in zip(tracks, sides, strict=True) if side * sides[0] < 0]
