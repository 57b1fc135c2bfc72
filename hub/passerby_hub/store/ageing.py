"""Measures the age of stored data on a monotonic clock, so that a wrong date expires nothing."""

import sqlite3
import sys
import time
from dataclasses import dataclass

MARK_SECONDS = 60.0  # data outlives its time by up to this
# Downtime cannot be told from a clock that was set ahead meanwhile. Beyond this much, it counts
# only once the hub has run for this long, and the clock has not been put back.
PROBATION_SECONDS = 3600.0


@dataclass(frozen=True)
class Moment:
    wall: float
    steady: float

    @classmethod
    def now(cls) -> "Moment":
        if sys.platform == "linux":  # whose monotonic clock stops while the machine sleeps
            return cls(time.time(), time.clock_gettime(time.CLOCK_BOOTTIME))
        if sys.platform == "darwin":  # likewise
            return cls(time.time(), time.clock_gettime(time.CLOCK_MONOTONIC))
        return cls(time.time(), time.monotonic())


@dataclass(frozen=True)
class Horizon:
    """Everything stamped before `time`, or numbered up to these, is older than some span."""

    time: float
    seq: int
    track: int
    sighting: int


class StoreClock:
    """Counts the store's age on a steady clock. A mark notes, for one age, the wall time and the
    latest event, track and sighting, so that these expire by number rather than by timestamp."""

    def __init__(self, db: sqlite3.Connection, now: Moment) -> None:
        query = "SELECT age, time, downtime, probation FROM marks ORDER BY age DESC LIMIT 1"
        last = db.execute(query)
        mark: tuple[float, float, float, float] = last.fetchone() or (0, now.wall, 0, 0)
        self.age, wall, self._downtime, self._probation = mark
        self._marked = -float("inf")
        stopped = now.wall - wall
        if stopped > PROBATION_SECONDS:
            self._probation = self._probation if self._downtime else PROBATION_SECONDS
            self._downtime += stopped
        elif stopped > 0:
            self.age += stopped
        self._now = Moment(max(wall, now.wall), now.steady)

    def advance(self, db: sqlite3.Connection, now: Moment, mark_seconds: float) -> None:
        elapsed = now.steady - self._now.steady
        step = now.wall - self._now.wall - elapsed
        self._now = now
        self.age += elapsed
        if step < -1:
            self._downtime = max(self._downtime + step, 0)
        self._probation = max(self._probation - elapsed, 0)
        if not self._probation:
            self.age, self._downtime = self.age + self._downtime, 0.0
        if self.age - self._marked >= mark_seconds:
            with db:
                db.execute(
                    """INSERT OR REPLACE INTO marks SELECT ?, ?, ?, ?, last_seq, last_track,
                       (SELECT coalesce(max(id), 0) FROM sightings) FROM hub""",
                    (self.age, now.wall, self._downtime, self._probation),
                )
            self._marked = self.age

    def horizon(self, db: sqlite3.Connection, seconds: float) -> Horizon:
        then = self.age - seconds
        query = "SELECT age, time, seq, track, sighting FROM marks WHERE age <= ? ORDER BY age DESC"
        age, wall, *numbers = (
            db.execute(f"{query} LIMIT 1", (then,)).fetchone()
            or db.execute("SELECT age, time, 0, 0, 0 FROM marks ORDER BY age LIMIT 1").fetchone()
            or (self.age, self._now.wall, 0, 0, 0)
        )
        return Horizon(min(wall + then - age, self._now.wall - seconds), *numbers)

    def drop_marks(self, db: sqlite3.Connection, seconds: float) -> None:
        """Keeps those that horizons up to `seconds` need."""
        query = "DELETE FROM marks WHERE age < (SELECT max(age) FROM marks WHERE age <= ?)"
        with db:
            db.execute(query, (self.age - seconds,))
