"""Deletes what has outlived [keep], and what does not fit under the size cap."""

import logging
import sqlite3

from passerby_hub.hub import Hub
from passerby_hub.store.ageing import MARK_SECONDS, Ageing, Horizon, Moment
from passerby_hub.store.erasure import empty_journal
from passerby_shared.config.rules import Rules
from passerby_shared.config.settings import Keep
from passerby_shared.protocol.features import DESCRIPTOR_BYTES

HOUR, DAY = 3600.0, 86400.0
ROWS = 100  # in one go: more is less work in all, and a longer wait for the messages behind it
EVERYTHING = 1 << 62

log = logging.getLogger("passerby")


class Retention:
    def __init__(self, db: sqlite3.Connection, keep: Keep, rules: Rules, now: Moment) -> None:
        self._ageing = Ageing(db, now)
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
        self._ageing.advance(db, now, self._mark_seconds)
        return self._ageing.horizon(db, self._gallery).time + self._gallery

    def sweep(self, hub: Hub, now: Moment, disk_full: bool = False) -> bool:
        """Does a little of the work. Returns whether more is waiting."""
        db, ageing = hub.db, self._ageing
        ageing.advance(db, now, self._mark_seconds)
        before = db.total_changes
        hub.expire_negatives(ageing.horizon(db, self._negatives).time)
        counts = [
            _drop_pictures(db, ageing.horizon(db, self._pictures).sighting),
            _drop_history(hub, ageing.horizon(db, self._events)),
            self._make_room(hub),
        ]
        with db:
            db.execute("DELETE FROM erasures WHERE age < ?", (ageing.age - self._erasures,))
            ageing.drop_marks(db, self._longest)
        self._journal_stale |= db.total_changes > before
        if max(counts) >= ROWS or counts[-1]:
            return True
        if self._journal_stale and ageing.age - self._journal_emptied >= self._mark_seconds:
            self._shrink(db, disk_full)
            self._journal_stale, self._journal_emptied = not empty_journal(db), ageing.age
        return False

    def doubt_journal(self) -> None:
        self._journal_stale = True

    def _make_room(self, hub: Hub) -> int:
        used, _ = _used_and_free(hub.db)
        if (excess := int(used - self._room)) <= 0:
            return 0
        rows = min(excess // DESCRIPTOR_BYTES + 1, ROWS)
        what, count = "pictures", _drop_pictures(hub.db, EVERYTHING, rows)
        if not count:
            what, count = "events", _drop_history(hub, Horizon(0, *[EVERYTHING] * 3))
        if count and self._ageing.age - self._warned > HOUR:
            self._warned = self._ageing.age
            log.warning("the store is at keep.store_gigabytes: the oldest %s go early", what)
        return count

    def _shrink(self, db: sqlite3.Connection, disk_full: bool) -> None:
        """Gives free pages back to the disk, unless they are few and will soon be used again."""
        used, free = _used_and_free(db)
        if disk_full or free > used / 4 or used + free > self._room * 1.05:
            db.executescript("PRAGMA incremental_vacuum(4096)")


def _used_and_free(db: sqlite3.Connection) -> tuple[int, int]:
    """Bytes of the database file."""
    size, pages, free = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_size", "page_count", "freelist_count")
    )
    return (pages - free) * size, free * size


def _drop_pictures(db: sqlite3.Connection, last: int, rows: int = ROWS) -> int:
    oldest = "SELECT id FROM sightings WHERE id <= ? ORDER BY id LIMIT ?"
    with db:
        return db.execute(f"DELETE FROM sightings WHERE id IN ({oldest})", (last, rows)).rowcount


def _drop_history(hub: Hub, horizon: Horizon) -> int:
    """Events, and tracks that have ended."""
    oldest = "SELECT seq FROM events WHERE seq <= ? ORDER BY seq LIMIT ?"
    with hub.db as db:
        events = db.execute(f"DELETE FROM events WHERE seq IN ({oldest})", (horizon.seq, ROWS))
    oldest = "SELECT id FROM tracks WHERE id <= ? AND ended ORDER BY id LIMIT ?"
    if tracks := [track for (track,) in db.execute(oldest, (horizon.track, ROWS))]:
        hub.expire_tracks(tracks)
    return max(events.rowcount, len(tracks))
