"""Chooses which crops are worth the embedder's time."""

from dataclasses import dataclass

import numpy as np

from passerby_edge.detection.view import View
from passerby_edge.tracking.tracklets import Position, Tracklet
from passerby_edge.tracking.tracks import StitchedTrack

CLEAR = 0.45  # the quality of a crop that can settle who someone is
DOUBTFUL = 0.25  # summed doubt that calls for a check
CALM = 0.1  # doubt at one look below which a crossing is over
FIRST_PATIENCE = 0.7  # seconds to wait for a newcomer's clear view
DOUBT_PATIENCE = 2.0  # and for that of someone in doubt
FIRST_PAUSE, LONGEST_PAUSE = 0.35, 5.5  # seconds between routine crops; it grows with each
PAUSE_GROWTH = 1.6  # for each clear crop


@dataclass(frozen=True)
class Crop:
    tracklet: Tracklet
    position: Position
    quality: float
    image: np.ndarray


@dataclass(frozen=True)
class _Offer:
    view: View
    position: Position
    quality: float


class CropSelector:
    def __init__(self) -> None:
        self._offers: dict[Tracklet, _Offer] = {}  # the best view since the last crop
        self._picked: dict[Tracklet, float] = {}
        self._doubt: dict[Tracklet, tuple[float, float]] = {}  # (how much, since when)

    def pick(self, view: View, tracklet: Tracklet, track: StitchedTrack | None) -> Crop | None:
        """Call at every look. `track` is the one that the tracklet is thought to carry."""
        doubt, since = self._doubt.get(tracklet, (0.0, view.time))
        if tracklet.quality:
            offer = self._offers.get(tracklet)
            slipped = tracklet.last.doubt >= CALM and track
            if not offer or tracklet.quality >= offer.quality or slipped:
                self._offers[tracklet] = _Offer(view, tracklet.last, tracklet.quality)
            since = since if doubt >= DOUBTFUL else view.time
            doubt += tracklet.last.doubt
            self._doubt[tracklet] = doubt, since
        if tracklet not in self._offers or not (track or (tracklet.confirmed and tracklet.alive)):
            return None
        clear = tracklet.quality >= CLEAR and tracklet.last.doubt < CALM
        if tracklet not in self._picked:
            self._picked[tracklet] = tracklet.pending[0].time
        waited = view.time - self._picked[tracklet]
        if track is None:
            due = clear or waited >= FIRST_PATIENCE
        elif doubt >= DOUBTFUL:
            due = clear or view.time - since >= DOUBT_PATIENCE
        else:
            due = waited >= min(FIRST_PAUSE * PAUSE_GROWTH ** min(track.weight, 20), LONGEST_PAUSE)
        if not due:
            return None
        self._picked[tracklet] = view.time
        return self._take(tracklet)

    def last(self, tracklet: Tracklet, track: StitchedTrack | None) -> Crop | None:
        """Call when a tracklet has ended."""
        self._picked.pop(tracklet, None)
        doubt, _ = self._doubt.get(tracklet, (0.0, 0.0))
        wanted = track is None or doubt >= DOUBTFUL or track.weight < 2
        if (
            tracklet in self._offers
            and (track or (tracklet.confirmed and tracklet.alive))
            and wanted
        ):
            return self._take(tracklet)
        self._offers.pop(tracklet, None)
        self._doubt.pop(tracklet, None)
        return None

    def _take(self, tracklet: Tracklet) -> Crop:
        offer = self._offers.pop(tracklet)
        self._doubt.pop(tracklet, None)
        return Crop(tracklet, offer.position, offer.quality, offer.view.crop(offer.position.box))
