"""Checks trails by appearance: cuts one that slipped to another person, and rejoins the pieces."""

from itertools import count
from math import exp, log

import numpy as np

from passerby_edge.tracking.likeness import Likeness
from passerby_edge.tracking.picker import Crop
from passerby_edge.tracking.tracks import Track
from passerby_edge.tracking.trails import Position, Trail, shows_life
from passerby_shared.messages import MAX_TRACKS

HOPELESS = -9.0  # log odds that no likeness makes up for
SURE = 0.77  # less sure than this, a new track starts and the hub may rejoin it
CUTS_TRIED = 3  # the most doubtful places on a trail
LEAST_DOUBT = 0.01  # a slip can pass unnoticed,
LONE_DOUBT = 1e-4  # though hardly with nobody else in view
CARRIED = 1.0  # log odds against taking a track from another trail in view
REJOIN = 1.2  # log odds of a lost person nearby against a newcomer
STAY = 1.5  # log odds of a trail keeping its track, beyond what its doubt says
ABSENT_SECONDS = 3.0  # a track waits this long for its person to come out of hiding
UNCHECKED_SECONDS = 6.0  # positions are held back for a check at most this long
MOST_PENDING = 4000  # positions kept for someone who has not moved yet


class Joiner:
    def __init__(self, first_number: int) -> None:
        self.tracks: list[Track] = []
        self.carried: dict[Trail, Track] = {}
        self._likeness = Likeness()
        self._numbers = count(first_number)

    def carriers(self) -> dict[Track, Trail | None]:
        """Every open track, with the trail that carries it."""
        return dict.fromkeys(self.tracks) | {track: trail for trail, track in self.carried.items()}

    def place(self, crop: Crop, embedding: np.ndarray) -> Track | None:
        """Gives the crop, and its trail's positions up to it, to the track that they fit."""
        trail, own = crop.trail, self.carried.get(crop.trail)
        checked = [p for p in trail.pending if p.time <= crop.position.time] or [crop.position]
        self._likeness.learn(embedding, len(self.carried))
        carriers = self.carriers()
        best, cut = self._choose(crop, embedding, checked, carriers)
        trail.pending = [p for p in trail.pending if p.time > crop.position.time]
        if own and best is not own:
            own.extend(checked[:cut])
            checked = checked[cut:]
            del self.carried[trail]
        if best is None:
            if len(self.tracks) >= MAX_TRACKS or not shows_life(checked + trail.pending):
                trail.pending = checked + trail.pending
                return None
            best = Track(next(self._numbers), checked[0])
            self.tracks.append(best)
        elif best is not own and (loser := carriers[best]):
            self._hand_over(loser, checked[0].time)
        best.extend(checked)
        best.remember(embedding, crop.quality)
        self.carried[trail] = best
        return best

    def _choose(
        self,
        crop: Crop,
        embedding: np.ndarray,
        checked: list[Position],
        carriers: dict[Track, Trail | None],
    ) -> tuple[Track | None, int]:
        """The track that the crop surely shows, if any, and where the trail came upon it."""
        own, cuts, slip = self.carried.get(crop.trail), [0], 0.0
        if own:
            cuts = sorted(range(len(checked)), key=lambda i: -checked[i].doubt)[:CUTS_TRIED]
            unnoticed = LEAST_DOUBT if len(self.carried) > 1 else LONE_DOUBT
            slip = log(min(sum(p.doubt for p in checked), 1) + unnoticed) - STAY
        options: list[tuple[float, Track | None, int]] = [(slip, None, cuts[0])]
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

    def settle(self, time: float, trails: list[Trail], ended: list[Trail]) -> list[Track]:
        """Passes on the positions that will not be checked. Returns the tracks that are over."""
        for trail in ended:
            if track := self.carried.pop(trail, None):
                track.extend(trail.pending)
        for trail in trails:
            track = self.carried.get(trail)
            while track and trail.pending and trail.pending[0].time < time - UNCHECKED_SECONDS:
                track.extend([trail.pending.pop(0)])
            if len(trail.pending) > MOST_PENDING:
                del trail.pending[1::2]
        carried = set(self.carried.values())
        over = [t for t in self.tracks if t not in carried and time - t.last.time > ABSENT_SECONDS]
        self.tracks = [track for track in self.tracks if track not in over]
        return over

    def _hand_over(self, loser: Trail, time: float) -> None:
        """Another trail has had the loser's person since `time`."""
        track = self.carried.pop(loser)
        track.extend([p for p in loser.pending if p.time < time])
        loser.pending = [p for p in loser.pending if p.time >= time]


def _share(positions: list[Position], index: int, likeliest: int) -> float:
    return (positions[index].doubt + LEAST_DOUBT) / (positions[likeliest].doubt + LEAST_DOUBT)


def _takeover(track: Track, carrier: Trail | None, start: Position) -> float:
    """The log odds that a piece of another trail is this track's person."""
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
