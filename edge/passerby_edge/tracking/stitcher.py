"""Checks tracklets by appearance: cuts one at an identity switch, and rejoins the pieces."""

from dataclasses import dataclass, field
from itertools import count
from math import exp, inf, log

import numpy as np

from passerby_edge.detection.boxes import area, common_area, union
from passerby_edge.parameters import Parameters
from passerby_edge.tracking.crop_selector import Crop, Status
from passerby_edge.tracking.gaps import PathEnd, gap_log_odds, path_end
from passerby_edge.tracking.tracklets import Position, Tracklet
from passerby_edge.tracking.tracks import AppearanceModel, StitchedTrack
from passerby_shared.protocol.messages import MAX_TRACKS

MOST_PENDING = 4000  # positions kept for someone who has not moved yet


@dataclass(frozen=True)
class EmbeddedCrop:
    crop: Crop
    embedding: np.ndarray
    static: bool = False  # it shows part of the background, and may start no track


@dataclass(frozen=True)
class Progress:
    """What one sample settled."""

    crops: list[tuple[EmbeddedCrop, StitchedTrack]]
    positions: dict[StitchedTrack, list[Position]]
    open: dict[StitchedTrack, Tracklet | None]  # each with the tracklet that follows it
    ended: list[StitchedTrack]


@dataclass
class _Pending:
    """The part of a tracklet that no track has yet."""

    positions: list[Position] = field(default_factory=list)
    crops: list[EmbeddedCrop] = field(default_factory=list)


@dataclass(frozen=True)
class _Decision:
    probability: float
    track: StitchedTrack | None  # None is a newcomer
    cut: int  # the first pending position that is theirs


class TrackletStitcher:
    """A tracklet's positions are pending until its crops show whose they are. While that is
    unsure, the stitcher waits for more crops, of this tracklet and of its neighbours."""

    def __init__(self, first_number: int, parameters: Parameters) -> None:
        self.tracks: list[StitchedTrack] = []
        self.track_of: dict[Tracklet, StitchedTrack] = {}
        self._pending: dict[Tracklet, _Pending] = {}
        self._appearance = AppearanceModel(parameters)
        self._numbers, self._parameters = count(first_number), parameters

    def observe(self, time: float, tracklets: list[Tracklet]) -> None:
        """Takes the positions that the sample at `time` added."""
        for tracklet in tracklets:
            positions, last = (
                self._pending.setdefault(tracklet, _Pending()).positions,
                tracklet.last,
            )
            if last.time == time:
                if last.held and [position.box for position in positions[-2:]] == [last.box] * 2:
                    positions.pop()  # the two ends of a standstill say it all
                positions.append(last)

    def status(self, tracklet: Tracklet, moves: bool) -> Status:
        pending = self._pending[tracklet]
        if track := self.track_of.get(tracklet):
            return Status(weight=track.weight, undecided=bool(pending.crops))
        if pending.positions and tracklet.confirmed and (moves or self._is_at_lost_track(tracklet)):
            return Status(ready_since=pending.positions[0].time, undecided=bool(pending.crops))
        return Status()

    def settle(self, time: float, crops: list[EmbeddedCrop], ended: list[Tracklet]) -> Progress:
        """Takes a sample's crops, decides what it can, and ends the tracks that are over."""
        p = self._parameters
        for each in crops:
            self._appearance.learn(each.embedding, len(self.track_of))
            self._pending[each.crop.tracklet].crops.append(each)
        placed = self._place(time, {each.crop.tracklet for each in crops}, ended)
        closed = []
        for tracklet in ended:
            positions = self._pending.pop(tracklet).positions
            if track := self.track_of.pop(tracklet, None):
                track.extend(positions)
                if tracklet.given_id is not None:  # the caller's tracker has ended it
                    closed.append(track)
        for tracklet, pending in self._pending.items():
            track, positions = self.track_of.get(tracklet), pending.positions
            while (
                track
                and not pending.crops
                and positions
                and positions[0].time < time - p.longest_unchecked
            ):
                track.extend([positions.pop(0)])
            if len(positions) > MOST_PENDING:
                del positions[1::2]
        added = {track: track.take_positions() for track in self.tracks}
        undecided = any(pending.crops for pending in self._pending.values())
        patience = p.longest_hidden if self.track_of else p.longest_absence
        patience += p.decision_patience * undecided
        over = [
            track
            for track, follower in self._followers().items()
            if track in closed or (not follower and time - track.last.time > patience)
        ]
        self.tracks = [track for track in self.tracks if track not in over]
        return Progress(placed, added, self._followers(), over)

    def _place(
        self, time: float, cropped: set[Tracklet], ended: list[Tracklet]
    ) -> list[tuple[EmbeddedCrop, StitchedTrack]]:
        """The sure decisions come first, since each rules out choices for the others."""
        p, placed, overdue = self._parameters, [], []
        for tracklet, pending in self._pending.items():
            if not pending.crops:
                continue
            late = (
                tracklet in ended
                or time - pending.crops[0].crop.position.time >= p.decision_patience
            )
            if late or tracklet in cropped:
                decision = self._decide(tracklet)
                if decision.probability >= p.sure:
                    placed += self._apply(tracklet, decision)
                elif late:
                    overdue.append((decision.probability, tracklet))
        for _, tracklet in sorted(overdue, key=lambda pair: -pair[0]):
            if not self._pending[tracklet].crops:  # they went with a track that another took
                continue
            decision = self._decide(tracklet)
            if decision.probability < p.likely:
                decision = _Decision(1, None, decision.cut)
            placed += self._apply(tracklet, decision)
        return placed

    def _decide(self, tracklet: Tracklet) -> _Decision:
        """Whom the tracklet's last crop most likely shows, and from which position on."""
        p, own, pending = self._parameters, self.track_of.get(tracklet), self._pending[tracklet]
        taken = pending.crops[-1].crop.position.time
        checked = [position for position in pending.positions if position.time <= taken]
        if tracklet.given_id is not None or not checked:
            return _Decision(1, own, 0)
        cuts = {0: 0.0}  # by position, the prior log odds that the last crop's person begins there
        options: list[tuple[float, StitchedTrack | None, int]] = []
        if own:
            total = sum(position.switch for position in checked)
            likeliest = sorted(range(len(checked)), key=lambda i: -checked[i].switch)[
                : p.cuts_tried
            ]
            cuts = {
                i: log(checked[i].switch / max(total, 1) + p.unnoticed_switch) - p.stay_odds
                for i in likeliest
            }
            options.append((self._evidence(pending.crops, own), own, 0))
        for cut, prior in cuts.items():
            since = checked[cut].time
            later = [each for each in pending.crops if each.crop.position.time >= since]
            start = path_end(pending.positions[cut:], p)
            if own:
                prior += self._evidence(pending.crops[: -len(later)], own)
                prior += p.rejoin_odds - gap_log_odds(self._end_of(own, tracklet, since), start, p)
            options.append((prior - p.lone_odds * (len(self.tracks) == 1), None, cut))
            for track, follower in self._followers().items():
                if track is not own:
                    odds = self._takeover(track, follower, pending.positions[cut:], start, taken)
                    if odds > p.hopeless:
                        options.append((prior + odds + self._evidence(later, track), track, cut))
        top = max(odds for odds, _, _ in options)
        weights: dict[StitchedTrack | None, float] = {}
        for odds, candidate, _ in options:
            weights[candidate] = weights.get(candidate, 0) + exp(odds - top)
        best = max(weights, key=weights.__getitem__)
        rivals = [(odds, cut) for odds, each, cut in options if each is best and each is not own]
        _, cut = max(rivals or [(odds, cut) for odds, each, cut in options if each is None])
        return _Decision(weights[best] / sum(weights.values()), best, cut)

    def _apply(
        self, tracklet: Tracklet, decision: _Decision
    ) -> list[tuple[EmbeddedCrop, StitchedTrack]]:
        """Gives the tracklet's crops, and its positions up to the last of them, to their tracks."""
        own, track, pending = self.track_of.get(tracklet), decision.track, self._pending[tracklet]
        placed, last = [], pending.crops[-1]
        if own and track is not own:
            placed = self._give(pending, own, before=pending.positions[decision.cut].time)
            del self.track_of[tracklet]
        if track is None:
            if len(self.tracks) >= MAX_TRACKS or last.static or not pending.positions:
                pending.crops = []
                return placed
            track = StitchedTrack(next(self._numbers), pending.positions[0], self._parameters)
            self.tracks.append(track)
        elif track is not own and (loser := self._followers()[track]):
            placed += self._give(self._pending[loser], track, before=pending.positions[0].time)
            del self.track_of[loser]
        self.track_of[tracklet] = track
        return placed + self._give(
            pending, track, before=np.nextafter(last.crop.position.time, inf)
        )

    def _give(
        self, pending: _Pending, track: StitchedTrack, before: float
    ) -> list[tuple[EmbeddedCrop, StitchedTrack]]:
        track.extend([position for position in pending.positions if position.time < before])
        pending.positions = [position for position in pending.positions if position.time >= before]
        given = [each for each in pending.crops if each.crop.position.time < before]
        pending.crops = pending.crops[len(given) :]
        for each in given:
            track.remember(each.embedding, each.crop.quality)
        return [(each, track) for each in given]

    def _is_at_lost_track(self, tracklet: Tracklet) -> bool:
        """Someone who stands still, and was missed for a while, need not move to be found again."""
        box = tracklet.last.box
        return any(
            not follower and common_area(box, track.last.box) > area(union(box, track.last.box)) / 2
            for track, follower in self._followers().items()
        )

    def _followers(self) -> dict[StitchedTrack, Tracklet | None]:
        """Every open track, with the tracklet that follows it."""
        followed = {track: tracklet for tracklet, track in self.track_of.items()}
        return dict.fromkeys(self.tracks) | followed

    def _evidence(self, crops: list[EmbeddedCrop], track: StitchedTrack) -> float:
        """The log odds that crops show a track's person. Crops in a row are far from independent,
        so their mean, by quality, counts for little more than one of them."""
        if not crops:
            return 0.0
        weights = [each.crop.quality**0.5 for each in crops]
        odds = [
            self._appearance.log_odds(each.embedding, each.crop.quality, track) for each in crops
        ]
        return (
            float(np.dot(weights, odds))
            / sum(weights)
            * len(crops) ** self._parameters.crop_independence
        )

    def _end_of(self, track: StitchedTrack, follower: Tracklet | None, before: float) -> PathEnd:
        pending = self._pending[follower].positions if follower else []
        path = [*track.recent, *(position for position in pending if position.time < before)]
        return path_end(path[::-1], self._parameters)

    def _takeover(
        self,
        track: StitchedTrack,
        follower: Tracklet | None,
        piece: list[Position],
        start: PathEnd,
        taken: float,
    ) -> float:
        """The prior log odds that a piece of another tracklet is this track's person."""
        p, overlap = self._parameters, track.last.time - start.time
        if not -p.longest_hidden <= overlap <= p.longest_overlap or track.last.time >= taken:
            return -inf
        if overlap >= 0:  # for a moment, one person had two boxes
            start = path_end([each for each in piece if each.time > track.last.time], p)
        odds = gap_log_odds(
            self._end_of(track, follower, start.time), start, p
        ) - p.overlap_cost * max(overlap, 0)
        if not follower or odds < p.hopeless or follower.detected < start.time:
            return odds
        # Then the follower must have switched to someone else.
        pending = self._pending[follower]
        switch = sum(
            each.switch for each in pending.positions if each.time >= start.time - p.switch_lead
        )
        later = [each for each in pending.crops if each.crop.position.time >= start.time]
        kept = self._evidence(later, track) - log(min(switch, 1) + p.unnoticed_switch)
        return odds - float(np.logaddexp(0, kept))
