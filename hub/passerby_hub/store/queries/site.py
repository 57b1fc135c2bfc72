"""Visitors with their intervals, flows between cameras, dwell times in them, and every track."""

import sqlite3
from datetime import datetime
from itertools import groupby, pairwise
from operator import itemgetter
from statistics import quantiles

from pydantic import BaseModel

from passerby_hub.analytics.periods import Range, Step
from passerby_hub.analytics.visitors import Visitors
from passerby_hub.analytics.visits import direct_transits, join_tracks
from passerby_hub.store.passages import STAFF
from passerby_hub.store.queries.places import SAMPLED
from passerby_hub.store.queries.tracks import camera_names
from passerby_hub.store.visitors import count_visitors

SAMPLE_TRACKS = 4000  # beyond this many, only a sample is read: more is more exact, and slower
EXPORT_BATCH = 2000  # tracks read in one snapshot


class Seconds(BaseModel, frozen=True):
    """Half of the cases lie between `low` and `high`."""

    low: float
    median: float
    high: float


class Period(BaseModel, frozen=True):
    start: datetime
    visitors: Visitors


class Dwell(BaseModel, frozen=True):
    camera: str
    visits: int
    seconds: Seconds | None


class Flow(BaseModel, frozen=True):
    origin: str
    destination: str
    count: int
    seconds: Seconds  # 0 where both cameras saw the person at once


class Traffic(BaseModel, frozen=True):
    share: float  # of the tracks that were read; counts are scaled up from that sample
    stay: Seconds | None  # from a person's first sight to their last
    dwells: list[Dwell]
    flows: list[Flow]


def visitor_periods(db: sqlite3.Connection, asked: Range, step: Step) -> list[Period]:
    """One period for each of the zone's minutes, hours or days that the range touches."""
    asked.check_length(step)
    counts = [count_visitors(db, *period, asked.staff) for period in pairwise(asked.edges(step))]
    return [
        Period(start=asked.moment(start), visitors=visitors)
        for start, visitors in zip(asked.starts(step), counts, strict=True)
    ]


def tracks_after(db: sqlite3.Connection, asked: Range, after: tuple[float, int]) -> list[tuple]:
    """The next (id, person, camera, started, last seen, probability, who linked it) after that
    start and id."""
    query = f"""
        SELECT id, person, camera, started, last_seen, probability,
            CASE WHEN by_operator THEN 'operator' WHEN probability NOT NULL THEN 'hub' END
        FROM tracks WHERE (started, id) > (?, ?) AND started < ? AND (? OR person NOT IN ({STAFF}))
        ORDER BY started, id LIMIT {EXPORT_BATCH}
    """
    return db.execute(query, (*after, asked.until, asked.staff)).fetchall()


def measure_traffic(db: sqlite3.Connection, asked: Range) -> Traffic:
    """From the tracks that began in the range."""
    query = "SELECT count(*) FROM tracks WHERE started >= ? AND started < ?"
    [(total,)] = db.execute(query, (asked.since, asked.until))
    share = SAMPLE_TRACKS / max(total, SAMPLE_TRACKS)
    # A regular may hold most of the tracks, so the unit sampled is one person's hour.
    hour = "CAST((started - first_seen) / 3600 AS INTEGER) * (:share < 1)"
    no_index = "+" if share < 0.05 else ""  # for so long a range, a plain scan is faster
    query = f"""
        SELECT person, {hour}, min(persons.last_seen, :until) - max(first_seen, :since),
            tracks.id, camera, started, tracks.last_seen
        FROM persons CROSS JOIN tracks ON person = persons.id
        WHERE {no_index}persons.last_seen >= :since
            AND ({SAMPLED.format("persons.id")} OR persons.last_seen - first_seen >= 3600)
            AND (:staff OR persons.id NOT IN ({STAFF}))
            AND +started >= :since AND +started < :until
            AND {SAMPLED.format(f"persons.id + {hour}")}
    """
    stays, journeys = [], []
    dwells: dict[str, list[float]] = {name: [] for name in camera_names(db)}
    rows = sorted(db.execute(query, vars(asked) | {"share": share}), key=itemgetter(0, 5))
    for (_, nth_hour, stay), tracks in groupby(rows, itemgetter(0, 1, 2)):
        visits = join_tracks(row[3:] for row in tracks)
        if nth_hour == 0:
            stays.append(stay)
        for visit in visits:
            dwells.setdefault(visit.place, []).append(visit.exit - visit.entry)
        journeys.append(visits)
    return Traffic(
        share=share,
        stay=_quartiles(stays) if stays else None,
        dwells=[
            Dwell(camera=name, visits=round(len(s) / share), seconds=_quartiles(s) if s else None)
            for name, s in dwells.items()
        ],
        flows=[
            Flow(origin=a, destination=b, count=round(len(s) / share), seconds=_quartiles(s))
            for (a, b), s in direct_transits(journeys, asked.zone).items()
        ],
    )


def _quartiles(seconds: list[float]) -> Seconds:
    low, median, high = quantiles(seconds, method="inclusive") if seconds[1:] else seconds * 3
    return Seconds(low=round(low, 2), median=round(median, 2), high=round(high, 2))
