"""Carries out what an operator decides."""

from collections.abc import Collection

from passerby_hub.matching.records import Person, Track
from passerby_hub.matching.site import Site
from passerby_shared.events import Forgotten


def unite(site: Site, track: Track, other: Track, time: float) -> None:
    """They are one person. Whatever was linked to either and cannot be that person stays out."""
    if track.person == other.person:
        return
    persons = site.gallery.persons
    for mine, theirs in ((track, other), (other, track)):
        person, opposite = persons[mine.person], persons[theirs.person].tracks
        if mine is track:
            opposite = [theirs]
        misfits = [t for t in person.tracks if t is not mine and _clashes(site, t, opposite)]
        set_apart(site, person, misfits, time)
    earlier, later = persons[track.person], persons[other.person]
    if later.precedes(earlier):
        earlier, later = later, earlier
    later.first.probability = 1.0
    site.roster.merge(later, earlier)
    site.roster.correct(later.tracks, later.id, time)


def divide(site: Site, track: Track, other: Track, time: float) -> None:
    """They are two people. Each other track of their person goes with the one that it resembles."""
    if track.person != other.person:
        return
    person = site.gallery.persons[track.person]
    kept, leaving = sorted((track, other), key=person.tracks.index)
    ends = site.model.unit(kept.vector), site.model.unit(leaving.vector)

    def leaves(t: Track) -> bool:
        if t in (kept, leaving):
            return t is leaving
        said = site.labels.of(t)
        if kept.id in said or leaving.id in said:
            return said.get(leaving.id, not said.get(kept.id))
        nearer = float(site.model.unit(t.vector) @ (ends[1] - ends[0])) > 0
        return t.started > leaving.started and nearer

    set_apart(site, person, [t for t in person.tracks if leaves(t)], time)


def set_apart(site: Site, person: Person, tracks: list[Track], time: float) -> None:
    """Moves some tracks to a new person, unless they are none or all of them."""
    if 0 < len(tracks) < len(person.tracks):
        site.roster.split(person, tracks).first.probability = None
        site.roster.correct(tracks, person.id, time)


def forget(site: Site, persons: Collection[int], time: float) -> None:
    site.negatives.remove(list(persons))
    for id in persons:
        if person := site.gallery.persons.get(id):
            site.remove(person)
        site.changes.say(Forgotten, time, person=id)


def _clashes(site: Site, track: Track, others: list[Track]) -> bool:
    return any(track.is_beside(t) or site.labels.of(track).get(t.id) is False for t in others)
