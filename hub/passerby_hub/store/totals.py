"""Counts by period: from the passages while their tracks are kept, and after that from hourly
totals, which name nobody and never expire."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta, tzinfo
from functools import partial
from itertools import dropwhile, pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from passerby_hub.analytics.periods import HOUR, Range, Step, midnight
from passerby_hub.store.passages import STAFF, read_shapes


class Measure(NamedTuple):
    """`what` is "visitors"; a line's "in", "out", "people in" or "people out"; or a zone's
    "people" or "seconds". A person counts in the first period that has them."""

    what: str
    camera: str = ""
    shape: str = ""


VISITORS = Measure("visitors")
Counts = dict[Measure, np.ndarray]
Periods = Sequence[tuple[float, float]]
MOST_TENTHS = 1_000_000  # of a second: a stay counts for 27 hours at most


def site_zone(db: sqlite3.Connection) -> tzinfo | None:
    [(name,)] = db.execute("SELECT max(zone) FROM counting")
    return name and ZoneInfo(name)


def count_periods(db: sqlite3.Connection, asked: Range, step: Step) -> Counts:
    """By minute or by hour. NaN where the tracks have expired and no total answers."""
    edges = np.array(asked.edges(step))
    counts = _count_stored(db, edges, asked.staff)
    query = "SELECT hour, figures FROM totals WHERE staff = ? AND hour > ? AND hour < ?"
    rows = db.execute(query, (asked.staff, asked.since - HOUR, asked.until)).fetchall()
    if not rows:
        return counts
    hours, middles = np.array([hour for hour, _ in rows]), (edges[:-1] + edges[1:]) / 2
    row = np.searchsorted(hours, middles, "right") - 1
    expired = np.flatnonzero((row >= 0) & (middles < hours[row] + HOUR))
    figures: list[dict] = [json.loads(rows[at][1]) if step == "hour" else {} for at in row[expired]]
    for measure, values in counts.items():
        key = "\n".join(measure)
        values[expired] = [hour.get(key, np.nan) for hour in figures]
    return counts


def has_totals(db: sqlite3.Connection, since: float, until: float) -> bool:
    query = "SELECT 1 FROM totals WHERE staff = 0 AND hour > ? AND hour < ?"
    return bool(db.execute(query, (since - HOUR, until)).fetchone())


def archive(db: sqlite3.Connection, tracks: Collection[int], now: float) -> None:
    """Call before these tracks expire. Totals the past hours of their whole days, so that
    each person counts once a day and the day's staff are still known."""
    query = "SELECT started, last_seen FROM tracks WHERE id IN (SELECT value FROM json_each(?))"
    zone = site_zone(db)
    for started, last_seen in db.execute(query, (json.dumps(list(tracks)),)).fetchall():
        if _is_totalled(db, started) and _is_totalled(db, last_seen):
            continue
        first, last = (datetime.fromtimestamp(time, zone).date() for time in (started, last_seen))
        days = Range(midnight(first, zone), midnight(last + timedelta(1), zone), False, zone)
        past = (hour for hour in days.starts("hour") if hour + HOUR <= now)
        if hours := list(dropwhile(partial(_is_totalled, db), past)):
            with db:
                for staff in True, False:
                    _save_totals(db, hours, staff)


def watched_shares(db: sqlite3.Connection, edges: Sequence[float]) -> dict[str, np.ndarray]:
    """For each camera, the share of each period for which it was working."""
    spans = defaultdict[str, list[float]](list)
    query = "SELECT * FROM coverage WHERE until > ? AND since < ?"
    for camera, *span in db.execute(query, (edges[0], edges[-1])):
        spans[camera] += span
    shares = {}
    for camera, times in spans.items():
        lengths = np.diff(times, prepend=times[0])
        lengths[::2] = 0  # the outages between
        shares[camera] = np.diff(np.interp(edges, times, lengths.cumsum())) / np.diff(edges)
    return shares


def _is_totalled(db: sqlite3.Connection, time: float) -> bool:
    return has_totals(db, time, time + 1e-3)


def _save_totals(db: sqlite3.Connection, hours: Sequence[float], staff: bool) -> None:
    counts = _count_stored(db, np.array([*hours, hours[-1] + HOUR]), staff)
    for at, hour in enumerate(hours):
        figures = {"\n".join(measure): round(values[at], 2) for measure, values in counts.items()}
        text = json.dumps(figures, separators=(",", ":"))
        db.execute("INSERT OR IGNORE INTO totals VALUES (?,?,?)", (hour, staff, text))


def _count_stored(db: sqlite3.Connection, edges: np.ndarray, staff: bool) -> Counts:
    # Staff are taken out afterwards, as SQLite would find them anew for each period.
    query = f"SELECT id, first_seen, novelty FROM persons WHERE NOT ? AND id IN ({STAFF})"
    left_out, first_seen, novelty = np.reshape(db.execute(query, (staff,)).fetchall(), (-1, 3)).T
    periods = list(pairwise(edges.tolist()))
    query = "SELECT total(novelty) FROM persons WHERE first_seen >= ? AND first_seen < ?"
    visitors = np.ravel([db.execute(query, period).fetchone() for period in periods])
    visitors -= np.histogram(first_seen, edges, weights=novelty)[0]
    counts = {VISITORS: visitors.round(6)}
    for id, shape in read_shapes(db).items():
        count = _count_line if shape.kind == "line" else _count_zone
        for what, values in count(db, id, periods, left_out.astype(int)).items():
            counts[Measure(what, shape.camera, shape.name)] = values.astype(float)
    return counts


def _count_line(
    db: sqlite3.Connection, line: int, periods: Periods, left_out: np.ndarray
) -> dict[str, np.ndarray]:
    period, signed = _read_column(db, line, periods, "person * direction")
    counts, kept = {}, ~np.isin(np.abs(signed), left_out)
    for way, own in ("in", kept & (signed > 0)), ("out", kept & (signed < 0)):
        counts[way] = np.bincount(period[own], minlength=len(periods))
        counts[f"people {way}"] = _count_newcomers(period[own], signed[own], len(periods))
    return counts


def _count_zone(
    db: sqlite3.Connection, zone: int, periods: Periods, left_out: np.ndarray
) -> dict[str, np.ndarray]:
    # One number holds both the person and the stay's tenths of a second, to spare a second scan.
    tenths = f"CAST(min(10 * (until - time) + 0.5, {MOST_TENTHS - 1}) AS INTEGER)"
    period, packed = _read_column(db, zone, periods, f"person * {MOST_TENTHS} + {tenths}")
    persons, lengths = np.divmod(packed, MOST_TENTHS)
    kept = ~np.isin(persons, left_out)
    return {
        "people": _count_newcomers(period[kept], persons[kept], len(periods)),
        "seconds": np.bincount(period[kept], lengths[kept] / 10, len(periods)),
    }


def _count_newcomers(period: np.ndarray, persons: np.ndarray, periods: int) -> np.ndarray:
    """By period, the persons whom no earlier period has."""
    return np.bincount(period[np.unique(persons, return_index=True)[1]], minlength=periods)


def _read_column(
    db: sqlite3.Connection, shape: int, periods: Periods, column: str
) -> tuple[np.ndarray, np.ndarray]:
    """Each passage's period, and a whole number of it. A period comes as one text, since rows
    would take five times as long."""
    query = "SELECT 1 FROM passages WHERE shape = ? AND time >= ? AND time < ?"
    if not periods or not db.execute(query, (shape, periods[0][0], periods[-1][1])).fetchone():
        return np.zeros(0, int), np.zeros(0, int)
    query = f"""
        SELECT (SELECT group_concat({column}) FROM passages WHERE shape = ?
                AND time >= json_extract(value, '$[0]') AND time < json_extract(value, '$[1]'))
        FROM json_each(?) ORDER BY rowid"""
    texts = [text for (text,) in db.execute(query, (shape, json.dumps(periods)))]
    lengths = [text.count(",") + 1 if text else 0 for text in texts]
    values = np.fromstring(",".join(filter(None, texts)), np.int64, sep=",")
    return np.repeat(np.arange(len(periods)), lengths), values
