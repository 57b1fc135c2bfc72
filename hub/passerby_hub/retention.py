"""Deletes what has outlived [keep], and what does not fit under the size cap."""

import logging
import sqlite3

from passerby_hub.hub import Hub
from passerby_hub.store import expiry, totals
from passerby_hub.store.ageing import MARK_SECONDS, Horizon, Moment, StoreClock
from passerby_shared.config.rules import Rules
from passerby_shared.config.settings import Keep
from passerby_shared.protocol.features import DESCRIPTOR_BYTES

HOUR, DAY = 3600.0, 86400.0
ROWS = 100  # in one go: more is less work in all, and a longer wait for the messages behind it
SHRINK_PAGES = 400  # in one go. As with ROWS pictures, their journal takes under 4 MB
EVERYTHING = 1 << 62

log = logging.getLogger("passerby")


class Retention:
    def __init__(self, db: sqlite3.Connection, keep: Keep, rules: Rules, now: Moment) -> None:
        self._clock = StoreClock(db, now)
        self._events = keep.events_days * DAY
        # Nothing that describes a track outlives the track's events.
        self._pictures = min(keep.pictures_days * DAY, self._events)
        self._negatives = keep.negatives_days * DAY
        self._gallery = rules.gallery_hours * HOUR
        self._erasures = max(self._events, keep.spool_hours * HOUR)
        self._room = keep.store_gigabytes * 1e9
        spans = (self._pictures, self._negatives, self._gallery, self._erasures)
        self._mark_seconds, self._longest = min(MARK_SECONDS, min(spans) / 4), max(spans)
        self._journal_stale = True  # it may hold the pages of deleted rows
        self._journal_emptied = self._warned = -DAY

    def gallery_time(self, db: sqlite3.Connection, now: Moment) -> float:
        """The time to age the gallery against: the wall clock, less any step ahead that it took."""
        self._clock.advance(db, now, self._mark_seconds)
        return self._clock.horizon(db, self._gallery).time + self._gallery

    def sweep(self, hub: Hub, now: Moment, disk_full: bool = False) -> bool:
        """Does a little of the work. Returns whether more is waiting."""
        db, clock = hub.db, self._clock
        if disk_full:  # the journal must not grow from step to step
            expiry.empty_journal(db)
        clock.advance(db, now, self._mark_seconds)
        before = db.total_changes
        hub.expire_appearances(
            expiry.old_negatives(db, clock.horizon(db, self._negatives), now.wall)
            + expiry.stuck_in_gallery(db, clock.horizon(db, self._gallery), now.wall)
        )
        pictures = expiry.delete_pictures(db, clock.horizon(db, self._pictures).sighting, ROWS)
        history = _delete_history(hub, clock.horizon(db, self._events), now)
        early = self._make_room(hub, now) if pictures < ROWS else 0
        expiry.delete_erasures(db, clock.age - self._erasures)
        clock.drop_marks(db, self._longest)
        self._journal_stale |= db.total_changes > before
        if max(pictures, history) >= ROWS or early or self._shrink(db, disk_full):
            return True
        if self._journal_stale and clock.age - self._journal_emptied >= self._mark_seconds:
            self._journal_stale, self._journal_emptied = not expiry.empty_journal(db), clock.age
        return False

    def mark_journal_stale(self) -> None:
        self._journal_stale = True

    def _make_room(self, hub: Hub, now: Moment) -> int:
        used, _ = expiry.used_and_free(hub.db)
        if (excess := int(used - self._room)) <= 0:
            return 0
        rows = min(excess // DESCRIPTOR_BYTES + 1, ROWS)
        what, count = "pictures", expiry.delete_pictures(hub.db, EVERYTHING, rows)
        if not count:
            what, count = "events", _delete_history(hub, Horizon(0, *[EVERYTHING] * 3), now)
        if count and self._clock.age - self._warned > HOUR:
            self._warned = self._clock.age
            log.warning("the store is at keep.store_gigabytes: the oldest %s go early", what)
        return count

    def _shrink(self, db: sqlite3.Connection, disk_full: bool) -> bool:
        """Gives free pages back to the disk, unless they are few and will soon be used again.
        Returns whether it gave any."""
        used, free = expiry.used_and_free(db)
        if not (free and (disk_full or free > used / 4 or used + free > self._room * 1.05)):
            return False
        expiry.shrink(db, SHRINK_PAGES)
        self._journal_stale = True
        return expiry.used_and_free(db)[1] < free


def _delete_history(hub: Hub, horizon: Horizon, now: Moment) -> int:
    """Events, and tracks that have ended."""
    events = expiry.delete_events(hub.db, horizon.seq, ROWS)
    if tracks := expiry.old_tracks(hub.db, horizon.track, ROWS):
        totals.archive(hub.db, tracks, now.wall)
        hub.expire_tracks(tracks)
    return max(events, len(tracks))
