"""How long people take from one camera to another: learned from links, or stated by the user.

A transit time is the seconds from one track's end to the next one's start: negative if both
cameras saw the person at once. Times are compared on the scale asinh(t / 2 s), which is even near
zero and logarithmic far from it.
"""

from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np

from passerby_hub.matching.records import Track
from passerby_shared.compiled import compiled
from passerby_shared.config.rules import Route

UNIT_SECONDS, STEP, LOWEST, HIGHEST = 2.0, 0.05, -7.0, 12.0
GRID = np.arange(LOWEST, HIGHEST, STEP) + STEP / 2
GRID_SECONDS = UNIT_SECONDS * np.sinh(GRID)
SECONDS_PER_STEP = UNIT_SECONDS * np.cosh(GRID) * STEP

REMEMBERED = 400  # departures from a camera; then the older half is forgotten
LINKED_SHARE = 0.5  # of departures, where people do turn up again
PRIOR_LINKS = 4.0  # the weight of the first guess against the links made from a camera
STATED_LINKS = 20.0  # the weight of a route that the user stated
PATIENCE_SECONDS = 30.0  # in the first guess, all transit times up to about this are alike
OVERLAP_SHARE = 0.5  # the first guess's density for someone still in view elsewhere
NARROWEST, WIDEST = 0.07, 0.5  # bandwidths
STRAGGLERS, STRAGGLING = 0.25, 1.0  # the share of each link that is spread wide, and how wide
CLOCK_SLACK = 1.0  # seconds by which two cameras' times may disagree

_guess = np.interp(GRID_SECONDS, (-2, 0), (OVERLAP_SHARE, 1)) / (
    abs(GRID_SECONDS) + PATIENCE_SECONDS
)
FIRST_GUESS = _guess / (_guess @ SECONDS_PER_STEP)  # per second


class Transit(NamedTuple):
    """What one link taught. Its tracks are 0 where they were not stored."""

    seconds: float
    previous: int
    track: int


def transit_time(previous: Track, track: Track) -> float:
    return track.started - previous.last_seen


class Routes:
    def __init__(self, stated: Sequence[Route]) -> None:
        self.numbers: dict[str, int] = {}  # of the cameras
        self.transits: dict[tuple[str, str], list[Transit]] = {}
        self._stated = {route.between: route for route in stated}
        self._stated |= {(end, start): route for (start, end), route in self._stated.items()}
        self._tables: dict[str, dict[int, np.ndarray]] = {}  # links per second, by end and start
        self.departures = np.zeros(0)  # from each camera
        self._stated_links = np.zeros(0)
        for pair, route in self._stated.items():
            self._tabulate(pair)
            self._stated_links[self.numbers[pair[0]]] += STATED_LINKS * bool(
                route.seconds or route.overlap
            )

    def number(self, camera: str) -> int:
        if camera not in self.numbers:
            self.numbers[camera] = len(self.numbers)
            self.departures = np.append(self.departures, 0)
            self._stated_links = np.append(self._stated_links, 0)
        return self.numbers[camera]

    def learn(self, pair: tuple[str, str], transits: Sequence[Transit]) -> None:
        self.transits[pair] = [*self.transits.get(pair, ()), *transits][-REMEMBERED:]
        self._tabulate(pair)

    def depart(self, camera: str) -> list[tuple[str, str]]:
        """Counts a track's end. Returns the routes that forgot something."""
        origin = self.number(camera)
        self.departures[origin] += 1
        if self.departures[origin] < REMEMBERED:
            return []
        self.departures[origin] /= 2
        pairs = [(camera, end) for end in self.numbers if self.transits.get((camera, end))]
        for pair in pairs:
            del self.transits[pair][: (len(self.transits[pair]) + 1) // 2]
            self._tabulate(pair)
        return pairs

    def unlearn(self, camera: str) -> list[tuple[str, str]]:
        number = self.number(camera)  # a new camera replaces the array
        self.departures[number] = 0
        pairs = [pair for pair in self.transits if camera in pair]
        for pair in pairs:
            del self.transits[pair]
            self._tabulate(pair)
        return pairs

    def unlink(self, one: Set[int], other: Set[int]) -> list[tuple[str, str]]:
        """Forgets the transits between two sets of tracks. Returns the routes that changed."""
        both, pairs = one | other, []
        for pair, transits in self.transits.items():
            kept = [
                t
                for t in transits
                if not (t.track in both and t.previous in (other if t.track in one else one))
            ]
            if len(kept) < len(transits):
                self.transits[pair] = kept
                self._tabulate(pair)
                pairs.append(pair)
        return pairs

    def forbids(self, previous: Track, track: Track) -> bool:
        """Whether the user ruled out going straight from one to the other in that time."""
        route = self._stated.get((previous.camera, track.camera))
        if route is None:
            return False
        least = route.seconds[0] / 2 if route.seconds else 0  # a runner halves a usual time
        apart = route.overlap is False or least > 0
        return route.never or (apart and track.started - previous.last_seen < least - CLOCK_SLACK)

    def origins(self, camera: str) -> np.ndarray:
        """For each camera's number, whether a learned or stated route leads from it to this one."""
        routed = np.zeros(len(self.numbers), bool)
        routed[list(self._tables.get(camera, ()))] = True
        return routed

    def densities(self, origins: np.ndarray, seconds: np.ndarray, camera: str) -> np.ndarray:
        """The chance per second that someone who does turn up again does so here and now."""
        learned = self._tables.get(camera, {})
        index = np.full(len(self.numbers), -1)
        index[list(learned)] = range(len(learned))
        tables = np.array(list(learned.values())).reshape(-1, len(GRID))
        guess = FIRST_GUESS * (PRIOR_LINKS / len(self.numbers))
        return _densities(
            origins,
            seconds,
            index,
            tables,
            guess,
            LINKED_SHARE * self.departures + self._stated_links + PRIOR_LINKS,
        )

    def _tabulate(self, pair: tuple[str, str]) -> None:
        origin, _ = map(self.number, pair)
        seconds = np.array([transit.seconds for transit in self.transits.get(pair, ())])
        counts = _smooth(np.arcsinh(seconds / UNIT_SECONDS))
        route = self._stated.get(pair)
        if route and (route.seconds or route.overlap):
            least, most = route.seconds or (0, 0)
            inside = (least - CLOCK_SLACK < GRID_SECONDS) & (
                1.1 * most + CLOCK_SLACK > GRID_SECONDS
            )
            stated = (
                (inside | (GRID_SECONDS < 0) & bool(route.overlap)) * FIRST_GUESS * SECONDS_PER_STEP
            )
            counts += STATED_LINKS * stated / (stated.sum() or 1)
        self._tables.setdefault(pair[1], {})[origin] = counts / SECONDS_PER_STEP


def _smooth(points: np.ndarray) -> np.ndarray:
    """Counts on the grid. Each point spreads about as far as its nearest few neighbours."""
    if not len(points):
        return np.zeros(len(GRID))
    points = points.clip(GRID[0], GRID[-1])
    rank = max(round(len(points) ** 0.5), 2)
    apart = np.sort(abs(points - points[:, None]), axis=1)
    reach = apart[:, rank] if rank < len(points) else np.full(len(points), WIDEST)
    widths = reach.clip(NARROWEST, WIDEST)[:, None]
    return (1 - STRAGGLERS) * _bumps(points, widths) + STRAGGLERS * _bumps(points, STRAGGLING)


def _bumps(points: np.ndarray, widths: np.ndarray | float) -> np.ndarray:
    bumps = np.exp(-0.5 * ((GRID - points[:, None]) / widths) ** 2)
    return (bumps / bumps.sum(axis=1, keepdims=True)).sum(axis=0)


@compiled
def _densities(
    origins: np.ndarray,
    seconds: np.ndarray,
    index: np.ndarray,
    tables: np.ndarray,
    guess: np.ndarray,
    totals: np.ndarray,
) -> np.ndarray:
    densities = np.zeros(len(origins))
    for i in range(len(origins)):
        if seconds[i] == seconds[i]:  # not NaN
            half = abs(seconds[i]) / UNIT_SECONDS
            point = np.sign(seconds[i]) * np.log(half + np.sqrt(half * half + 1))
            step = min(max(int((point - LOWEST) / STEP), 0), len(guess) - 1)
            route = index[origins[i]]
            learned = tables[route, step] if route >= 0 else 0.0
            densities[i] = (learned + guess[step]) / totals[origins[i]]
    return densities
