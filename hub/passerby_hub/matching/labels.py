"""An operator's answers, which the matcher never overrules."""

from collections.abc import Iterable

from passerby_hub.matching.records import Person, Track


class OperatorLabels:
    def __init__(self) -> None:
        self._same: dict[int, dict[int, bool]] = {}  # by track, then by the other track

    def put(self, track: int, other: int, same: bool) -> None:
        self._same.setdefault(track, {})[other] = same
        self._same.setdefault(other, {})[track] = same

    def remove(self, track: int, other: int) -> None:
        for one, another in (track, other), (other, track):
            self._same.get(one, {}).pop(another, None)
            if not self._same.get(one, True):
                del self._same[one]

    def drop(self, track: int) -> None:
        for other in list(self._same.get(track, ())):
            self.remove(track, other)

    def of(self, track: Track) -> dict[int, bool]:
        return self._same.get(track.id, {})

    def binds(self, track: Track) -> bool:
        return any(self.of(track).values())

    def denied(self, track: Track) -> list[int]:
        """The tracks that were said to be another person's."""
        return [id for id, same in self.of(track).items() if not same]

    def tied(self, tracks: Iterable[Track], among: Iterable[Track]) -> set[Track]:
        """The tracks, and those of `among` that a chain of answers makes one with any of them."""
        found, rest = list(tracks), {track.id: track for track in among}
        for track in found:
            found += [rest.pop(id) for id, same in self.of(track).items() if same and id in rest]
        return set(found)

    def part(self, one: Person, other: Person) -> bool:
        """Whether a track of one was said not to be a track of the other."""
        if not self._same:
            return False
        denied = {id for track in one.tracks for id in self.denied(track)}
        return any(track.id in denied for track in other.tracks)
