"""The work that the matcher has yet to do: queries for persons, and reviews of links."""

import heapq
from math import inf

from passerby_hub.matching.changes import Changes
from passerby_hub.matching.records import Person, Track

MOST_QUERIES = 256  # in one scan of the gallery
MOST_SAVED = 30  # optional queries at once, which a new track's event may have to wait for
REVIEW_COST = 3  # in queries


class Scheduler:
    """A track is queried at once when it starts. Other work is optional: a live
    hub does `rate` queries' worth of it a second, and the rest waits its turn, in the store too.

    Each query has a round: 0 for new crops, and one more for each repeat since.
    """

    def __init__(self, rate: float, changes: Changes) -> None:
        self.due: dict[int, tuple[float, int]] = {}  # person -> when, round
        self.reviews: dict[Track, int] = {}  # with the person who challenges the link, or 0
        self._rate, self._changes = rate, changes
        self._clock, self._allowance = 0.0, min(rate, MOST_SAVED)
        self._urgent: dict[int, None] = {}
        self._heap: list[tuple[float, int]] = []

    def __bool__(self) -> bool:
        return bool(self._urgent or self.due or self.reviews)

    def advance(self, time: float, live: bool = False, behind: bool = False) -> None:
        """Only a `live` hub has a budget, and time spent `behind` adds nothing to it."""
        earned = 0 if behind else self._rate * abs(time - self._clock)
        self._clock = time
        self._allowance = min(self._allowance + earned, self._rate, MOST_SAVED) if live else inf

    def now(self, person: Person) -> None:
        self._urgent[person.id] = None

    def soon(self, person: Person, delay: float = 0.0, round: int = 0) -> None:
        self.at(person, self._clock + delay, round)

    def at(self, person: Person, time: float, round: int) -> None:
        known, known_round = self.due.get(person.id, (inf, round))
        if time < known:
            heapq.heappush(self._heap, (time, person.id))
        self.due[person.id] = min(time, known), min(round, known_round)
        self._changes.persons[person.id] = person

    def review(self, track: Track, challenger: int = 0) -> None:
        """Asks for a track's link, if it has one, to be put to the test again."""
        if track.probability is not None:
            self.reviews[track] = challenger or self.reviews.get(track, 0)
            self._changes.tracks[track.id] = track

    def take_reviews(self) -> list[tuple[Track, int]]:
        """The oldest, with their challengers. They leave half of the budget to queries."""
        taken, floor = [], self._allowance / 2 if self.due and self._allowance < inf else 0
        while self.reviews and self._allowance > floor:
            self._allowance -= REVIEW_COST
            track = next(iter(self.reviews))
            taken.append((track, self.reviews.pop(track)))
            self._changes.tracks[track.id] = track
        return taken

    def take_queries(self) -> dict[int, int]:
        """The persons due now, each with the round."""
        taken = dict.fromkeys(list(self._urgent)[:MOST_QUERIES], 0)
        for person in taken:
            del self._urgent[person]
            self.due.pop(person, None)
        while self._heap and self._heap[0][0] <= self._clock and len(taken) < MOST_QUERIES:
            when, person = self._heap[0]
            if person in self.due and self.due[person][0] == when:
                if self._allowance <= 0:
                    break
                self._allowance -= 1
                taken[person] = self.due.pop(person)[1]
            heapq.heappop(self._heap)
        return taken
