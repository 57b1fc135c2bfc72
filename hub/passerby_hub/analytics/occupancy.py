"""How many people are inside the site.

A running count of entries less exits is exact until a crossing is missed, and then wrong for ever.
Re-identification gives a second estimate, which is noisy but cannot drift: of those who came in
and were not recognised leaving, each is still inside with a probability that falls with time, as
the stays of the recognised show. The running count is held within that estimate's interval.
"""

from typing import NamedTuple

import numpy as np

LONGEST_STAY = 16 * 3600.0  # seconds: whoever came in before that has left
STEP = 120.0  # seconds between corrections
FEWEST_STAYS = 20  # that must be known before they are trusted,
MATURITY = 2.5  # and the site watched for this many times a long one
DEVIATIONS = 2.0  # fewer remove drift sooner, and more often spoil a count that was right
STRETCH = 1.05  # how much longer than the recognised the others may stay: short stays link best
MOST_MISSED = 0.5  # exits that may be presumed, for each one seen
LATELY = 300.0  # seconds: someone whom a camera saw this recently has not slipped out


class Crossings(NamedTuple):
    """Of the site's entrances, in order of time."""

    time: np.ndarray
    direction: np.ndarray  # 1 in, -1 out
    person: np.ndarray
    last_seen: np.ndarray  # of the person, by any camera


def occupancy(crossings: Crossings, times: np.ndarray) -> np.ndarray:
    """The count at each of these rising times. `crossings` should begin a day before them."""
    time, direction = crossings.time, crossings.direction
    if not len(time):
        return np.zeros(len(times), int)
    grid = np.union1d(np.arange(time[0] // STEP * STEP, times[-1], STEP), times)
    done = np.searchsorted(time, grid, "right")
    changes = np.diff(np.append(0, direction.cumsum())[done], prepend=0)
    exits = np.append(0, (direction < 0).cumsum())[done]
    low, high, most = _bounds(crossings, grid).tolist()
    counts, count, presumed = [], 0, 0
    for at, change in enumerate(changes.tolist()):
        count = min(count + change, most[at])
        gone = max(min(count - high[at], int(MOST_MISSED * exits[at]) - presumed), 0)
        count, presumed = max(count - gone, low[at]), presumed + gone
        counts.append(count)
    return np.array(counts)[np.searchsorted(grid, times)]


def _bounds(crossings: Crossings, grid: np.ndarray) -> np.ndarray:
    """(3, times): the two ends of the interval, and the most who can be inside."""
    order = np.argsort(crossings.person, kind="stable")
    time, direction, person, last_seen = (column[order] for column in crossings)
    has_next = np.diff(person, append=-1) == 0
    until = np.where(has_next, np.roll(time, -1), np.inf)  # the person's next crossing
    linked = (has_next & (np.roll(direction, -1) < 0))[direction > 0]
    entry, until, last_seen = (column[direction > 0] for column in (time, until, last_seen))
    stays = np.sort((until - entry)[linked])
    until = np.minimum(until, entry + LONGEST_STAY)
    most = _open_at(grid, entry, until)
    long = np.quantile(stays, 0.9) if len(stays) >= FEWEST_STAYS else np.inf
    if grid[-1] - crossings.time[0] < MATURITY * long:
        return np.array([0 * most, most, most])
    unrecognised = 1 - linked[entry <= max(grid[-1] - long, entry.min())].mean()
    # An element for each entry at each time of the grid at which its stay may go on.
    first = np.searchsorted(grid, entry)
    lengths = np.searchsorted(grid, np.minimum(until, entry + STRETCH * stays[-1])) - first
    at = np.arange(lengths.sum()) + np.repeat(first - lengths.cumsum() + lengths, lengths)
    age = grid[at] - np.repeat(entry, lengths)

    def bound(stretch: float, deviations: float) -> np.ndarray:
        staying = 1 - np.searchsorted(stays, age / stretch) / len(stays)
        inside = staying / np.maximum(staying + (1 - staying) * unrecognised, 1e-9)
        mean, variance = (np.bincount(at, v, len(grid)) for v in (inside, inside * (1 - inside)))
        return np.rint(mean + deviations * np.sqrt(variance)).astype(int)

    seen = _open_at(grid, entry, np.clip(last_seen + LATELY, entry, until))
    high = np.maximum(bound(STRETCH, DEVIATIONS), seen)
    return np.array([bound(1, -DEVIATIONS).clip(0), high, most])


def _open_at(times: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """How many of the intervals hold each time."""
    begun, ended = (np.searchsorted(np.sort(edge), times, "right") for edge in (starts, ends))
    return begun - ended
