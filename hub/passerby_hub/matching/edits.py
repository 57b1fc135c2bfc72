"""Operator edits: worked out on a draft, so that one can be refused or undone, then applied."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from passerby_hub.matching.labels import OperatorLabels
from passerby_hub.matching.records import Person, Track
from passerby_hub.matching.state import MatcherState
from passerby_shared.errors import PasserbyError


class Displacement(PasserbyError):
    """A join that the operator must confirm, because `tracks` cannot be part of one person."""

    def __init__(self, tracks: Iterable[int]) -> None:
        self.tracks = sorted(tracks)
        super().__init__(
            "these two people were seen side by side, or were said to differ (tracks "
            f"{', '.join(map(str, self.tracks))}): confirm the answer to join them all the same"
        )


class Contradiction(PasserbyError):
    """An answer that a chain of earlier answers rules out."""


@dataclass(frozen=True)
class Label:
    track: int
    other: int
    same: bool
    probability: float | None = None  # the matcher's own for the pair

    @property
    def pair(self) -> tuple[int, int]:
        return self.track, self.other


@dataclass(frozen=True)
class Link:
    """A track's person, and how it came to be theirs."""

    person: int
    probability: float | None = None
    via: int = 0
    by_operator: bool = False

    @classmethod
    def of(cls, track: Track) -> "Link":
        return cls(track.person, track.probability, track.via, track.by_operator)


@dataclass(frozen=True)
class Move:
    """A track that an answer changed, as it was before."""

    track: int
    link: Link
    novelty: float  # of its person
    anchor: int | None  # a track that stayed with that person; None if the person was merged away


class Draft:
    """Some persons' tracks, regrouped without touching the matcher until `apply`."""

    def __init__(
        self, state: MatcherState, persons: Collection[Person], labels: Iterable[Label] = ()
    ) -> None:
        tracks = (track for person in persons for track in person.tracks)
        self._state = state
        self._tracks = {track.id: track for track in sorted(tracks, key=_start)}
        self._links = {track: Link.of(track) for track in self._tracks.values()}
        self._novelty = {person.id: person.novelty for person in persons}
        self._last_person = state.changes.last_person
        self._labels = OperatorLabels()
        for label in labels:
            self._labels.put(label.track, label.other, label.same)

    def check(self, label: Label, displace: bool) -> None:
        """Raises if earlier answers rule this one out, or if it needs to be confirmed."""
        track, other = self._tracks[label.track], self._tracks[label.other]
        ours, theirs = (self._labels.tied([t], self._links) for t in (track, other))
        denied = {id for t in ours for id in self._labels.denied(t)}
        if any(t.id in denied for t in theirs) if label.same else other in ours:
            raise Contradiction(
                f"earlier answers make these {'two people' if label.same else 'one person'}: "
                "undo the wrong one first"
            )
        if label.same and not displace and not self._together(track, other):
            conflicts = [t for group in self._conflicts(track, other) for t in group]
            conflicts += _side_by_side(ours, theirs)
            if conflicts:
                raise Displacement({t.id for t in conflicts})

    def answer(self, label: Label) -> list[Move]:
        """Joins or parts the pair. Returns the moves, which `undo` needs."""
        pair = self._tracks[label.track], self._tracks[label.other]
        self._labels.put(label.track, label.other, label.same)
        if self._together(*pair) == label.same:
            return []
        persons, novelty = set(map(self._person, pair)), dict(self._novelty)
        before = {track: link for track, link in self._links.items() if link.person in persons}
        if label.same:
            self._unite(*pair, label.probability)
        else:
            self._divide(*pair)
        self._cut_stale_links(before)
        anchors = {self._person(t): t.id for t in pair if self._person(t) == before[t].person}
        return [
            Move(track.id, link, novelty[link.person], anchors.get(link.person))
            for track, link in before.items()
            if link != self._links[track]
        ]

    def undo(self, label: Label, moves: Sequence[Move]) -> None:
        """Tracks that the matcher has since linked through a moved track go back with it."""
        self._labels.remove(label.track, label.other)
        before, moved = dict(self._links), {self._tracks[move.track] for move in moves}
        for move in moves:
            person = self._person(self._tracks[move.anchor]) if move.anchor else move.link.person
            self._links[self._tracks[move.track]] = replace(move.link, person=person)
            if not move.anchor:
                self._novelty[person] = move.novelty
        for track, link in before.items():
            via = self._tracks.get(link.via)
            if via and track not in moved and before[via].person == link.person:
                self._links[track] = replace(link, person=self._person(via))
        for track, link in before.items():  # such a track may have answers of its own
            for id, same in self._labels.of(track).items():
                other = self._tracks.get(id)
                if other and (before[other].person == link.person) == same:
                    self.answer(Label(track.id, id, same))

    def set_apart(self, tracks: Collection[Track]) -> None:
        """Some, but not all, of a person's tracks become a new person."""
        if not tracks:
            return
        first = min(tracks, key=_start)
        former = self._person(first)
        # A split that is undone and made again keeps its number.
        person = first.person
        if self._members(person):
            person = self._last_person = self._last_person + 1
        self._novelty.setdefault(person, 1.0)
        for track in tracks:
            self._links[track] = replace(self._links[track], person=person)
        self._links[first] = Link(person)
        self._links[self._members(former)[0]] = Link(former)

    def changed_persons(self) -> set[int]:
        """Those that `apply` takes a track from or gives one to. It needs them in the gallery."""
        return {id for t, link in self._changes().items() for id in (t.person, link.person)}

    def apply(self, time: float) -> None:
        """Publishes a correction for each track that ends up with another person."""
        state, changes = self._state, self._changes()
        groups = defaultdict[tuple[int, int], list[Track]](list)
        for track, link in changes.items():
            if link.person != track.person:
                groups[track.person, link.person].append(track)
        state.changes.last_person = self._last_person
        for (previous, person), tracks in groups.items():
            state.membership.move(tracks, person)
            state.gallery.persons[person].novelty = self._novelty[person]
            state.membership.correct(tracks, previous, time)
        for track, link in changes.items():
            track.probability, track.via = link.probability, link.via
            track.by_operator = link.by_operator
            state.changes.tracks[track.id] = track

    def _unite(self, track: Track, other: Track, probability: float | None) -> None:
        for group in self._conflicts(track, other):
            self.set_apart(group)
        groups = (self._members(self._person(t)) for t in (track, other))
        earlier, later = sorted(groups, key=lambda tracks: _start(tracks[0]))
        person = self._person(earlier[0])
        for member in later:
            self._links[member] = replace(self._links[member], person=person)
        self._links[later[0]] = Link(person, probability, by_operator=True)

    def _conflicts(self, track: Track, other: Track) -> tuple[set[Track], set[Track]]:
        """The tracks that must leave each of the two persons before they can be joined. Only
        the matcher's links are cut, never an operator's."""
        ours, theirs = (self._members(self._person(t)) for t in (track, other))
        leaving = self._clashing(track, ours, self._labels.tied([other], theirs))
        return leaving, self._clashing(other, theirs, set(ours) - leaving)

    def _clashing(self, track: Track, members: list[Track], joining: set[Track]) -> set[Track]:
        """The members who cannot be one person with `joining`. `track` itself always stays."""
        staying = self._labels.tied([track], members)
        ids = {t.id for t in joining}
        denied = {t for t in members if not ids.isdisjoint(self._labels.denied(t))}
        clashing = (denied | _side_by_side(members, joining)) - joining - staying
        return self._labels.tied(clashing, members)

    def _divide(self, track: Track, other: Track) -> None:
        """Splits their person. Each later track goes with the one of the two that it resembles."""
        unit = self._state.model.unit
        kept, leaving = sorted((track, other), key=_start)
        towards = unit(leaving.vector) - unit(kept.vector)
        others = [t for t in self._members(self._person(kept)) if t not in (kept, leaving)]
        staying = self._labels.tied([kept], others)
        free = [t for t in others if t not in staying and t.started > leaving.started]
        resembling = [t for t in free if unit(t.vector) @ towards > 0]
        self.set_apart(self._labels.tied([leaving, *resembling], others))

    def _cut_stale_links(self, before: dict[Track, Link]) -> None:
        """Keeps `via` only between tracks that were one person and still are, for `undo`."""
        sides = {track.id: (link.person, self._person(track)) for track, link in before.items()}
        for track, link in before.items():
            if sides.get(link.via) != sides[track.id]:
                self._links[track] = replace(self._links[track], via=0)

    def _changes(self) -> dict[Track, Link]:
        return {track: link for track, link in self._links.items() if link != Link.of(track)}

    def _person(self, track: Track) -> int:
        return self._links[track].person

    def _members(self, person: int) -> list[Track]:
        return [track for track, link in self._links.items() if link.person == person]

    def _together(self, track: Track, other: Track) -> bool:
        return self._person(track) == self._person(other)


def _side_by_side(ours: Collection[Track], theirs: Collection[Track]) -> set[Track]:
    """The tracks of either side that one camera saw together with one of the other side's."""
    found, present = set[Track](), list[Track]()
    own = set(ours)
    for track in sorted([*ours, *theirs], key=_start):
        present = [t for t in present if t.in_view or t.last_seen >= track.started]
        for other in present:
            if (other in own) != (track in own) and track.is_beside(other):
                found |= {track, other}
        present.append(track)
    return found


def _start(track: Track) -> tuple[float, int]:
    return track.started, track.id
