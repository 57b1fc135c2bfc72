"""The rolling database of appearances that are not the probe."""

import numpy as np

from passerby_hub.reid.model import Model
from passerby_hub.reid.olmans import Negatives


class RollingNegatives:
    """The model's negatives stay. The site's own follow them, and the oldest gives way."""

    def __init__(self, model: Model, capacity: int) -> None:
        self._first, self._capacity = len(model.negatives), capacity
        self._returning_cosine = model.matching.returning_cosine
        self._places: dict[int, tuple[int, float]] = {}  # person -> row, time; oldest first
        self._free: list[int] = []
        self.table = Negatives(model.negatives)

    def __len__(self) -> int:
        return len(self._places)

    def add(self, person: int, time: float, template: np.ndarray) -> list[int]:
        """Returns the persons whose negatives it replaced. A regular thus holds one place."""
        cosines = self.table.rows[self._first :] @ template
        replaced = []
        if cosines.max(initial=0) > self._returning_cosine:
            nearest = self._first + cosines.argmax()
            replaced = [old for old, (row, _) in self._places.items() if row == nearest]
        elif len(self._places) == self._capacity:
            replaced = [next(iter(self._places))]
        self._free += [self._places.pop(old)[0] for old in replaced]
        if not self._free:
            self._grow()
        row = self._free.pop()
        self._places[person] = row, time
        self.table.replace(np.array([row]), template[None])
        return replaced

    def remove(self, persons: list[int]) -> None:
        rows = [self._places.pop(person)[0] for person in persons if person in self._places]
        if rows:
            self.table.replace(np.array(rows), np.zeros_like(self.table.rows[rows]))
            self._free += rows

    def older_than(self, time: float) -> list[int]:
        return [person for person, (_, seen) in self._places.items() if seen < time]

    def _grow(self) -> None:
        size = len(self.table)
        room = min(max(size - self._first, 32), self._first + self._capacity - size)
        self.table = Negatives(np.pad(self.table.rows, ((0, room), (0, 0))))
        self._free = list(range(size + room - 1, size - 1, -1))
