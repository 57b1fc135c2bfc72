"""The report of a range: visitors, lines and zones, in all, by period and by hour of the week."""

import sqlite3
from datetime import datetime

import numpy as np
from pydantic import BaseModel

from passerby_hub.analytics.periods import MAX_PERIODS, Range, Step
from passerby_hub.analytics.shapes import Shape
from passerby_hub.store.passages import read_shapes
from passerby_hub.store.totals import (
    VISITORS,
    Counts,
    Measure,
    count_periods,
    has_totals,
    watched_shares,
)
from passerby_hub.store.visitors import count_visitors
from passerby_shared.errors import PasserbyError

MAX_DAYS = 1100  # three years
Value = float | None  # None where nothing is known, as while the camera was down


class Series(BaseModel, frozen=True):
    total: Value
    values: list[Value]  # by period
    week: list[Value]  # the mean by hour of the week, from Monday 00:00; none for steps of a minute


class VisitorReport(BaseModel, frozen=True):
    estimate: Series
    low: int | None  # of the total; only while the range's tracks are kept
    high: int | None
    watched: list[float]  # the share of each period for which a camera worked


class LineReport(BaseModel, frozen=True):
    camera: str
    name: str
    entrance: bool
    inward: Series  # crossings
    outward: Series
    people_in: Value  # different people
    people_out: Value
    watched: list[float]


class ZoneReport(BaseModel, frozen=True):
    camera: str
    name: str
    staff_only: bool
    people: Series  # each in the period of their first stay
    seconds: Series  # of all stays, each in the period in which it began
    watched: list[float]


class Report(BaseModel, frozen=True):
    since: datetime
    until: datetime
    step: Step
    staff: bool  # whether they are counted
    starts: list[datetime]  # of the periods
    visitors: VisitorReport
    lines: list[LineReport]
    zones: list[ZoneReport]


class Calendar:
    """Sums the counts of a range's minutes or hours into its periods and its week."""

    def __init__(self, asked: Range, step: Step) -> None:
        self.unit: Step = "minute" if step == "minute" else "hour"
        self.starts, units = asked.starts(step), asked.starts(self.unit)
        self._period = np.searchsorted(self.starts, units, "right") - 1
        local = map(asked.moment, units if self.unit == "hour" else ())
        self._week_hour = np.array([24 * time.weekday() + time.hour for time in local], int)

    def series(self, counts: np.ndarray, watched: np.ndarray) -> Series:
        known = (counts > 0) | ((counts == 0) & (watched > 0))
        counts, week = np.where(known, counts, 0), []
        sums, units = (np.bincount(self._period, v, len(self.starts)) for v in (counts, known))
        if self.unit == "hour":
            totals, hours = (np.bincount(self._week_hour, v, 7 * 24) for v in (counts, known))
            week = _known(totals / hours.clip(1), hours)
        total = round(counts.sum(), 2) if known.any() else None
        return Series(total=total, values=_known(sums, units), week=week)

    def shares(self, watched: np.ndarray) -> list[float]:
        return (np.bincount(self._period, watched) / np.bincount(self._period)).round(3).tolist()


def read_report(db: sqlite3.Connection, asked: Range, step: Step) -> Report:
    if asked.until <= asked.since:
        raise PasserbyError("that range is empty, or has not begun: check its two ends")
    asked.check_length(step, MAX_DAYS if step == "day" else MAX_PERIODS)
    calendar = Calendar(asked, step)
    counts, edges = count_periods(db, asked, calendar.unit), np.array(asked.edges(calendar.unit))
    cameras, never = watched_shares(db, edges.tolist()), np.zeros(len(edges) - 1)
    shapes = [(shape, cameras.get(shape.camera, never)) for shape in read_shapes(db).values()]
    site_watched = np.max([_before_coverage(db, edges), *cameras.values()], axis=0)
    return Report(
        since=asked.moment(asked.since),
        until=asked.moment(asked.until),
        step=step,
        staff=asked.staff,
        starts=list(map(asked.moment, calendar.starts)),
        visitors=_visitors(db, asked, calendar, counts[VISITORS], site_watched),
        lines=[_line(s, calendar, counts, watched) for s, watched in shapes if s.kind == "line"],
        zones=[_zone(s, calendar, counts, watched) for s, watched in shapes if s.kind == "zone"],
    )


def _line(line: Shape, calendar: Calendar, counts: Counts, watched: np.ndarray) -> LineReport:
    inward, outward, people_in, people_out = (
        calendar.series(counts[Measure(what, line.camera, line.name)], watched)
        for what in ("in", "out", "people in", "people out")
    )
    return LineReport(
        camera=line.camera,
        name=line.name,
        entrance=line.marked,
        inward=inward,
        outward=outward,
        people_in=people_in.total,
        people_out=people_out.total,
        watched=calendar.shares(watched),
    )


def _zone(zone: Shape, calendar: Calendar, counts: Counts, watched: np.ndarray) -> ZoneReport:
    return ZoneReport(
        camera=zone.camera,
        name=zone.name,
        staff_only=zone.marked,
        people=calendar.series(counts[Measure("people", zone.camera, zone.name)], watched),
        seconds=calendar.series(counts[Measure("seconds", zone.camera, zone.name)], watched),
        watched=calendar.shares(watched),
    )


def _visitors(
    db: sqlite3.Connection,
    asked: Range,
    calendar: Calendar,
    counts: np.ndarray,
    watched: np.ndarray,
) -> VisitorReport:
    series, shares = calendar.series(counts, watched), calendar.shares(watched)
    if series.total is None or has_totals(db, asked.since, asked.until):
        return VisitorReport(estimate=series, low=None, high=None, watched=shares)
    whole = count_visitors(db, asked.since, asked.until, asked.staff)
    series = series.model_copy(update={"total": round(whole.estimate, 2)})
    return VisitorReport(estimate=series, low=whole.low, high=whole.high, watched=shares)


def _before_coverage(db: sqlite3.Connection, edges: np.ndarray) -> np.ndarray:
    """A database of format 1 did not note outages. Its time counts as watched, for visitors."""
    query = """SELECT (SELECT min(started) FROM tracks),
                   ifnull((SELECT min(since) FROM coverage), (SELECT max(started) FROM tracks))"""
    first, last = db.execute(query).fetchone()
    if first is None or last < first:
        return np.zeros(len(edges) - 1)
    return ((edges[1:] > first) & (edges[:-1] <= last)).astype(float)


def _known(values: np.ndarray, known: np.ndarray) -> list[Value]:
    return [value if n else None for value, n in zip(values.round(2).tolist(), known, strict=True)]
