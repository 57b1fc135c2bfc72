"""A track is one person's stay in one camera, put together from pieces of trails."""

from collections import deque
from math import hypot

import numpy as np

from passerby_edge.tracking.trails import Position, centre, stature

REMEMBERED_CROPS = 16
FAIR_QUALITY = 0.3
SPEED = 0.45  # body heights a second by which an unseen person typically strays


class Track:
    def __init__(self, number: int, first: Position) -> None:
        self.number = number
        self.first = self.last = first
        self.unsent = [first]
        self.sightings = 0
        self.best_sent = 0.0  # quality
        self.sent_at = first.time
        self.embeddings: deque[np.ndarray] = deque(maxlen=REMEMBERED_CROPS)
        self.weight = 0.0  # the sum of its crops' qualities

    def extend(self, positions: list[Position]) -> None:
        for position in positions:
            if position.time > self.last.time:
                self.last = position
                self.unsent.append(position)

    def remember(self, embedding: np.ndarray, quality: float) -> None:
        """A poor crop may hold two people, so it is kept only for want of better."""
        if quality >= min(FAIR_QUALITY, self.weight / 2):
            self.embeddings.append(embedding)
        self.weight += quality

    @staticmethod
    def reach(last: Position, position: Position) -> float:
        """The log odds, 0 at best, of turning up there after the last position."""
        (x, y), (to_x, to_y) = centre(last.box), centre(position.box)
        sizes = stature(last.box), stature(position.box)
        elapsed = abs(position.time - last.time)
        distance = hypot(to_x - x, to_y - y) / max(sizes)
        growth = np.log(sizes[0] / sizes[1]) / (0.25 + 0.15 * elapsed)
        return -0.5 * ((distance / (0.2 + SPEED * elapsed)) ** 2 + growth**2) - 0.3 * elapsed
