"""Checks tracklets by appearance: cuts one at an identity switch, and rejoins the pieces."""

from dataclasses import dataclass
from itertools import count
from math import dist, exp, inf, log

import numpy as np

from passerby_edge.detection.boxes import body_height, head
from passerby_edge.parameters import Parameters
from passerby_edge.tracking.crop_selector import Crop, Status
from passerby_edge.tracking.tracklets import Position, Tracklet
from passerby_edge.tracking.tracks import AppearanceModel, StitchedTrack
from passerby_shared.protocol.messages import MAX_TRACKS

MOST_PENDING = 4000  # positions kept for someone who has not moved yet


@dataclass(frozen=True)
class Progress:
    """What one sample settled."""

    positions: dict[StitchedTrack, list[Position]]  # the newly checked ones
    open: dict[StitchedTrack, Tracklet | None]  # each with the tracklet that follows it
    ended: list[StitchedTrack]


class TrackletStitcher:
    """A tracklet's positions are pending until a crop shows whose they are."""

    def __init__(self, first_number: int, parameters: Parameters) -> None:
        self.tracks: list[StitchedTrack] = []
        self.track_of: dict[Tracklet, StitchedTrack] = {}
        self._pending: dict[Tracklet, list[Position]] = {}
        self._appearance = AppearanceModel(parameters)
        self._numbers, self._parameters = count(first_number), parameters

    def observe(self, time: float, tracklets: list[Tracklet]) -> None:
        """Takes the positions that the sample at `time` added."""
        for tracklet in tracklets:
            pending, last = self._pending.setdefault(tracklet, []), tracklet.last
            if last.time == time:
                if last.held and [position.box for position in pending[-2:]] == [last.box] * 2:
                    pending.pop()  # the two ends of a standstill say it all
                pending.append(last)

    def status(self, tracklet: Tracklet) -> Status:
        if track := self.track_of.get(tracklet):
            return Status(weight=track.weight)
        pending = self._pending[tracklet]
        if tracklet.confirmed and self._has_moved(pending):
            return Status(ready_since=pending[0].time)
        return Status()

    def place(self, crop: Crop, embedding: np.ndarray) -> StitchedTrack | None:
        """Gives the crop, and its tracklet's positions up to it, to the track that they fit."""
        tracklet, own = crop.tracklet, self.track_of.get(crop.tracklet)
        pending, taken = self._pending[tracklet], crop.position.time
        checked = [position for position in pending if position.time <= taken] or [crop.position]
        self._appearance.learn(embedding, len(self.track_of))
        followers = self._followers()
        best, cut = own, 0
        if tracklet.given_id is None:
            best, cut = self._choose(crop, embedding, checked, followers)
        later = self._pending[tracklet] = [each for each in pending if each.time > taken]
        if own and best is not own:
            own.extend(checked[:cut])
            checked = checked[cut:]
            del self.track_of[tracklet]
        if best is None:
            if len(self.tracks) >= MAX_TRACKS or not self._has_moved(checked + later):
                self._pending[tracklet] = checked + later
                return None
            best = StitchedTrack(next(self._numbers), checked[0], self._parameters)
            self.tracks.append(best)
        elif best is not own and (loser := followers[best]):
            self._hand_over(loser, checked[0].time)
        best.extend(checked)
        best.remember(embedding, crop.quality)
        self.track_of[tracklet] = best
        return best

    def settle(self, time: float, ended: list[Tracklet]) -> Progress:
        """Passes on the positions that will not be checked, and ends the tracks that are over."""
        p = self._parameters
        for tracklet in ended:
            pending = self._pending.pop(tracklet)
            if track := self.track_of.pop(tracklet, None):
                track.extend(pending)
        for tracklet, pending in self._pending.items():
            track = self.track_of.get(tracklet)
            while track and pending and pending[0].time < time - p.longest_unchecked:
                track.extend([pending.pop(0)])
            if len(pending) > MOST_PENDING:
                del pending[1::2]
        positions = {track: track.take_positions() for track in self.tracks}
        over = [
            track
            for track, follower in self._followers().items()
            if not follower and time - track.last.time > p.longest_absence
        ]
        self.tracks = [track for track in self.tracks if track not in over]
        return Progress(positions, self._followers(), over)

    def _followers(self) -> dict[StitchedTrack, Tracklet | None]:
        """Every open track, with the tracklet that follows it."""
        followed = {track: tracklet for tracklet, track in self.track_of.items()}
        return dict.fromkeys(self.tracks) | followed

    def _choose(
        self,
        crop: Crop,
        embedding: np.ndarray,
        checked: list[Position],
        followers: dict[StitchedTrack, Tracklet | None],
    ) -> tuple[StitchedTrack | None, int]:
        """The track that the crop surely shows, if any, and where the tracklet came upon it."""
        p, own = self._parameters, self.track_of.get(crop.tracklet)
        cuts, switch_odds = [0], 0.0
        if own:
            cuts = sorted(range(len(checked)), key=lambda i: -checked[i].switch)[: p.cuts_tried]
            unnoticed = p.unnoticed_switch if len(self.track_of) > 1 else p.lone_switch
            switch_odds = log(_summed_switch(checked) + unnoticed) - p.stay_odds
        cut_odds = {i: log(checked[i].switch + p.unnoticed_switch) for i in cuts}
        options: list[tuple[float, StitchedTrack | None, int]] = [(switch_odds, None, cuts[0])]
        for track, follower in followers.items():
            prior, cut = 0.0, cuts[0]
            if track is not own:
                prior, cut = max(
                    (self._takeover(track, follower, checked[i]) + cut_odds[i], i) for i in cuts
                )
                prior += switch_odds + p.rejoin_odds - cut_odds[cuts[0]]
            if prior > p.hopeless:
                odds = prior + self._appearance.log_odds(embedding, crop.quality, track)
                options.append((odds, track, cut))
        top, best, cut = max(options, key=lambda option: option[0])
        sure = 1 / sum(exp(odds - top) for odds, _, _ in options) >= p.sure
        return (best, cut) if sure else (None, cuts[0])

    def _takeover(self, track: StitchedTrack, follower: Tracklet | None, start: Position) -> float:
        """The prior log odds that a piece of another tracklet is this track's person."""
        p = self._parameters
        if track.last.time > start.time + p.longest_overlap:
            return -inf
        if follower is None:
            return self._reach(track.last, start)
        pending = self._pending[follower]
        before = [position for position in pending if position.time < start.time]
        odds = self._reach(before[-1] if before else track.last, start)
        if follower.last.time <= start.time:
            return odds
        switch = _summed_switch(pending[max(len(before) - 3, 0) :])
        return odds + log(switch + p.unnoticed_switch) - p.takeover_cost

    def _reach(self, last: Position, start: Position) -> float:
        """The log odds, 0 at best, that someone last seen at one position turns up at another."""
        p, elapsed = self._parameters, abs(start.time - last.time)
        sizes = body_height(last.box), body_height(start.box)
        distance = dist(head(last.box), head(start.box)) / max(sizes)
        distance /= p.jump + p.stray_speed * elapsed
        growth = log(sizes[0] / sizes[1]) / (p.size_jump + p.size_speed * elapsed)
        return -0.5 * (distance**2 + growth**2) - p.fading * elapsed

    def _hand_over(self, loser: Tracklet, time: float) -> None:
        """Another tracklet has had the loser's person since `time`."""
        track, pending = self.track_of.pop(loser), self._pending[loser]
        track.extend([position for position in pending if position.time < time])
        self._pending[loser] = [position for position in pending if position.time >= time]

    def _has_moved(self, positions: list[Position]) -> bool:
        """Whether this is someone who moves, as a poster or a mannequin does not."""
        if sum(position.motion_evidence for position in positions) >= 1:
            return True
        if not positions:
            return False
        home = positions[0].box
        far = self._parameters.proving_distance * body_height(home)
        return sum(dist(head(position.box), head(home)) > far for position in positions[-4:]) >= 2


def _summed_switch(positions: list[Position]) -> float:
    return min(sum(position.switch for position in positions), 1)
