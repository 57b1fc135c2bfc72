"""Who is due for a look, by message time."""

import heapq

SPARE_LOOKS = 60.0  # a second. More helps only a hub with time to spare
MOST_LOOKS = 256  # in one scan of the gallery
STALE_SECONDS = 60.0  # a spare look that has waited this long for its turn is dropped


class Scheduler:
    """Every track is looked at when it starts and when it ends. Other looks wait their turn.

    Each look has a round: 0 for new crops, and more for each second thought since.
    """

    def __init__(self) -> None:
        self._clock, self._allowance = 0.0, SPARE_LOOKS
        self._urgent: dict[int, None] = {}
        self._due: dict[int, tuple[float, int]] = {}  # person -> when, round
        self._heap: list[tuple[float, int]] = []

    def __bool__(self) -> bool:
        return bool(self._urgent or self._due)

    def advance(self, time: float, behind: bool = False) -> None:
        """Time spent `behind` earns no spare looks."""
        earned = 0 if behind else SPARE_LOOKS * abs(time - self._clock)
        self._clock, self._allowance = time, min(self._allowance + earned, SPARE_LOOKS)

    def now(self, person: int) -> None:
        self._urgent[person] = None

    def soon(self, person: int, delay: float = 0.0, round: int = 0) -> None:
        when, known_round = self._due.get(person, (float("inf"), round))
        if self._clock + delay < when:
            when = self._clock + delay
            heapq.heappush(self._heap, (when, person))
        self._due[person] = when, min(round, known_round)

    def spare(self, looks: float = 1) -> bool:
        """Takes looks from the allowance, if it holds any."""
        if self._allowance <= 0:
            return False
        self._allowance -= looks
        return True

    def take(self) -> dict[int, int]:
        """The persons due now, each with the round."""
        taken = dict.fromkeys(list(self._urgent)[:MOST_LOOKS], 0)
        for person in taken:
            del self._urgent[person]
            self._due.pop(person, None)
        while self._heap and self._heap[0][0] <= self._clock:
            when, person = self._heap[0]
            if person in self._due and self._due[person][0] == when:
                if self.spare():
                    taken[person] = self._due[person][1]
                elif when > self._clock - STALE_SECONDS:
                    break
                del self._due[person]
            heapq.heappop(self._heap)
        return taken
