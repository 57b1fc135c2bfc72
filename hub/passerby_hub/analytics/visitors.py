"""How many different people came.

A count of person ids is too high, since each missed link makes two ids of one human. So each id
counts as its novelty p, the probability that it is nobody seen earlier. Taken as independent
trials, the ids have the mean sum(p) and the variance sum(p (1 - p)).

The probabilities themselves are only roughly right on a site, and err together. So the interval
also allows for all their odds being off by one factor.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from passerby_hub.matching.records import MOST_FRAYED_SECONDS

DEVIATIONS = 1.96  # cover 95% of the trials' outcomes
MISCALIBRATION = 6.0  # that factor


@dataclass(frozen=True)
class Visitors:
    """An estimate of how many different people came, with its interval.

    Example:
        print(f"{result.visitors.low} to {result.visitors.high} people")
    """

    estimate: float
    low: int
    high: int
    ids: int  # the plain count


def interval(mean: float, variance: float, least: float, most: float) -> tuple[int, int]:
    """`least` and `most` are the mean with all odds divided and multiplied by MISCALIBRATION. That
    error and the trials' are independent, so they add in squares."""
    reach = DEVIATIONS * math.sqrt(variance)
    low, high = mean - math.hypot(mean - least, reach), mean + math.hypot(most - mean, reach)
    return round(low), round(high)


def most_at_once(tracks: Iterable[tuple[str, int, float, float]]) -> int:
    """The most persons in one camera at one time, given (camera, person, started, last seen).

    A moment's overlap may be the two ends of a cut, so it does not count.
    """
    changes = []
    for camera, person, started, last_seen in tracks:
        if (until := last_seen - MOST_FRAYED_SECONDS) > started:
            changes += [(camera, started, 1, person), (camera, until, -1, person)]
    in_view, most = Counter[int](), 0
    for _, _, change, person in sorted(changes):
        in_view[person] += change
        if not in_view[person]:
            del in_view[person]
        most = max(most, len(in_view))
    return most
