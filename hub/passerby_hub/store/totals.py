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
TENTHS_BITS = 20  # hold the length of a stay of up to 29 hours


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
        period, codes = _read_packed(db, id, periods)
        kept = ~np.isin(codes >> TENTHS_BITS + 1, left_out.astype(np.int64))
        period, (who, tenths) = period[kept], np.divmod(codes[kept], 1 << TENTHS_BITS)
        cells, first = 2 * period + who % 2, np.unique(who, return_index=True)[1]
        every, once = (np.bincount(c, minlength=2 * len(periods)) for c in (cells, cells[first]))
        if shape.kind == "line":
            found = {"in": every[::2], "out": every[1::2]}
            found |= {"people in": once[::2], "people out": once[1::2]}
        else:
            found = {"people": once[::2], "seconds": np.bincount(period, tenths / 10, len(periods))}
        for what, values in found.items():
            counts[Measure(what, shape.camera, shape.name)] = values.astype(float)
    return counts


def _read_packed(
    db: sqlite3.Connection, shape: int, periods: Sequence[tuple[float, float]]
) -> tuple[np.ndarray, np.ndarray]:
    """Each passage's period; and its person, whether it is outward, and its tenths of a second,
    as the bits of one number. A period comes as one text: rows would take five times as long."""
    query = f"""
        SELECT group_concat(((2 * person + (direction < 0)) << {TENTHS_BITS})
            + iif(direction, 0, min(10 * (until - time) + 0.5, {(1 << TENTHS_BITS) - 1}) | 0))
        FROM passages WHERE shape = ? AND time >= ? AND time < ?"""
    [(oldest,)] = db.execute("SELECT min(time) FROM passages WHERE shape = ?", (shape,))
    texts = [
        db.execute(query, (shape, start, end)).fetchone()[0] if end > (oldest or 0) else None
        for start, end in periods
    ]
    lengths = [text.count(",") + 1 if text else 0 for text in texts]
    codes = np.fromstring(",".join(filter(None, texts)), np.int64, sep=",")
    return np.repeat(np.arange(len(periods)), lengths), codes
