"""The camera topology: how soon someone who left one camera turns up in another.

It is a hazard: the chance per second of turning up at that transit time, for someone who has not
turned up anywhere yet. Each arrival is shared among its candidates by their probabilities, and
divided by the time that departures spent waiting (a smoothed Nelson-Aalen estimate, fitted by
online EM). So a route that nobody takes is learned too, and so is a site where nobody returns.

Transit times fall into steps on the scale asinh(t / 2 s), which is even near zero and logarithmic
far from it. Step 0 stands for "still in view".
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import asinh, inf

import numpy as np

from passerby_hub.matching.parameters import MatcherParameters
from passerby_hub.matching.records import Track, Transit
from passerby_shared.compiled import compiled
from passerby_shared.config.rules import Route

Pair = tuple[str, str]  # origin, destination
RESUMED = ""  # the destination of a track that was lost in mid-view, and found again

UNIT_SECONDS, STEP, STEPS = 2.0, 0.1, 128
EDGES = UNIT_SECONDS * np.sinh(STEP * np.arange(STEPS))
SECONDS = np.r_[-1, (EDGES[:-1] + EDGES[1:]) / 2]  # that each step stands for
WIDTHS = np.r_[0, np.diff(EDGES)]
CLOCK_SLACK = 1.0  # seconds by which two cameras' times may disagree
SURE_SHARE = 0.85  # an arrival that is this sure of its person ends their wait
NOBODY = np.zeros(STEPS)


def transit_time(previous: Track, track: Track) -> float:
    """Negative if both were in view at once."""
    return track.started - previous.last_seen


def step_of(seconds: float) -> int:
    return 0 if seconds < 0 else min(1 + int(asinh(seconds / UNIT_SECONDS) / STEP), STEPS - 1)


@dataclass(eq=False)
class Departures:
    """The tracks that ended in one camera, or in all."""

    count: float = 0.0
    seconds_in_view: float = 0.0
    first: float = inf  # the times of the earliest and the latest
    last: float = -inf
    gone: np.ndarray = field(default_factory=NOBODY.copy)  # by step: those who turned up again

    def add(self, other: "Departures", factor: float = 1) -> None:
        self.first, self.last = min(self.first, other.first), max(self.last, other.last)
        self.count += factor * other.count
        self.seconds_in_view += factor * other.seconds_in_view
        self.gone = self.gone + factor * other.gone


class Routes:
    def __init__(self, stated: Sequence[Route], parameters: MatcherParameters) -> None:
        self.numbers: dict[str, int] = {}  # of the cameras
        self.found: dict[Pair, np.ndarray] = {}  # arrivals by step
        self.departures: dict[str, Departures] = {}
        self._all_found, self._all_departures = NOBODY.copy(), Departures()
        self._parameters = parameters
        self._stated = {route.between: route for route in stated}
        self._stated |= {(end, start): route for (start, end), route in self._stated.items()}
        self._least = {pair: _stated_hazard(route) for pair, route in self._stated.items()}
        self._guess = parameters.return_rate / (SECONDS.clip(0) + parameters.return_seconds)
        self._guess[0] *= parameters.overlap_share
        apart = STEP * (np.arange(STEPS) - np.arange(STEPS)[:, None])
        self._kernels = [np.exp(-0.5 * (apart / width) ** 2) for width in parameters.bandwidths]

    def number(self, camera: str) -> int:
        if camera not in self.numbers:
            self.numbers[camera], self.departures[camera] = len(self.numbers), Departures()
        return self.numbers[camera]

    def depart(self, track: Track) -> list[Pair]:
        """Counts a track's end. Returns the routes that forgot something."""
        end = track.last_seen
        self.add_departures(track.camera, Departures(1, end - track.started, end, end))
        full = self.departures[track.camera].count >= self._parameters.remembered_departures
        return self._forget(track.camera, 0.5) if full else []

    def add_departures(self, camera: str, departures: Departures, factor: float = 1) -> None:
        self.number(camera)
        self._all_departures.add(departures, factor)
        self.departures[camera].add(departures, factor)

    def add_found(self, pair: Pair, counts: np.ndarray) -> None:
        for camera in pair:
            self.number(camera)
        self._all_found += counts
        self.found[pair] = self.found.get(pair, NOBODY) + counts

    def learn(self, transits: Iterable[Transit], sign: int = 1) -> set[Pair]:
        """A `sign` of -1 takes them back, unless forgotten. Returns the routes that changed."""
        changed = set()
        for origin, destination, step, share in transits:
            if share > SURE_SHARE:
                change = max(sign, -self.departures[origin].gone[step])
                self.departures[origin].gone[step] += change
                self._all_departures.gone[step] += change
            if destination != RESUMED:
                if (pair := (origin, destination)) not in self.found:
                    self.found[pair] = NOBODY.copy()
                found = max(sign * share, -self.found[pair][step])
                self.found[pair][step] += found
                self._all_found[step] += found
                changed.add(pair)
        return changed

    def unlearn(self, camera: str) -> list[Pair]:
        """Forgets all routes from and to a camera. Returns them."""
        self.number(camera)
        into = [pair for pair in self.found if pair[1] == camera]
        for pair in into:
            self.add_found(pair, -self.found[pair])
        return into + self._forget(camera, 1)

    def forbids(self, previous: Track, track: Track) -> bool:
        """Whether the user ruled out going straight from one to the other in that time."""
        route = self._stated.get((previous.camera, track.camera))
        if route is None:
            return False
        least = route.seconds[0] / 2 if route.seconds else 0  # a runner halves a usual time
        apart = route.overlap is False or least > 0
        return route.never or (apart and transit_time(previous, track) < least - CLOCK_SLACK)

    def hazards(
        self, pairs: Sequence[Pair], steps: Sequence[int], besides: Iterable[Transit]
    ) -> np.ndarray:
        """Per second, for each route at its step. `besides` is what the arrival itself taught.

        A first guess is corrected by the whole site's transits near that step. Then by the
        route's: all of them, so that one which nobody takes is unlikely at any time, and those near
        the step, coarsely and finely. Each correction is (found + prior) / (expected + prior).
        """
        routes = {pair: row for row, pair in enumerate(dict.fromkeys(pairs))}
        found = np.array([*(self.found.get(pair, NOBODY) for pair in routes), self._all_found])
        for origin, destination, step, share in besides:
            found[-1, step] -= share * (destination != RESUMED)
            if (origin, destination) in routes:
                found[routes[origin, destination], step] -= share
        found = found.clip(0)
        origins = [*(self.departures[origin] for origin, _ in routes), self._all_departures]
        expected = _waiting_seconds(origins, self._all_departures.last) * self._guess
        rows, prior = [routes[pair] for pair in pairs], self._parameters.route_prior
        coarse, fine = (kernel[steps] for kernel in self._kernels)
        site = (self._kernels[0] @ found[-1] + prior) / (self._kernels[0] @ expected[-1] + prior)
        site /= len(self.numbers)
        factor = site[steps] * ((found.sum(1) + prior) / (expected @ site + prior))[rows]
        if self._least:
            least = [self._least.get(p, NOBODY)[s] for p, s in zip(pairs, steps, strict=True)]
            factor = np.maximum(factor, least / self._guess[steps])
        found, expected = found[rows], expected[rows]
        for near in (coarse, fine):
            factor *= (np.vecdot(near, found) + prior) / (
                factor * np.vecdot(near, expected) + prior
            )
        return factor * self._guess[steps]

    def _forget(self, camera: str, share: float) -> list[Pair]:
        self.add_departures(camera, self.departures[camera], -share)
        pairs = [pair for pair in self.found if pair[0] == camera]
        for pair in pairs:
            self.add_found(pair, -share * self.found[pair])
        return pairs


def _waiting_seconds(origins: Sequence[Departures], now: float) -> np.ndarray:
    """(origins, steps): the time that departures have spent in each step without turning up. Each
    origin's are taken to be spread evenly from its first to its last."""
    totals = [(o.count, o.seconds_in_view, now - o.first, o.last - o.first) for o in origins]
    waiting = np.array([each.gone for each in origins])
    _into_waiting(waiting, np.array(totals), SECONDS, WIDTHS)
    return waiting


@compiled
def _into_waiting(
    table: np.ndarray, totals: np.ndarray, seconds: np.ndarray, widths: np.ndarray
) -> None:
    """`table` comes with those who turned up in each step."""
    for row in range(len(table)):
        count, oldest, span = totals[row, 0], totals[row, 2], max(totals[row, 3], 1.0)
        table[row, 0], left = totals[row, 1], count  # whoever is still in view has yet to leave
        for step in range(1, len(seconds)):
            # Missed and doubled links make this count rough, so a tenth always wait.
            waiting = max(left - table[row, step] / 2, count / 10)
            left -= table[row, step]
            old_enough = min(max((oldest - seconds[step]) / span, 0.0), 1.0)
            table[row, step] = waiting * old_enough * widths[step]


def _stated_hazard(route: Route) -> np.ndarray:
    """Such that most of those who take the route have arrived by the end of its usual time."""
    least, most = route.seconds or (0, 0)
    least, most = least - CLOCK_SLACK, 1.1 * most + CLOCK_SLACK
    usual = (least < EDGES) & (most > EDGES - WIDTHS) & bool(route.seconds or route.overlap)
    usual[0] = bool(route.overlap)
    return usual * min(1 / (most - least), 0.1)
