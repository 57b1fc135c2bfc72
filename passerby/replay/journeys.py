"""Who was where and when, and where to find it in the footage."""

import sqlite3
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from passerby.replay.timeline.clips import Timeline
from passerby.replay.watched import Source
from passerby.result import Visit
from passerby_hub.store.journeys import linked_stays


def read_visits(
    db: sqlite3.Connection,
    timeline: Timeline,
    sources: Mapping[str, Sequence[Source]],
    only: int | None = None,
) -> Iterator[Visit]:
    """Everyone's, or `only` one person's."""
    for person, stay, link, by_operator in linked_stays(db, only):
        files = sources[stay.place]
        # A track's padded start may lie a little before its first file, or in a gap.
        source = files[min(bisect(files, stay.entry, key=lambda s: s.until), len(files) - 1)]
        entry = max(stay.entry, source.since)
        yield Visit(
            person,
            stay.place,
            timeline.moment(entry),
            timeline.moment(max(stay.exit, entry)),
            link,
            Path(source.path),
            round(entry - source.start, 2),
            tuple(stay.tracks),
            by_operator,
        )
