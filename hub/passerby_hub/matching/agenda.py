"""Who is due for a look, by message time."""

import heapq

FIRST_DELAY, LAST_DELAY = 1.0, 64.0  # seconds; a doubtful person is looked at ever less often
SPARE_LOOKS = 60.0  # a second, for second thoughts. More helps only a hub with time to spare
MOST_LOOKS = 256  # in one scan of the gallery


class Agenda:
    """Every track is looked at when it starts and when it ends. Other looks wait their turn."""

    def __init__(self) -> None:
        self._clock, self._allowance = 0.0, SPARE_LOOKS
        self._urgent: dict[int, float] = {}
        self._due: dict[int, tuple[float, float]] = {}  # person -> when, and the delay before it
        self._heap: list[tuple[float, int]] = []

    def advance(self, time: float) -> None:
        self._allowance = min(self._allowance + SPARE_LOOKS * abs(time - self._clock), SPARE_LOOKS)
        self._clock = time

    def now(self, person: int) -> None:
        self._urgent[person] = 0.0

    def soon(self, person: int, delay: float = 0.0) -> None:
        when = self._clock + delay
        if person not in self._due or when < self._due[person][0]:
            self._due[person] = when, delay
            heapq.heappush(self._heap, (when, person))

    def again(self, person: int, last_delay: float) -> None:
        if last_delay < LAST_DELAY:
            self.soon(person, max(2 * last_delay, FIRST_DELAY))

    def spare(self, looks: float = 1) -> bool:
        """Takes looks from the allowance, if it holds any."""
        if self._allowance <= 0:
            return False
        self._allowance -= looks
        return True

    def take(self) -> dict[int, float]:
        """The persons due now, each with the delay that they waited."""
        taken = {person: self._urgent.pop(person) for person in list(self._urgent)[:MOST_LOOKS]}
        for person in taken:
            self._due.pop(person, None)
        while self._heap and self._heap[0][0] <= self._clock:
            when, person = self._heap[0]
            if self._due.get(person, (None,))[0] == when:
                if when < self._clock - LAST_DELAY and self._allowance <= 0:
                    del self._due[person]  # the queue must not grow for ever
                elif self.spare():
                    taken[person] = self._due.pop(person)[1]
                else:
                    break
            heapq.heappop(self._heap)
        return taken
