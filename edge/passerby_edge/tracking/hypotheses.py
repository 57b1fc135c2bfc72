"""Weighs whom a tracklet's crops show: its own track's person, another's, or a newcomer."""

from dataclasses import dataclass, field
from itertools import chain
from math import exp, inf, log

import numpy as np

from passerby_edge.parameters import Parameters
from passerby_edge.tracking.crop_selector import Crop
from passerby_edge.tracking.gaps import PathEnd, gap_log_odds, path_end
from passerby_edge.tracking.tracklets import Position
from passerby_edge.tracking.tracks import AppearanceModel, StitchedTrack


@dataclass(frozen=True)
class EmbeddedCrop:
    crop: Crop
    embedding: np.ndarray
    static: bool = False  # it shows part of the background, and may start no track

    @property
    def time(self) -> float:
        return self.crop.position.time


@dataclass
class Pending:
    """The part of a tracklet that no track has yet."""

    positions: list[Position] = field(default_factory=list)
    crops: list[EmbeddedCrop] = field(default_factory=list)
    detected: float = 0.0  # when the detector last found the tracklet


@dataclass(frozen=True)
class Decision:
    probability: float
    track: StitchedTrack | None  # None is a newcomer
    cut: int  # the first pending position that is theirs


class HypothesisScorer:
    """A hypothesis is a track and the position from which the tracklet has followed it. Its log
    odds add the switch probability there, the motion across the gap, and appearance. Scoring
    changes nothing."""

    def __init__(self, appearance: AppearanceModel, parameters: Parameters) -> None:
        self._appearance, self._parameters = appearance, parameters

    def decide(
        self,
        pending: Pending,
        own: StitchedTrack | None,
        tracks: dict[StitchedTrack, Pending | None],
    ) -> Decision:
        """Whom the last crop most likely shows. `tracks` are the open ones, each with the pending
        part of the tracklet that follows it."""
        p, taken = self._parameters, pending.crops[-1].time
        checked = [position for position in pending.positions if position.time <= taken]
        if not checked:
            return Decision(1, own, 0)
        options: list[tuple[float, StitchedTrack | None, int]] = []
        if own:
            options.append((self._evidence(pending.crops, own), own, 0))
        for cut, prior in (self._cuts(checked) if own else {0: 0.0}).items():
            piece = pending.positions[cut:]
            start = path_end(piece, p)
            later = [crop for crop in pending.crops if crop.time >= start.time]
            if own:  # a switch is likelier where the tracklet's own motion breaks
                prior += self._evidence(pending.crops[: -len(later)], own)
                prior += p.rejoin_odds - self._gap(own, pending, start)
            options.append((prior - p.lone_odds * (len(tracks) == 1), None, cut))
            for track, follower in tracks.items():
                if track is not own and track.last.time < taken:
                    odds = self._takeover(track, follower, piece, start)
                    if odds > p.hopeless:
                        options.append((prior + odds + self._evidence(later, track), track, cut))
        top = max(odds for odds, _, _ in options)
        weights: dict[StitchedTrack | None, float] = {}
        for odds, candidate, _ in options:
            weights[candidate] = weights.get(candidate, 0) + exp(odds - top)
        best = max(weights, key=weights.__getitem__)
        # Staying needs no cut, so it carries a newcomer's, in case it is never sure enough.
        wanted = None if best is own else best
        _, cut = max((odds, cut) for odds, candidate, cut in options if candidate is wanted)
        return Decision(weights[best] / sum(weights.values()), best, cut)

    def _cuts(self, checked: list[Position]) -> dict[int, float]:
        """The likeliest places of a switch, with its prior log odds at each."""
        p, total = self._parameters, max(sum(position.switch for position in checked), 1)
        likeliest = sorted(range(len(checked)), key=lambda i: -checked[i].switch)
        return {
            i: log(checked[i].switch / total + p.unnoticed_switch) - p.stay_odds
            for i in likeliest[: p.cuts_tried]
        }

    def _evidence(self, crops: list[EmbeddedCrop], track: StitchedTrack) -> float:
        """The log odds that crops show a track's person. Crops in a row are far from independent,
        so their mean, by quality, counts for little more than one of them."""
        total = weights = 0.0
        for each in crops:
            weight = each.crop.quality**0.5
            total += weight * self._appearance.log_odds(each.embedding, each.crop.quality, track)
            weights += weight
        return total / weights * len(crops) ** self._parameters.crop_independence if crops else 0.0

    def _gap(self, track: StitchedTrack, follower: Pending | None, start: PathEnd) -> float:
        """The log odds, by motion, that the track's path goes on at `start`."""
        unchecked = reversed(follower.positions) if follower else ()
        path = chain((each for each in unchecked if each.time < start.time), reversed(track.recent))
        return gap_log_odds(path_end(path, self._parameters), start, self._parameters)

    def _takeover(
        self, track: StitchedTrack, follower: Pending | None, piece: list[Position], start: PathEnd
    ) -> float:
        """The prior log odds that a piece of another tracklet is this track's person."""
        p, overlap = self._parameters, track.last.time - start.time
        if not -p.longest_hidden <= overlap <= p.longest_overlap:
            return -inf
        if overlap >= 0:  # for a moment, one person had two boxes
            start = path_end([each for each in piece if each.time > track.last.time], p)
        odds = self._gap(track, follower, start) - p.overlap_cost * max(overlap, 0)
        if not follower or odds < p.hopeless or follower.detected < start.time:
            return odds
        # Then the follower must have switched to someone else.
        since = start.time - p.switch_lead
        switch = sum(each.switch for each in follower.positions if each.time >= since)
        later = [crop for crop in follower.crops if crop.time >= start.time]
        kept = self._evidence(later, track) - log(min(switch, 1) + p.unnoticed_switch)
        return odds - float(np.logaddexp(0, kept))
