"""Chooses which crops are worth the embedder's time."""

from dataclasses import dataclass

import numpy as np

from passerby_edge.looking.view import View
from passerby_edge.tracking.tracks import Track
from passerby_edge.tracking.trails import Position, Trail

CLEAR = 0.45  # the quality of a crop that can settle who someone is
DOUBTFUL = 0.25  # summed doubt that calls for a check
CALM = 0.1  # doubt at one look below which a crossing is over
FIRST_PATIENCE = 0.7  # seconds to wait for a newcomer's clear view
DOUBT_PATIENCE = 2.0  # and for that of someone in doubt
FIRST_PAUSE, LONGEST_PAUSE = 0.35, 5.5  # seconds between routine crops; it grows with each
PAUSE_GROWTH = 1.6  # for each clear crop


@dataclass(frozen=True)
class Crop:
    trail: Trail
    position: Position
    quality: float
    image: np.ndarray


@dataclass(frozen=True)
class _Offer:
    view: View
    position: Position
    quality: float


class Picker:
    def __init__(self) -> None:
        self._offers: dict[Trail, _Offer] = {}  # the best view since the last crop
        self._picked: dict[Trail, float] = {}
        self._doubt: dict[Trail, tuple[float, float]] = {}  # (how much, since when)

    def pick(self, view: View, trail: Trail, track: Track | None) -> Crop | None:
        """Call at every look. `track` is the one that the trail is thought to carry."""
        doubt, since = self._doubt.get(trail, (0.0, view.time))
        if trail.quality:
            offer = self._offers.get(trail)
            slipped = trail.last.doubt >= CALM and track
            if not offer or trail.quality >= offer.quality or slipped:
                self._offers[trail] = _Offer(view, trail.last, trail.quality)
            since = since if doubt >= DOUBTFUL else view.time
            doubt += trail.last.doubt
            self._doubt[trail] = doubt, since
        if trail not in self._offers or not (track or (trail.confirmed and trail.alive)):
            return None
        clear = trail.quality >= CLEAR and trail.last.doubt < CALM
        if trail not in self._picked:
            self._picked[trail] = trail.pending[0].time
        waited = view.time - self._picked[trail]
        if track is None:
            due = clear or waited >= FIRST_PATIENCE
        elif doubt >= DOUBTFUL:
            due = clear or view.time - since >= DOUBT_PATIENCE
        else:
            due = waited >= min(FIRST_PAUSE * PAUSE_GROWTH ** min(track.weight, 20), LONGEST_PAUSE)
        if not due:
            return None
        self._picked[trail] = view.time
        return self._take(trail)

    def last(self, trail: Trail, track: Track | None) -> Crop | None:
        """Call when a trail has ended."""
        self._picked.pop(trail, None)
        doubt, _ = self._doubt.get(trail, (0.0, 0.0))
        wanted = track is None or doubt >= DOUBTFUL or track.weight < 2
        if trail in self._offers and (track or (trail.confirmed and trail.alive)) and wanted:
            return self._take(trail)
        self._offers.pop(trail, None)
        self._doubt.pop(trail, None)
        return None

    def _take(self, trail: Trail) -> Crop:
        offer = self._offers.pop(trail)
        self._doubt.pop(trail, None)
        return Crop(trail, offer.position, offer.quality, offer.view.crop(offer.position.box))
