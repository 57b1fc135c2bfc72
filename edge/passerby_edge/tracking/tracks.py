"""A track is one person's stay in one camera, put together from pieces of tracklets."""

from dataclasses import replace
from math import hypot

import numpy as np

from passerby_edge.tracking.tracklets import Position, head, stature

REMEMBERED_CROPS = 16  # more knows a person from more sides, and lets a stranger fit one of them
FAIR_QUALITY = 0.3  # of a crop worth remembering
UNSEEN_SECONDS = 0.1  # people come and go between two looks
STEADYING = 0.5  # how far a box moves towards its neighbours'
SLACK = 0.2  # body heights by which a person may seem to jump
FADING = 0.3  # log odds against a return, for each second away
SPEED = 0.45  # body heights a second by which an unseen person typically strays


class StitchedTrack:
    def __init__(self, number: int, first: Position) -> None:
        self.number = number
        self.first = self.last = first
        self._path, self._reported = [first], 0
        self.sightings = 0
        self.best_sent = 0.0  # quality
        self.sent_at = first.time
        self.embeddings = np.empty((0, 0), np.float32)
        self.weight = 0.0  # the sum of its crops' qualities

    def extend(self, positions: list[Position]) -> None:
        for position in positions:
            if position.time > self.last.time:
                self.last = position
                self._path.append(position)

    def report(self, ended: bool) -> list[Position]:
        """The positions not reported yet, steadied by their neighbours; the newest must wait."""
        path, steady = self._path, []
        for i in range(self._reported, len(path) - (not ended)):
            steady.append(_steadied(path[max(i - 1, 0)], path[i], path[min(i + 1, len(path) - 1)]))
        if steady and not self._reported and self.started < steady[0].time:
            steady.insert(0, replace(steady[0], time=self.started))
        if steady and ended:
            steady.append(replace(steady[-1], time=self.last_seen))
        if steady:
            self._path, self._reported = path[-2:], 1
        return steady

    @property
    def started(self) -> float:
        return max(self.first.time - UNSEEN_SECONDS, 0)

    @property
    def last_seen(self) -> float:
        return self.last.time + UNSEEN_SECONDS

    def remember(self, embedding: np.ndarray, quality: float) -> None:
        """A poor crop may hold two people, so it is kept only for want of better."""
        if quality >= min(FAIR_QUALITY, self.weight / 2):
            self.embeddings = np.array([*self.embeddings[1 - REMEMBERED_CROPS :], embedding])
        self.weight += quality

    @staticmethod
    def reach(last: Position, position: Position) -> float:
        """The log odds, 0 at best, of turning up there after the last position."""
        (x, y), (to_x, to_y) = head(last.box), head(position.box)
        sizes = stature(last.box), stature(position.box)
        elapsed = abs(position.time - last.time)
        distance = hypot(to_x - x, to_y - y) / max(sizes)
        growth = np.log(sizes[0] / sizes[1]) / (0.25 + 0.15 * elapsed)
        return -0.5 * ((distance / (SLACK + SPEED * elapsed)) ** 2 + growth**2) - FADING * elapsed


def _steadied(before: Position, position: Position, after: Position) -> Position:
    if not before.time < position.time < after.time < before.time + 1.2:
        return position
    share = (position.time - before.time) / (after.time - before.time)
    left, top, right, bottom = (
        own + STEADYING * (a + share * (b - a) - own)
        for a, own, b in zip(before.box, position.box, after.box, strict=True)
    )
    return replace(position, box=(left, top, right, bottom))
