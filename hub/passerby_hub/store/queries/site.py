"""The site in figures: visitors by the hour, flows between cameras, and dwell times."""

import sqlite3
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import groupby, pairwise
from operator import itemgetter
from statistics import quantiles
from typing import Literal

from pydantic import BaseModel

from passerby_hub.analytics.visitors import Visitors, count_visitors
from passerby_hub.analytics.visits import join_tracks, transits
from passerby_hub.store.passages import STAFF
from passerby_hub.store.queries.tracks import camera_names
from passerby_shared.errors import PasserbyError

Step = Literal["minute", "hour", "day"]
STEP_SECONDS = {"minute": 60, "hour": 3600, "day": 86400}
MAX_PERIODS = 2400  # 100 days of hours
SAMPLE_TRACKS = 10_000  # beyond this many, only a sample is read: more is exacter and slower
# Multiples of the golden ratio spread any run of numbers evenly over 0..1 (Knuth's hash).
DRAWN = "({}) * 2654435761 % 4294967296 < ?3 * 4294967296"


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
    share: (
        float  # of the tracks that were read; when under 1, counts are scaled up from that sample
    )
    stay: Seconds | None  # from a person's first sight to their last
    dwells: list[Dwell]
    flows: list[Flow]


def visitors_by_period(
    db: sqlite3.Connection, since: float, until: float, staff: bool, step: Step, zone: tzinfo
) -> list[Period]:
    """One period for each of the zone's minutes, hours or days that the range touches."""
    if (until - since) / STEP_SECONDS[step] > MAX_PERIODS:
        raise PasserbyError(f"that range has over {MAX_PERIODS} {step}s: ask for a shorter one")
    start = datetime.fromtimestamp(since, zone).replace(second=0, microsecond=0)
    start = start if step == "minute" else start.replace(minute=0)
    # Sums on a zone's times follow its clock, which suits days; shorter steps must follow UTC.
    edges = [start.replace(hour=0) if step == "day" else start.astimezone(UTC)]
    while edges[-1].timestamp() < until:
        edges.append(edges[-1] + timedelta(seconds=STEP_SECONDS[step]))
    return [
        Period(
            start=start.astimezone(zone),
            visitors=count_visitors(
                db, max(start.timestamp(), since), min(end.timestamp(), until), staff
            ),
        )
        for start, end in pairwise(edges)
    ]


def measure_traffic(db: sqlite3.Connection, since: float, until: float, staff: bool) -> Traffic:
    """From the tracks that began in the range."""
    query = "SELECT count(*) FROM tracks WHERE started >= ? AND started < ?"
    [(total,)] = db.execute(query, (since, until))
    share = SAMPLE_TRACKS / max(total, SAMPLE_TRACKS)
    # A regular may hold most of the tracks, so what is drawn is not a person but an hour of one.
    hour = "CAST((started - first_seen) / 3600 AS INTEGER) * (?3 < 1)"
    query = f"""
        SELECT person, {hour}, min(persons.last_seen, ?2) - max(first_seen, ?1),
            tracks.id, camera, started, tracks.last_seen
        FROM persons CROSS JOIN tracks ON person = persons.id
        WHERE persons.last_seen >= ?1
            AND ({DRAWN.format("persons.id")} OR persons.last_seen - first_seen >= 3600)
            AND (?4 OR persons.id NOT IN ({STAFF}))
            AND +started >= ?1 AND +started < ?2 AND {DRAWN.format(f"persons.id + {hour}")}
    """
    stays, journeys = [], []
    dwells: dict[str, list[float]] = {name: [] for name in camera_names(db)}
    rows = sorted(db.execute(query, (since, until, share, staff)), key=itemgetter(0, 5))
    for (_, nth_hour, stay), tracks in groupby(rows, itemgetter(0, 1, 2)):
        visits = join_tracks(row[3:] for row in tracks)
        if nth_hour == 0:
            stays.append(stay)
        for visit in visits:
            dwells.setdefault(visit.camera, []).append(visit.exit - visit.entry)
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
            for (a, b), s in transits(journeys).items()
        ],
    )


def _quartiles(seconds: list[float]) -> Seconds:
    low, median, high = quantiles(seconds, method="inclusive") if seconds[1:] else seconds * 3
    return Seconds(low=round(low, 2), median=round(median, 2), high=round(high, 2))
