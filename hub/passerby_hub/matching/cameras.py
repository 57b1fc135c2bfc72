"""What the matcher knows of one camera's traffic: how often strangers come, and where people do."""

from bisect import bisect, bisect_left, insort
from dataclasses import dataclass, field

import numpy as np

from passerby_hub.matching.parameters import MatcherParameters
from passerby_hub.matching.records import START, Track
from passerby_shared.protocol.messages import Box

# Entry zones are cells of a grid over the picture. A box that touches the picture's border falls
# into an outer ring of cells, which count as half as large.
COLUMNS, ROWS, BORDER = 8, 6, 0.015
RING = np.pad(np.zeros((ROWS, COLUMNS), bool), 1, constant_values=True)
RING_CELLS = int(RING.sum())
AREAS = np.where(RING, 0.5, 1) / (ROWS * COLUMNS)
OPENING_SECONDS = 1.0  # whoever is seen this soon after the footage begins did not arrive then


@dataclass(eq=False)
class CameraState:
    since: float  # when it began to look where it looks now
    entries: np.ndarray = field(default_factory=lambda: np.zeros(RING.shape))  # by cell
    tracks: list[Track] = field(default_factory=list)  # those in the gallery, by start
    open: dict[tuple[str, int], Track] = field(default_factory=dict)  # by (spool, number)
    # When and where the hub ended tracks for a silent worker, which may yet go on with them.
    cut_short: dict[tuple[str, int], tuple[float, Box]] = field(default_factory=dict)

    def add(self, track: Track) -> None:
        if track.last_seen >= self.since or not track.ended:
            insort(self.tracks, track, key=START)

    def drop(self, track: Track) -> None:
        if (at := self.place_of(track)) is not None:
            del self.tracks[at]

    def place_of(self, track: Track) -> int | None:
        """In `tracks`. None for one from before the camera was turned."""
        low, high = (find(self.tracks, track.started, key=START) for find in (bisect_left, bisect))
        return next((at for at in range(low, high) if self.tracks[at] is track), None)

    def around(self, time: float, before: int, after: int = 0) -> list[Track]:
        """So many tracks that started before that time, and so many from then on."""
        at = bisect_left(self.tracks, time, key=START)
        return self.tracks[max(at - before, 0) : at + after]

    def newcomer_rate(
        self, track: Track, site_since: float, parameters: MatcherParameters
    ) -> float:
        """People new to the site who arrive here per second, by the arrivals around that track."""
        count, time, prior = parameters.rate_arrivals, track.started, parameters.share_prior
        opened = site_since + OPENING_SECONDS
        others = [
            t for t in self.around(time, count, count) if t.started > opened and t is not track
        ]
        # Shares that were inferred with this very rate could talk each other down to nothing, so
        # those who were linked to nobody set a floor, as far as their crops allowed a link.
        unlinked = sum(min(t.weight, 1) for t in others if t.probability is None)
        new = max(sum(t.arrival.novelty for t in others), parameters.least_new * unlinked)
        share = (new + prior / 2) / (len(others) + prior)
        # A camera's traffic may begin long after the site's, so two arrivals are enough to tell.
        start = min(others[0].started if len(others) > 1 else site_since, time)
        end = max(others[-1].started, time) if others else time
        return share * (len(others) + 1) / (end - start + parameters.rate_seconds)

    def enter(self, box: Box, weight: float) -> None:
        """A negative weight takes an entry back."""
        cell = _cell(box)
        self.entries[cell] = max(self.entries[cell] + weight, 0)

    def entry_density(self, box: Box, besides: float, parameters: MatcherParameters) -> float:
        """Of people coming into view there, per area of the picture. People leave where they come,
        so it serves for exits too. `besides` is what the track itself added."""
        row, column = cell = _cell(box)
        around = slice(max(row - 1, 0), row + 2), slice(max(column - 1, 0), column + 2)
        share = parameters.border_share
        guess = share / RING_CELLS if RING[cell] else (1 - share) / (ROWS * COLUMNS)
        count = (self.entries[cell] - besides) / 2 + (self.entries[around].sum() - besides) / 18
        total = self.entries.sum() - besides
        prior = parameters.entry_prior
        return float((max(count, 0) + prior * guess) / (max(total, 0) + prior) / AREAS[cell])


def _cell(box: Box) -> tuple[int, int]:
    left, top, right, bottom = box
    return _place(top, bottom, ROWS), _place(left, right, COLUMNS)


def _place(low: float, high: float, cells: int) -> int:
    if (low < BORDER) != (high > 1 - BORDER):
        return 0 if low < BORDER else cells + 1
    return 1 + min(int((low + high) / 2 * cells), cells - 1)
