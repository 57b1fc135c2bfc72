"""Where two cameras see the same ground, learned from people who were linked by appearance.

From then on, two tracks that stand on one spot at one time are one person, however dull the coat.
"""

from collections.abc import Iterator, Set
from dataclasses import dataclass

import cv2
import numpy as np

from passerby_hub.matching.parameters import MatcherParameters
from passerby_hub.matching.records import Person, Track
from passerby_shared.protocol.messages import Box

STEP = 0.4  # seconds between the points of a path
PATH_SECONDS = 90.0  # of each path, the latest
MOST_PATHS = 1000  # those of the latest tracks
MOST_PAIRS = 400  # correspondences, for each two cameras
TAUGHT_AT_ONCE = 8  # of them, so that a homography is not fitted at every step
LEAST_AGREEING = 0.7  # the share of them that a map must explain
LEAST_SPREAD = 0.25  # body heights; correspondences along one line fix no map
PATCHES = 14  # cells along each side of a view
SECONDS_PER_WITNESS, MOST_WITNESSES = 2.0, 3.5  # correspondences close in time say the same thing
RECENT_TRACKS = 12  # of one person; older ones rarely still have a path

Pair = tuple[str, str]  # of cameras, in alphabetical order
Path = dict[int, tuple[float, float, float]]  # step number -> x, y of the feet, and the height


@dataclass(frozen=True)
class GroundHomography:
    homography: np.ndarray  # feet in the first camera -> feet in the second
    inverse: np.ndarray
    familiar: np.ndarray  # by cell of the two views


class Overlaps:
    def __init__(self, parameters: MatcherParameters) -> None:
        self._parameters = parameters
        # Rows of one person in both cameras at once: x, y and height in each, then the two tracks.
        self.correspondences: dict[Pair, np.ndarray] = {}
        self.cameras: set[str] = set()  # those that share ground with another
        self._homographies: dict[Pair, GroundHomography] = {}
        self._paths: dict[int, Path] = {}  # by track, least lately moved first
        self._last: dict[int, tuple[float, Box]] = {}
        self._taught: dict[int, dict[int, int]] = {}  # track -> other -> the last step used

    def follow(self, track: Track, time: float, box: Box) -> None:
        """Extends the path up to this position."""
        since, before = self._last.pop(track.id, (time, box))
        self._last[track.id] = time, box
        path = self._paths.setdefault(track.id, {})
        if len(self._last) > MOST_PATHS:
            self.drop(next(iter(self._last)))
        if time - since > 3 * STEP or max(before[3], box[3]) > 0.99:  # hidden, or feet out of view
            return
        for step in range(int(since / STEP) + 1, int(time / STEP) + 1):
            share = (step * STEP - since) / (time - since)
            left, top, right, bottom = (
                a + share * (b - a) for a, b in zip(before, box, strict=True)
            )
            path[step] = (left + right) / 2, bottom, max(bottom - top, 0.01)
            if len(path) > PATH_SECONDS / STEP:
                del path[next(iter(path))]

    def partners(self, camera: str) -> list[str]:
        """The cameras that share ground with this one."""
        if camera not in self.cameras:
            return []
        return [a if b == camera else b for a, b in self._homographies if camera in (a, b)]

    def has_lost(self, track: Track) -> bool:
        """Whether the track's place may have counted for its link, and is no longer known."""
        return track.camera in self.cameras and track.id not in self._paths

    def drop(self, track: int) -> None:
        for table in (self._last, self._paths, self._taught):
            table.pop(track, None)

    def learn_from(self, person: Person) -> set[Pair]:
        """Takes in where two cameras saw this person at once. Returns the pairs that changed."""
        changed = set()
        for one, other in self._concurrent(person, person):
            taught = self._taught.setdefault(one.id, {})
            steps = [s for s in self._common(one, other) if s > taught.get(other.id, -1)]
            if len(steps) >= TAUGHT_AT_ONCE:
                taught[other.id] = steps[-1]
                pair = one.camera, other.camera
                known = self.correspondences.get(pair, np.empty((0, 8)))
                self.put(pair, np.vstack((known, self._stack(one, other, steps)))[-MOST_PAIRS:])
                changed.add(pair)
        return changed

    def put(self, pair: Pair, correspondences: np.ndarray) -> None:
        self.correspondences[pair] = correspondences
        self._homographies.pop(pair, None)
        if ground := _fit(correspondences, self._parameters):
            self._homographies[pair] = ground
        self.cameras = {camera for pair in self._homographies for camera in pair}

    def unlearn(self, camera: str) -> list[Pair]:
        pairs = [pair for pair in self.correspondences if camera in pair]
        for pair in pairs:
            self.put(pair, np.empty((0, 8)))
        return pairs

    def unlink(self, one: Set[int], other: Set[int]) -> list[Pair]:
        """Forgets what links between two sets of tracks taught. Returns the pairs that changed."""
        pairs = []
        for pair, rows in list(self.correspondences.items()):
            ours, theirs = (np.isin(rows[:, 6:], list(side)).any(axis=1) for side in (one, other))
            if (ours & theirs).any():
                self.put(pair, rows[~(ours & theirs)])
                pairs.append(pair)
        return pairs

    def log_ratio(self, probe: Person, other: Person) -> float:
        """What their places, while both were in view, say for their being one person."""
        if not self._homographies:
            return 0.0
        total, count, odds = 0.0, 0, self._parameters.spot_odds
        for a, b in (*self._concurrent(probe, other), *self._concurrent(other, probe)):
            ground = self._homographies.get((a.camera, b.camera))
            if ground and (steps := self._common(a, b)):
                correspondences = self._stack(a, b, steps)
                apart = _apart(ground.homography, ground.inverse, correspondences)[
                    ground.familiar[_patches(correspondences)].any(axis=0)
                ]
                total += odds * np.clip(2 * (1 - apart / self._parameters.same_spot), -1, 1).sum()
                count += len(apart)
        if not count:
            return 0.0
        return (
            total / count * min(count / 3, 1 + count * STEP / SECONDS_PER_WITNESS, MOST_WITNESSES)
        )

    def _concurrent(self, one: Person, other: Person) -> Iterator[tuple[Track, Track]]:
        since = max(one.first.started, other.first.started)
        until = min(one.tracks[-1].started, other.tracks[-1].started)
        ours, theirs = (person.tracks_around(until, RECENT_TRACKS) for person in (one, other))
        for a in ours:
            if a.last_seen > since and a.id in self._paths:
                for b in theirs:
                    if a.camera < b.camera and a.started < b.last_seen and b.started < a.last_seen:
                        yield a, b

    def _common(self, one: Track, other: Track) -> list[int]:
        return sorted(self._paths[one.id].keys() & self._paths.get(other.id, {}).keys())

    def _stack(self, one: Track, other: Track, steps: list[int]) -> np.ndarray:
        ours, theirs = self._paths[one.id], self._paths[other.id]
        return np.array([(*ours[step], *theirs[step], one.id, other.id) for step in steps])


def _fit(correspondences: np.ndarray, parameters: MatcherParameters) -> GroundHomography | None:
    if len(correspondences) < parameters.fewest_correspondences:
        return None
    tolerance = parameters.same_spot * float(np.median(correspondences[:, 5]))
    homography, _ = cv2.findHomography(
        correspondences[:, :2], correspondences[:, 3:5], cv2.RANSAC, tolerance, maxIters=100
    )
    if homography is None or np.linalg.matrix_rank(homography) < 3:
        return None
    inverse = np.linalg.inv(homography)
    known = correspondences[_apart(homography, inverse, correspondences) < parameters.same_spot]
    if len(known) < LEAST_AGREEING * len(correspondences):
        return None
    spreads = [
        np.linalg.eigvalsh(np.cov(known[:, i : i + 2].T)).sum() ** 0.5 / known[:, i + 2].mean()
        for i in (0, 3)
    ]
    return (
        GroundHomography(homography, inverse, _familiar_patches(known))
        if min(spreads) >= LEAST_SPREAD
        else None
    )


def _apart(homography: np.ndarray, inverse: np.ndarray, correspondences: np.ndarray) -> np.ndarray:
    """Body heights between the two points of each row, averaged over the two views."""
    first, second = correspondences[:, :3], correspondences[:, 3:6]
    apart = [
        np.hypot(*(cv2.perspectiveTransform(here[None, :, :2], map_)[0] - there[:, :2]).T)
        / there[:, 2]
        for map_, here, there in ((homography, first, second), (inverse, second, first))
    ]
    return (apart[0] + apart[1]) / 2


def _patches(correspondences: np.ndarray) -> np.ndarray:
    """(2, n) the cell of each point, in a grid over its view."""
    cells = (correspondences[:, [0, 1, 3, 4]] * PATCHES).astype(int).clip(0, PATCHES - 1)
    return (cells[:, 1::2] * PATCHES + cells[:, ::2]).T + np.array([[0], [PATCHES**2]])


def _familiar_patches(known: np.ndarray) -> np.ndarray:
    """The cells in and around those that the map was made from: elsewhere it is a guess."""
    grids = np.zeros(2 * PATCHES**2, np.uint8)
    grids[_patches(known)] = 1
    return (
        np.hstack(
            [
                cv2.dilate(g, np.ones((3, 5), np.uint8)).ravel()
                for g in grids.reshape(2, PATCHES, -1)
            ]
        )
        > 0
    )
