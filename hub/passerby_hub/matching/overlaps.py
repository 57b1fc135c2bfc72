"""Where two cameras see the same floor, learned from people who were linked by their looks.

From then on, two tracks that stand on one spot at one time are one person, however dull the coat.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from passerby_hub.matching.records import Person, Track
from passerby_shared.compiled import compiled
from passerby_shared.messages import Box

STEP = 0.4  # seconds between the footprints of a path
PATH_SECONDS = 90.0  # footprints are kept this long
MOST_PAIRS, FEWEST_PAIRS = 400, 24  # of footprints, per pair of cameras
LEAST_AGREEING = 0.7  # the share of them that a map must explain
LEAST_SPREAD = 0.25  # body heights; footprints along one line fix no map
SAME_SPOT = 0.14  # body heights between two views of one person, at most
FAMILIAR = 0.8  # body heights from a known footprint, beyond which the map is a guess
STRENGTH = 3.0  # log odds of one clear footprint, for or against
SECONDS_PER_WITNESS, MOST_WITNESSES = 2.0, 3.5  # footprints close in time say the same thing
RECENT_TRACKS = 12

Pair = tuple[str, str]  # of cameras, in alphabetical order
Path = dict[int, tuple[float, float, float]]  # step number -> x, y of the feet, and the height


@dataclass(frozen=True)
class Floor:
    homography: np.ndarray  # feet in the first camera -> feet in the second
    inverse: np.ndarray
    known: np.ndarray  # (n, 6) pairs of footprints that it explains


class Overlaps:
    def __init__(self) -> None:
        self.footprints: dict[Pair, np.ndarray] = {}  # (n, 6): one person in both cameras
        self.cameras: set[str] = set()  # those that share a floor with another
        self._floors: dict[Pair, Floor] = {}
        self._paths: dict[int, Path] = {}  # by track, least lately moved first
        self._last: dict[int, tuple[float, Box]] = {}
        self._taught: dict[int, dict[int, int]] = {}  # track -> other -> the last step used

    def follow(self, track: Track, time: float, box: Box) -> None:
        """Adds the footprints up to this position."""
        since, before = self._last.pop(track.id, (time, box))
        self._last[track.id] = time, box
        path = self._paths.setdefault(track.id, {})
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

    def expire(self, now: float) -> None:
        while self._last and (oldest := next(iter(self._last.items())))[1][0] < now - PATH_SECONDS:
            self.drop(oldest[0])

    def drop(self, track: int) -> None:
        for table in (self._last, self._paths, self._taught):
            table.pop(track, None)

    def learn_from(self, person: Person) -> set[Pair]:
        """Takes in where two cameras saw this person at once. Returns the pairs that changed."""
        changed = set()
        for one, other in self._concurrent(person, person):
            taught = self._taught.setdefault(one.id, {})
            steps = [s for s in self._common(one, other) if s > taught.get(other.id, -1)]
            if len(steps) >= FEWEST_PAIRS // 4:
                taught[other.id] = steps[-1]
                pair = one.camera, other.camera
                known = self.footprints.get(pair, np.empty((0, 6)))
                self.put(pair, np.vstack((known, self._stack(one, other, steps)))[-MOST_PAIRS:])
                changed.add(pair)
        return changed

    def put(self, pair: Pair, footprints: np.ndarray) -> None:
        self.footprints[pair] = footprints
        self._floors.pop(pair, None)
        if floor := _fit(footprints):
            self._floors[pair] = floor
        self.cameras = {camera for pair in self._floors for camera in pair}

    def unlearn(self, camera: str) -> list[Pair]:
        pairs = [pair for pair in self.footprints if camera in pair]
        for pair in pairs:
            self.put(pair, np.empty((0, 6)))
        return pairs

    def log_ratio(self, probe: Person, other: Person) -> float:
        """What their places, while both were in view, say for their being one person."""
        total, count = 0.0, 0
        for a, b in (*self._concurrent(probe, other), *self._concurrent(other, probe)):
            floor = self._floors.get((a.camera, b.camera))
            if floor and (steps := self._common(a, b)):
                footprints = self._stack(a, b, steps)
                apart = _apart(floor.homography, floor.inverse, footprints)[
                    _familiar(floor.known, footprints)
                ]
                total += np.clip(STRENGTH * 2 * (1 - apart / SAME_SPOT), -STRENGTH, STRENGTH).sum()
                count += len(apart)
        if not count:
            return 0.0
        return (
            total / count * min(count / 3, 1 + count * STEP / SECONDS_PER_WITNESS, MOST_WITNESSES)
        )

    def _concurrent(self, one: Person, other: Person) -> Iterator[tuple[Track, Track]]:
        for a in one.tracks[-RECENT_TRACKS:]:
            if a.id in self._paths:
                for b in other.tracks[-RECENT_TRACKS:]:
                    if a.camera < b.camera and a.started < b.last_seen and b.started < a.last_seen:
                        yield a, b

    def _common(self, one: Track, other: Track) -> list[int]:
        return sorted(self._paths[one.id].keys() & self._paths.get(other.id, {}).keys())

    def _stack(self, one: Track, other: Track, steps: list[int]) -> np.ndarray:
        ours, theirs = self._paths[one.id], self._paths[other.id]
        return np.array([ours[step] + theirs[step] for step in steps])


def _fit(footprints: np.ndarray) -> Floor | None:
    if len(footprints) < FEWEST_PAIRS:
        return None
    tolerance = SAME_SPOT * float(np.median(footprints[:, 5]))
    homography, _ = cv2.findHomography(
        footprints[:, :2], footprints[:, 3:5], cv2.RANSAC, tolerance, maxIters=100
    )
    if homography is None or np.linalg.matrix_rank(homography) < 3:
        return None
    inverse = np.linalg.inv(homography)
    known = footprints[_apart(homography, inverse, footprints) < SAME_SPOT]
    if len(known) < LEAST_AGREEING * len(footprints):
        return None
    spreads = [
        np.linalg.eigvalsh(np.cov(known[:, i : i + 2].T)).sum() ** 0.5 / known[:, i + 2].mean()
        for i in (0, 3)
    ]
    return Floor(homography, inverse, known) if min(spreads) >= LEAST_SPREAD else None


@compiled
def _apart(homography: np.ndarray, inverse: np.ndarray, footprints: np.ndarray) -> np.ndarray:
    """Body heights between the two footprints of each row, averaged over the two views."""
    apart = np.zeros(len(footprints))
    for n in range(len(footprints)):
        for h, here, there in ((homography, 0, 3), (inverse, 3, 0)):
            x, y = footprints[n, here], footprints[n, here + 1]
            depth = h[2, 0] * x + h[2, 1] * y + h[2, 2]
            off_x = (h[0, 0] * x + h[0, 1] * y + h[0, 2]) / depth - footprints[n, there]
            off_y = (h[1, 0] * x + h[1, 1] * y + h[1, 2]) / depth - footprints[n, there + 1]
            distance = (off_x**2 + off_y**2) ** 0.5 / footprints[n, there + 2]
            apart[n] += (distance if distance < 10 else 10) / 2
    return apart


@compiled
def _familiar(known: np.ndarray, footprints: np.ndarray) -> np.ndarray:
    """Whether either footprint of each row is near one that the map was made from."""
    familiar = np.zeros(len(footprints), np.bool_)
    for n in range(len(footprints)):
        for k in range(len(known)):
            for i in (0, 3):
                off_x, off_y = (
                    known[k, i] - footprints[n, i],
                    known[k, i + 1] - footprints[n, i + 1],
                )
                familiar[n] |= off_x**2 + 9 * off_y**2 < (FAMILIAR * footprints[n, i + 2]) ** 2
    return familiar
