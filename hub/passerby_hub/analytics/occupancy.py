"""How many people are inside the site.

A running count of entries less exits is exact until a crossing is missed, and then wrong for ever.
Re-identification gives a second estimate, which is noisy but cannot drift: whoever came in and was
not recognised leaving is still inside with a probability that falls with time. The running count
is rid of its trend against that estimate, and then held within the estimate's interval.
"""

from typing import NamedTuple

import numpy as np

LONGEST_STAY = 16 * 3600.0  # seconds: whoever came in before that has left
STEP = 120.0  # seconds between corrections
FEWEST_STAYS = 20  # of recognised visitors, before their lengths are trusted
MATURITY = 2.5  # and the site must have been watched for this many times a long stay
DEVIATIONS = 2.0  # fewer remove drift sooner, and more often spoil a count that was right
MOST_DRIFT = 0.15  # for each exit, either way: a steeper trend is more likely a change of habits
MOST_MISSED = 0.5  # exits that the interval may presume, for each one seen
JUST_NOW, LATELY = 10.0, 300.0  # seconds since someone was seen: they are inside; they may well be


class Crossings(NamedTuple):
    """Of the site's entrances, in order of time."""

    time: np.ndarray
    direction: np.ndarray  # 1 in, -1 out
    person: np.ndarray
    last_seen: np.ndarray  # of the person, by any camera


class _Entries(NamedTuple):
    """The crossings inwards, each with what became of its person."""

    time: np.ndarray
    until: np.ndarray  # their next crossing, or LONGEST_STAY later
    left: np.ndarray  # whether that was an exit
    last_seen: np.ndarray


def occupancy(crossings: Crossings, times: np.ndarray) -> np.ndarray:
    """The count at each of these rising times. `crossings` should begin a day before them."""
    if not len(crossings.time):
        return np.zeros(len(times), int)
    start, entries = crossings.time[0], _entries(crossings)
    grid = np.union1d(np.arange(start // STEP * STEP, times[-1], STEP), times)
    came, went = (
        np.searchsorted(crossings.time[crossings.direction == way], grid, "right")
        for way in (1, -1)
    )
    most = _open_at(grid, entries.time, entries.until)
    low, high, drift = np.zeros(len(grid)), most, 0.0

    stays = (entries.until - entries.time)[entries.left]
    long_stay = np.quantile(stays, 0.9) if len(stays) >= FEWEST_STAYS else np.inf
    if grid[-1] - start >= MATURITY * long_stay:
        mean, variance = _expected_inside(entries, grid)
        # Those who were inside at the start leave during the first long stay, and are no drift.
        telling = (grid > start + long_stay) & (np.diff(went, prepend=0) > 0)
        drift = _slope(went, came - went - mean, weights=telling / (variance + 1))
        reach = DEVIATIONS * np.sqrt(variance)
        low = np.maximum(mean - reach, _seen_within(JUST_NOW, entries, grid))
        high = np.maximum(mean + reach, _seen_within(LATELY, entries, grid))

    counts = _held_within(came - (1 + drift) * went, low, high, most, MOST_MISSED * went)
    # If more go out than come in, the same share of those inside came in unseen.
    counts *= 1 + max(-drift, 0)
    return np.rint(counts[np.searchsorted(grid, times)]).astype(int)


def _entries(crossings: Crossings) -> _Entries:
    order = np.argsort(crossings.person, kind="stable")
    time, direction, person, last_seen = (column[order] for column in crossings)
    has_next = np.diff(person, append=-1) == 0
    following = np.where(has_next, np.roll(time, -1), np.inf)
    until = np.minimum(following, time + LONGEST_STAY)
    left = (until == following) & (np.roll(direction, -1) < 0)
    return _Entries(*(column[direction > 0] for column in (time, until, left, last_seen)))


def _expected_inside(entries: _Entries, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance at each time, by a mixture cure model.

    S(a) is the Kaplan-Meier estimate of the share who have not been recognised leaving at an age a,
    and so S(inf) of those who never will be. Such a person is inside with the probability
    (1 - S(inf) / S(a)) / (1 - S(inf)).
    """
    ages = np.where(entries.left, entries.until, grid[-1]) - entries.time
    stays = np.sort(ages[entries.left])
    at_risk = len(ages) - np.searchsorted(np.sort(ages), stays)
    survival = np.append(1, np.cumprod(1 - 1 / at_risk))
    inside = (1 - survival[-1] / survival.clip(1e-9)) / (1 - survival[-1])

    # Each entry is paired with each time of the grid at which its stay may go on.
    first = np.searchsorted(grid, entries.time)
    lengths = np.searchsorted(grid, np.minimum(entries.until, entries.time + stays[-1])) - first
    entry = np.repeat(np.arange(len(first)), lengths)
    at = first[entry] + np.arange(len(entry)) - (lengths.cumsum() - lengths)[entry]
    p = inside[np.searchsorted(stays, grid[at] - entries.time[entry])].clip(0, 1)
    return np.bincount(at, p, len(grid)), np.bincount(at, p * (1 - p), len(grid))


def _slope(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """By weighted least squares, and within MOST_DRIFT."""
    if np.count_nonzero(weights) < 2:
        return 0.0
    x = x - np.average(x, weights=weights)
    return float(np.clip(weights @ (x * y) / (weights @ x**2), -MOST_DRIFT, MOST_DRIFT))


def _held_within(
    running: np.ndarray, low: np.ndarray, high: np.ndarray, most: np.ndarray, allowance: np.ndarray
) -> np.ndarray:
    """A count that changes as `running` does, but stays from `low` to `most`. It is also lowered to
    `high`, by no more than `allowance` in all."""
    counts, count, presumed = [], 0.0, 0.0
    steps = np.column_stack((np.diff(running, prepend=0), low, high, most, allowance))
    for change, floor, ceiling, limit, allowed in steps.tolist():
        count = min(count + change, limit)
        gone = max(min(count - ceiling, allowed - presumed), 0)
        count, presumed = max(count - gone, floor), presumed + gone
        counts.append(count)
    return np.array(counts, float)


def _seen_within(seconds: float, entries: _Entries, grid: np.ndarray) -> np.ndarray:
    seen_until = np.clip(entries.last_seen + seconds, entries.time, entries.until)
    return _open_at(grid, entries.time, seen_until)


def _open_at(times: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """How many of the intervals hold each time."""
    begun, ended = (np.searchsorted(np.sort(edge), times, "right") for edge in (starts, ends))
    return begun - ended
