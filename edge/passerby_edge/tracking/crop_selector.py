"""Chooses which crops are worth the embedder's time."""

from dataclasses import dataclass

import numpy as np

from passerby_edge.detection.view import View
from passerby_edge.parameters import Parameters
from passerby_edge.tracking.tracklets import Position, Tracklet


@dataclass(frozen=True)
class Crop:
    tracklet: Tracklet
    position: Position
    quality: float
    view: View
    image: np.ndarray


@dataclass(frozen=True)
class Status:
    """What the stitcher knows of a tracklet."""

    weight: float | None = None  # the summed quality of its track's crops; None without a track
    ready_since: float | None = None  # if it may start a track: its first unchecked time
    undecided: bool = False  # its last crops did not settle who it is

    @property
    def eligible(self) -> bool:
        return self.weight is not None or self.ready_since is not None


@dataclass
class _Candidate:
    """A tracklet's best sample since its last crop."""

    view: View
    position: Position
    quality: float
    switch: float  # summed since the last crop
    suspect_since: float  # when that sum came to call for a check


class CropSelector:
    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._candidates: dict[Tracklet, _Candidate] = {}
        self._picked: dict[Tracklet, float] = {}  # when

    def pick(self, view: View, tracklet: Tracklet, status: Status) -> Crop | None:
        """Call for each tracklet after every sample."""
        p, detected = self._parameters, tracklet.detected == view.time
        if detected:
            self._consider(view, tracklet, tracked=status.weight is not None)
        candidate = self._candidates.get(tracklet)
        if not candidate or not status.eligible:
            return None
        since = view.time if status.ready_since is None else status.ready_since
        waited = view.time - self._picked.setdefault(tracklet, since)
        clear = (
            detected
            and tracklet.observation.quality >= p.clear_quality
            and tracklet.last.switch < p.calm_switch
        )
        if status.undecided:
            due = waited >= p.undecided_pause / (2 if clear else 1)
        elif status.weight is None:
            due = clear or waited >= p.first_patience or tracklet.given_id is not None
        elif candidate.switch >= p.check_switch:
            due = clear or view.time - candidate.suspect_since >= p.check_patience
        else:
            pause = p.first_pause * p.pause_growth ** min(status.weight, 20)
            due = waited >= min(pause, p.longest_pause)
        if not due:
            return None
        self._picked[tracklet] = view.time
        return _cut_out(tracklet, self._candidates.pop(tracklet))

    def pick_last(self, tracklet: Tracklet, status: Status) -> Crop | None:
        """Call when a tracklet has ended."""
        p, candidate = self._parameters, self._candidates.pop(tracklet, None)
        self._picked.pop(tracklet, None)
        if not candidate or not status.eligible:
            return None
        wanted = (status.weight or 0) < p.known_weight or candidate.switch >= p.check_switch
        return _cut_out(tracklet, candidate) if wanted or status.undecided else None

    def _consider(self, view: View, tracklet: Tracklet, tracked: bool) -> None:
        p, position, quality = self._parameters, tracklet.last, tracklet.observation.quality
        best = self._candidates.setdefault(tracklet, _Candidate(view, position, 0, 0, view.time))
        # A crop from before a possible switch cannot tell whether there was one.
        if quality >= best.quality or (tracked and position.switch >= p.calm_switch):
            best.view, best.position, best.quality = view, position, quality
        if best.switch < p.check_switch:
            best.suspect_since = view.time
        best.switch += position.switch


def _cut_out(tracklet: Tracklet, best: _Candidate) -> Crop:
    return Crop(tracklet, best.position, best.quality, best.view, best.view.crop(best.position.box))
