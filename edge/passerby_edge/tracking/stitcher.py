"""Checks tracklets by appearance: cuts one at an identity switch, and rejoins the pieces."""

from itertools import count
from math import exp, log

import numpy as np

from passerby_edge.tracking.crop_selector import Crop
from passerby_edge.tracking.similarity import Likeness
from passerby_edge.tracking.tracklets import Position, Tracklet, shows_life
from passerby_edge.tracking.tracks import StitchedTrack
from passerby_shared.protocol.messages import MAX_TRACKS

HOPELESS = -9.0  # log odds that no likeness makes up for
SURE = 0.77  # less sure than this, a new track starts and the hub may rejoin it
CUTS_TRIED = 3  # the most doubtful places on a tracklet
LEAST_DOUBT = 0.01  # a slip can pass unnoticed,
LONE_DOUBT = 1e-4  # though hardly with nobody else in view
CARRIED = 1.0  # log odds against taking a track from another tracklet in view
REJOIN = 1.2  # log odds of a lost person nearby against a newcomer
STAY = 1.5  # log odds of a tracklet keeping its track, beyond what its doubt says
ABSENT_SECONDS = 3.0  # a track waits this long for its person to come out of hiding
UNCHECKED_SECONDS = 6.0  # positions are held back for a check at most this long
MOST_PENDING = 4000  # positions kept for someone who has not moved yet


class TrackletStitcher:
    def __init__(self, first_number: int) -> None:
        self.tracks: list[StitchedTrack] = []
        self.carried: dict[Tracklet, StitchedTrack] = {}
        self._likeness = Likeness()
        self._numbers = count(first_number)

    def carriers(self) -> dict[StitchedTrack, Tracklet | None]:
        """Every open track, with the tracklet that carries it."""
        return dict.fromkeys(self.tracks) | {
            track: tracklet for tracklet, track in self.carried.items()
        }

    def place(self, crop: Crop, embedding: np.ndarray) -> StitchedTrack | None:
        """Gives the crop, and its tracklet's positions up to it, to the track that they fit."""
        tracklet, own = crop.tracklet, self.carried.get(crop.tracklet)
        checked = [p for p in tracklet.pending if p.time <= crop.position.time] or [crop.position]
        self._likeness.learn(embedding, len(self.carried))
        carriers = self.carriers()
        best, cut = self._choose(crop, embedding, checked, carriers)
        tracklet.pending = [p for p in tracklet.pending if p.time > crop.position.time]
        if own and best is not own:
            own.extend(checked[:cut])
            checked = checked[cut:]
            del self.carried[tracklet]
        if best is None:
            if len(self.tracks) >= MAX_TRACKS or not shows_life(checked + tracklet.pending):
                tracklet.pending = checked + tracklet.pending
                return None
            best = StitchedTrack(next(self._numbers), checked[0])
            self.tracks.append(best)
        elif best is not own and (loser := carriers[best]):
            self._hand_over(loser, checked[0].time)
        best.extend(checked)
        best.remember(embedding, crop.quality)
        self.carried[tracklet] = best
        return best

    def _choose(
        self,
        crop: Crop,
        embedding: np.ndarray,
        checked: list[Position],
        carriers: dict[StitchedTrack, Tracklet | None],
    ) -> tuple[StitchedTrack | None, int]:
        """The track that the crop surely shows, if any, and where the tracklet came upon it."""
        own, cuts, slip = self.carried.get(crop.tracklet), [0], 0.0
        if own:
            cuts = sorted(range(len(checked)), key=lambda i: -checked[i].doubt)[:CUTS_TRIED]
            unnoticed = LEAST_DOUBT if len(self.carried) > 1 else LONE_DOUBT
            slip = log(min(sum(p.doubt for p in checked), 1) + unnoticed) - STAY
        options: list[tuple[float, StitchedTrack | None, int]] = [(slip, None, cuts[0])]
        for track in self.tracks:
            prior, cut = 0.0, cuts[0]
            if track is not own:
                prior, cut = max(
                    (
                        _takeover(track, carriers[track], checked[i])
                        + log(_share(checked, i, cuts[0])),
                        i,
                    )
                    for i in cuts
                )
                prior += slip + REJOIN
            if prior > HOPELESS:
                odds = prior + self._likeness.log_odds(embedding, crop.quality, track)
                options.append((odds, track, cut))
        top, best, cut = max(options, key=lambda option: option[0])
        sure = 1 / sum(exp(odds - top) for odds, _, _ in options) >= SURE
        return (best, cut) if sure else (None, cuts[0])

    def settle(
        self, time: float, tracklets: list[Tracklet], ended: list[Tracklet]
    ) -> list[StitchedTrack]:
        """Passes on the positions that will not be checked. Returns the tracks that are over."""
        for tracklet in ended:
            if track := self.carried.pop(tracklet, None):
                track.extend(tracklet.pending)
        for tracklet in tracklets:
            track = self.carried.get(tracklet)
            while (
                track and tracklet.pending and tracklet.pending[0].time < time - UNCHECKED_SECONDS
            ):
                track.extend([tracklet.pending.pop(0)])
            if len(tracklet.pending) > MOST_PENDING:
                del tracklet.pending[1::2]
        carried = set(self.carried.values())
        over = [t for t in self.tracks if t not in carried and time - t.last.time > ABSENT_SECONDS]
        self.tracks = [track for track in self.tracks if track not in over]
        return over

    def _hand_over(self, loser: Tracklet, time: float) -> None:
        """Another tracklet has had the loser's person since `time`."""
        track = self.carried.pop(loser)
        track.extend([p for p in loser.pending if p.time < time])
        loser.pending = [p for p in loser.pending if p.time >= time]


def _share(positions: list[Position], index: int, likeliest: int) -> float:
    return (positions[index].doubt + LEAST_DOUBT) / (positions[likeliest].doubt + LEAST_DOUBT)


def _takeover(track: StitchedTrack, carrier: Tracklet | None, start: Position) -> float:
    """The log odds that a piece of another tracklet is this track's person."""
    if track.last.time > start.time + 0.5:
        return -np.inf
    if carrier is None:
        return track.reach(track.last, start)
    before = [p for p in carrier.pending if p.time < start.time]
    since = carrier.pending[max(len(before) - 3, 0) :]
    odds = track.reach(before[-1] if before else track.last, start)
    if carrier.last.time <= start.time:
        return odds
    return odds + log(min(sum(p.doubt for p in since), 1) + LEAST_DOUBT) - CARRIED
