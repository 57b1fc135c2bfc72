"""Who is due for a look, by message time."""

import heapq

FIRST_DELAY, LAST_DELAY = 1.0, 64.0  # seconds; a doubtful person is looked at ever less often


class Agenda:
    def __init__(self) -> None:
        self.clock = 0.0
        self._due: dict[int, tuple[float, float]] = {}  # person -> when, and the delay before it
        self._heap: list[tuple[float, int]] = []

    def soon(self, person: int, delay: float = 0.0) -> None:
        when = self.clock + delay
        if person not in self._due or when < self._due[person][0]:
            self._due[person] = when, delay
            heapq.heappush(self._heap, (when, person))

    def again(self, person: int, last_delay: float) -> None:
        if last_delay < LAST_DELAY:
            self.soon(person, max(2 * last_delay, FIRST_DELAY))

    def take(self, most: int) -> dict[int, float]:
        """The persons due now, each with the delay that they waited."""
        taken: dict[int, float] = {}
        while self._heap and self._heap[0][0] <= self.clock and len(taken) < most:
            when, person = heapq.heappop(self._heap)
            if person in self._due and self._due[person][0] == when:
                taken[person] = self._due.pop(person)[1]
        return taken
