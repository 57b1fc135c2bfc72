"""A track is one person's stay in one camera, put together from pieces of trails."""

from collections import deque
from math import hypot

import numpy as np

from passerby_edge.tracking.trails import Position, centre, stature

REMEMBERED_CROPS = 8
SPEED = 0.45  # body heights a second by which an unseen person typically strays


class Track:
    def __init__(self, number: int, first: Position) -> None:
        self.number = number
        self.first = self.last = first
        self.unsent = [first]
        self.crops = 0
        self.sightings = 0
        self.best_sent = 0.0  # quality
        self.sent_at = first.time
        self._embeddings: deque[np.ndarray] = deque(maxlen=REMEMBERED_CROPS)
        self._sum: np.ndarray | float = 0.0
        self.weight = 0.0

    def extend(self, positions: list[Position]) -> None:
        for position in positions:
            if position.time > self.last.time:
                self.last = position
                self.unsent.append(position)

    def remember(self, embedding: np.ndarray, quality: float) -> None:
        self._embeddings.append(embedding)
        self._sum = 0.9 * self._sum + quality * embedding
        self.weight += quality
        self.crops += 1

    def likeness(self, embedding: np.ndarray) -> float:
        """Cosine similarity, half to the usual look and half to the nearest recent one."""
        usual = np.dot(self._sum, embedding) / np.linalg.norm(self._sum)
        return float(usual + (np.array(self._embeddings) @ embedding).max()) / 2

    @staticmethod
    def reach(last: Position, position: Position) -> float:
        """The log odds, 0 at best, of turning up there after the last position."""
        (x, y), (to_x, to_y) = centre(last.box), centre(position.box)
        sizes = stature(last.box), stature(position.box)
        elapsed = abs(position.time - last.time)
        distance = hypot(to_x - x, to_y - y) / max(sizes)
        growth = np.log(sizes[0] / sizes[1]) / (0.25 + 0.15 * elapsed)
        return -0.5 * ((distance / (0.2 + SPEED * elapsed)) ** 2 + growth**2) - 0.3 * elapsed
