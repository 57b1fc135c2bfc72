"""How many different people came, and how many are in view.

A count of person ids is too high, since each missed link makes two ids of one human. So each id
counts as its novelty p, the probability that it is nobody seen earlier. Taken as independent
trials, the ids have the mean sum(p) and the variance sum(p (1 - p)).

The probabilities themselves are only roughly right on a site, and err together. So the interval
also allows for all their odds being off by one factor.
"""

import math
import sqlite3
from dataclasses import dataclass

from passerby_hub.store.passages import STAFF
from passerby_shared.protocol.messages import LATEST_TIME

DEVIATIONS = 1.96  # cover 95% of the trials' outcomes
MISCALIBRATION = 4.0  # that factor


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


def count_visitors(
    db: sqlite3.Connection, since: float = 0, until: float = LATEST_TIME, staff: bool = True
) -> Visitors:
    """The people first seen from `since` to just before `until`, with or without the staff."""
    query = f"""
        SELECT count(*), total(novelty), total(novelty * (1 - novelty)),
            total(novelty / (novelty + ?4 * (1 - novelty))),
            total(novelty / (novelty + (1 - novelty) / ?4))
        FROM persons WHERE first_seen >= ?1 AND first_seen < ?2 AND (?3 OR id NOT IN ({STAFF}))
    """
    values = since, until, staff, MISCALIBRATION
    ids, mean, variance, least, most = db.execute(query, values).fetchone()
    reach = DEVIATIONS * math.sqrt(variance)
    return Visitors(mean, max(round(least - reach), 0), min(round(most + reach), ids), ids)


def people_in_view(db: sqlite3.Connection) -> dict[str, int]:
    """By camera, for those that see anybody."""
    return dict(db.execute("SELECT camera, count(*) FROM tracks WHERE NOT ended GROUP BY camera"))
