"""Carries out what an operator decides."""

from collections.abc import Collection

from passerby_hub.matching.records import Person, Track
from passerby_hub.matching.state import MatcherState
from passerby_shared.protocol.events import Forgotten


def unite(site: MatcherState, track: Track, other: Track, time: float) -> None:
    """They are one person. Whatever was linked to either and cannot be that person stays out."""
    if track.person == other.person:
        return
    persons = site.gallery.persons
    _shed_misfits(site, track, site.labels.tied([other], persons[other.person].tracks), time)
    _shed_misfits(site, other, persons[track.person].tracks, time)
    earlier, later = persons[track.person], persons[other.person]
    if later.precedes(earlier):
        earlier, later = later, earlier
    later.first.probability = 1.0
    site.membership.merge(later, earlier)
    site.membership.correct(later.tracks, later.id, time)


def divide(site: MatcherState, track: Track, other: Track, time: float) -> None:
    """They are two people. Each other track of their person goes with the one that it resembles."""
    if track.person != other.person:
        return
    person = site.gallery.persons[track.person]
    kept, leaving = sorted((track, other), key=person.tracks.index)
    towards = site.model.unit(leaving.vector) - site.model.unit(kept.vector)
    others = [t for t in person.tracks if t not in (kept, leaving)]
    staying = site.labels.tied([kept], others)
    free = [t for t in others if t not in staying and t.started > leaving.started]
    resembling = [t for t in free if site.model.unit(t.vector) @ towards > 0]
    going = site.labels.tied([leaving, *resembling], others)
    set_apart(site, person, [t for t in person.tracks if t in going], time)


def set_apart(site: MatcherState, person: Person, tracks: list[Track], time: float) -> None:
    """Moves some tracks to a new person, unless they are none or all of them."""
    if 0 < len(tracks) < len(person.tracks):
        site.membership.split(person, tracks).first.probability = None
        site.membership.correct(tracks, person.id, time)


def forget(site: MatcherState, persons: Collection[int], time: float) -> None:
    site.negatives.remove(list(persons))
    for id in persons:
        if person := site.gallery.persons.get(id):
            site.remove(person)
        site.changes.say(Forgotten, time, person=id)


def _shed_misfits(
    site: MatcherState, track: Track, joining: Collection[Track], time: float
) -> None:
    """Takes from the track's person whatever cannot be one with those who join it."""
    person, labels = site.gallery.persons[track.person], site.labels
    staying = labels.tied([track], person.tracks)
    clashing = [t for t in person.tracks if t not in staying and _clashes(site, t, joining)]
    going = labels.tied(clashing, person.tracks)
    set_apart(site, person, [t for t in person.tracks if t in going], time)


def _clashes(site: MatcherState, track: Track, others: Collection[Track]) -> bool:
    return any(track.is_beside(t) or site.labels.of(track).get(t.id) is False for t in others)
