"""Checks tracklets by appearance: cuts one at an identity switch, and rejoins the pieces."""

from dataclasses import dataclass, replace
from itertools import count
from math import inf, nextafter

from passerby_edge.detection.boxes import area, common_area, union
from passerby_edge.parameters import Parameters
from passerby_edge.tracking.crop_selector import Status
from passerby_edge.tracking.hypotheses import Decision, EmbeddedCrop, HypothesisScorer, Pending
from passerby_edge.tracking.tracklets import Position, Tracklet
from passerby_edge.tracking.tracks import AppearanceModel, StitchedTrack
from passerby_shared.protocol.messages import MAX_TRACKS

MOST_PENDING = 4000  # positions kept for someone who has not moved yet

Placed = list[tuple[EmbeddedCrop, StitchedTrack]]


@dataclass(frozen=True)
class Progress:
    """What one sample settled."""

    crops: Placed
    positions: dict[StitchedTrack, list[Position]]
    open: dict[StitchedTrack, Tracklet | None]  # each with the tracklet that follows it
    ended: list[StitchedTrack]


class TrackletStitcher:
    """A tracklet's positions are pending until its crops show whose they are. While that is
    unsure, the stitcher waits for more crops, of this tracklet and of its neighbours."""

    def __init__(self, first_number: int, parameters: Parameters) -> None:
        self.tracks: list[StitchedTrack] = []
        self.track_of: dict[Tracklet, StitchedTrack] = {}
        self._pending: dict[Tracklet, Pending] = {}
        self._appearance = AppearanceModel(parameters)
        self._scorer = HypothesisScorer(self._appearance, parameters)
        self._numbers, self._parameters = count(first_number), parameters

    def observe(self, time: float, tracklets: list[Tracklet]) -> None:
        """Takes the positions that the sample at `time` added."""
        for tracklet in tracklets:
            pending, last = self._pending.setdefault(tracklet, Pending()), tracklet.last
            pending.detected = tracklet.detected
            if last.time == time:
                if last.held and [each.box for each in pending.positions[-2:]] == [last.box] * 2:
                    pending.positions.pop()  # of a standstill, only the two ends are kept
                pending.positions.append(last)

    def status(self, tracklet: Tracklet, moves: bool) -> Status:
        pending = self._pending[tracklet]
        if track := self.track_of.get(tracklet):
            return Status(weight=track.weight, undecided=bool(pending.crops))
        if pending.positions and tracklet.confirmed and (moves or self._is_at_lost_track(tracklet)):
            return Status(ready_since=pending.positions[0].time, undecided=bool(pending.crops))
        return Status()

    def settle(self, time: float, crops: list[EmbeddedCrop], ended: list[Tracklet]) -> Progress:
        """Takes a sample's crops, decides what it can, and ends the tracks that are over."""
        for each in crops:
            self._appearance.learn(each.embedding, len(self.track_of))
            self._pending[each.crop.tracklet].crops.append(each)
        placed = self._place(time, {each.crop.tracklet for each in crops}, ended)
        closed = [self.track_of.get(each) for each in ended if each.given_id is not None]
        self._release(time, ended)
        added = {track: track.take_positions() for track in self.tracks}
        earliest = time - self._patience()
        over = [
            track
            for track, follower in self._followers().items()
            if track in closed or (not follower and track.last.time < earliest)
        ]
        self.tracks = [track for track in self.tracks if track not in over]
        return Progress(placed, added, self._followers(), over)

    def _place(self, time: float, cropped: set[Tracklet], ended: list[Tracklet]) -> Placed:
        """The sure decisions come first, since each rules out choices for the others."""
        p, placed, overdue = self._parameters, [], []
        for tracklet, pending in self._pending.items():
            if not pending.crops:
                continue
            late = tracklet in ended or time - pending.crops[0].time >= p.decision_patience
            if late or tracklet in cropped:
                decision = self._decide(tracklet)
                if decision.probability >= p.sure:
                    placed += self._apply(tracklet, decision)
                elif late:
                    overdue.append((decision.probability, tracklet))
        for _, tracklet in sorted(overdue, key=lambda pair: -pair[0]):
            if self._pending[tracklet].crops:  # unless they went with a track that another took
                decision = self._decide(tracklet)
                if decision.probability < p.likely:
                    decision = replace(decision, track=None)
                placed += self._apply(tracklet, decision)
        return placed

    def _decide(self, tracklet: Tracklet) -> Decision:
        own = self.track_of.get(tracklet)
        if tracklet.given_id is not None:
            return Decision(1, own, 0)
        followed = {track: self._pending[each] for each, track in self.track_of.items()}
        tracks = {track: followed.get(track) for track in self.tracks}
        return self._scorer.decide(self._pending[tracklet], own, tracks)

    def _apply(self, tracklet: Tracklet, decision: Decision) -> Placed:
        """Gives the tracklet's crops, and its positions up to the last of them, to their tracks."""
        own, track, pending = self.track_of.get(tracklet), decision.track, self._pending[tracklet]
        placed, last = [], pending.crops[-1]
        if own and track is not own:
            placed = _give(pending, own, before=pending.positions[decision.cut].time)
            del self.track_of[tracklet]
        if track is None:
            if len(self.tracks) >= MAX_TRACKS or last.static or not pending.positions:
                pending.crops = []
                return placed
            track = StitchedTrack(next(self._numbers), pending.positions[0], self._parameters)
            self.tracks.append(track)
        elif track is not own and (loser := self._followers()[track]):
            placed += _give(self._pending[loser], track, before=pending.positions[0].time)
            del self.track_of[loser]
        self.track_of[tracklet] = track
        return placed + _give(pending, track, before=nextafter(last.time, inf))

    def _release(self, time: float, ended: list[Tracklet]) -> None:
        """Passes on the positions that no crop will check."""
        for tracklet in ended:
            pending = self._pending.pop(tracklet)
            if track := self.track_of.pop(tracklet, None):
                track.extend(pending.positions)
        for tracklet, pending in self._pending.items():
            if (track := self.track_of.get(tracklet)) and not pending.crops:
                _give(pending, track, before=time - self._parameters.longest_unchecked)
            if len(pending.positions) > MOST_PENDING:
                del pending.positions[1::2]

    def _patience(self) -> float:
        """How long a track waits for its person: longer while a decision may yet give it one."""
        p, undecided = self._parameters, any(each.crops for each in self._pending.values())
        absence = p.longest_hidden if self.track_of else p.longest_absence
        return absence + p.decision_patience * undecided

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


def _give(pending: Pending, track: StitchedTrack, before: float) -> Placed:
    """Moves the positions and crops from before a time to the track."""
    positions = [position for position in pending.positions if position.time < before]
    crops = [crop for crop in pending.crops if crop.time < before]
    del pending.positions[: len(positions)], pending.crops[: len(crops)]
    track.extend(positions)
    for each in crops:
        track.remember(each.embedding, each.crop.quality)
    return [(each, track) for each in crops]
