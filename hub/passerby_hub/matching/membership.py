"""Which tracks make up which person. Every change here is told as an event."""

from collections.abc import Sequence

from passerby_hub.matching.changes import Changes
from passerby_hub.matching.gallery import Gallery
from passerby_hub.matching.records import Person, Track
from passerby_shared.protocol.events import Correction


class Membership:
    def __init__(self, gallery: Gallery, changes: Changes) -> None:
        self._gallery, self._changes = gallery, changes

    def found(self, tracks: list[Track]) -> Person:
        """A new person made of these tracks. The caller says so."""
        self._changes.last_person += 1
        person = Person(self._changes.last_person, [])
        self._join(person, tracks)
        return person

    def merge(self, later: Person, earlier: Person) -> None:
        """The earlier person takes all the other's tracks. The caller says so."""
        self._gallery.remove(later)
        self._changes.persons[later.id] = None
        self._join(earlier, later.tracks)

    def split(self, person: Person, tracks: Sequence[Track]) -> Person:
        """Some of a person's tracks become a new person. The caller says so."""
        self.take_from(person, tracks)
        return self.found(list(tracks))

    def take_from(self, person: Person, tracks: Sequence[Track]) -> None:
        """At least one of the person's tracks must stay."""
        person.tracks = [track for track in person.tracks if track not in tracks]
        self._gallery.put(person, tracks)
        if not person.rows:
            self._gallery.put(person, person.tracks)
        self._changes.persons[person.id] = person

    def correct(self, tracks: Sequence[Track], previous: int, time: float) -> None:
        for track in tracks:
            self._changes.say_of(Correction, time, track, previous_person=previous)

    def _join(self, person: Person, tracks: list[Track]) -> None:
        for track in tracks:
            track.person = person.id
        person.tracks = sorted(person.tracks + tracks, key=lambda track: (track.started, track.id))
        self._gallery.put(person, tracks)
        self._changes.persons[person.id] = person
