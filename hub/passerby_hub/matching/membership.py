"""Which tracks make up which person. Every change here is told as an event."""

from collections.abc import Callable, Sequence

from passerby_hub.matching.changes import Changes
from passerby_hub.matching.gallery import Gallery
from passerby_hub.matching.records import Person, Track
from passerby_shared.protocol.events import Correction


class Membership:
    def __init__(
        self, gallery: Gallery, changes: Changes, unlink: Callable[[list[Track], list[Track]], None]
    ) -> None:
        """`unlink` is told the two sides whenever a person is parted."""
        self._gallery, self._changes, self._unlearn = gallery, changes, unlink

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
        self._unlink(person, tracks)
        return self.found(list(tracks))

    def move(self, tracks: Sequence[Track], id: int) -> Person:
        """Tracks of any persons go to this one, who need not exist yet. The caller says so."""
        persons, moving = self._gallery.persons, [t for t in tracks if t.person != id]
        for old in sorted({track.person for track in moving}):
            own = [track for track in moving if track.person == old]
            if len(own) < len(persons[old].tracks):
                self._unlink(persons[old], own)
            else:
                self._gallery.remove(persons[old])
                self._changes.persons[old] = None
        person = persons.get(id) or Person(id, [])
        self._join(person, moving)
        return person

    def take_from(self, person: Person, tracks: Sequence[Track]) -> None:
        """At least one of the person's tracks must stay."""
        leaving = set(tracks)
        person.tracks = [track for track in person.tracks if track not in leaving]
        self._gallery.put(person, tracks)
        if not person.rows:
            self._gallery.put(person, person.tracks)
        self._changes.persons[person.id] = person

    def correct(self, tracks: Sequence[Track], previous: int, time: float | None = None) -> None:
        """`time` is an operator's. The matcher's corrections bear the time of capture."""
        for track in tracks:
            when = track.last_seen if time is None else time
            self._changes.say_of(Correction, when, track, previous_person=previous)

    def _unlink(self, person: Person, tracks: Sequence[Track]) -> None:
        self.take_from(person, tracks)
        self._unlearn(list(tracks), person.tracks)

    def _join(self, person: Person, tracks: list[Track]) -> None:
        for track in tracks:
            track.person = person.id
        person.tracks = sorted(person.tracks + tracks, key=lambda track: (track.started, track.id))
        self._gallery.put(person, tracks)
        self._changes.persons[person.id] = person
