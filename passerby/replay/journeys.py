"""Who was where and when, and where to find it in the footage."""

import sqlite3
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from passerby.replay.folder import create
from passerby.replay.result import Replay, Visit
from passerby.replay.timeline.clips import ORIGIN, Timeline, printable
from passerby.replay.watched import Source
from passerby_hub.analytics.visits import join_tracks
from passerby_shared.spreadsheet import csv_text

COLUMNS = ("person", "camera", "entry", "exit", "probability", "file", "offset")


def read_visits(
    db: sqlite3.Connection, timeline: Timeline, sources: Mapping[str, Sequence[Source]]
) -> Iterator[Visit]:
    query = """SELECT person, probability, id, camera, started, last_seen FROM tracks
               ORDER BY person, started, id"""
    for person, group in groupby(db.execute(query), itemgetter(0)):
        rows = list(group)
        chances = {row[2]: row[1] for row in rows if row[1] is not None}
        stays = join_tracks(row[2:] for row in rows)
        links = [next((chances[t] for t in stay.tracks if t in chances), None) for stay in stays]
        # Where two cameras overlap, the visit that began first may be the one that was linked.
        links = [None, *(links[0] if link is None else link for link in links[1:])]
        for stay, link in zip(stays, links, strict=True):
            files = sources[stay.camera]
            # A track's padded start may lie a little before its first file, or in a gap.
            source = files[min(bisect(files, stay.entry, key=lambda s: s.until), len(files) - 1)]
            entry = max(stay.entry, source.since)
            yield Visit(
                person,
                stay.camera,
                timeline.moment(entry),
                timeline.moment(max(stay.exit, entry)),
                link if link is None else round(link, 4),
                Path(source.path),
                round(entry - source.start, 2),
                tuple(stay.tracks),
            )


def write_journeys(path: Path, replay: Replay) -> None:
    def when(moment: datetime) -> str | float:
        if replay.timeline.dated:
            return moment.isoformat(timespec="milliseconds")
        return round((moment - ORIGIN).total_seconds(), 2)

    rows = (
        (
            v.person,
            v.camera,
            when(v.entry),
            when(v.exit),
            v.probability,
            printable(v.file),
            v.offset,
        )
        for v in replay.visits
    )
    with create(path) as file:
        file.write(",".join(COLUMNS) + "\r\n" + csv_text(rows))
