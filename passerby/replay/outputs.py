"""Writes the results that the hub's answer gives, and again when that answer has changed."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from passerby.replay.folder import EVENTS, JOURNEYS, MANIFEST, REPORT, TRACKS, VIDEO, create
from passerby.replay.journeys import read_visits, write_journeys
from passerby.replay.manifest import Manifest
from passerby.replay.parts import Part
from passerby.replay.report import write_report
from passerby.replay.result import Replay
from passerby.replay.tables import write_passages
from passerby.replay.timeline.clips import Timeline
from passerby.replay.timeline.zones import zone_name
from passerby.replay.tracks import Persons, revise_tracks, write_tracks
from passerby.replay.watched import Watched
from passerby_hub.analytics.visitors import count_visitors
from passerby_hub.store.database import DATABASE_NAME, open_for_reading
from passerby_hub.store.passages import read_crossings, read_shapes, read_stays
from passerby_shared.protocol.events import EVENT

Cameras = Mapping[str, Sequence[tuple[Part, Watched, Persons]]]


def assign_persons(db: sqlite3.Connection, parts: Sequence[tuple[Part, Watched]]) -> Cameras:
    persons = defaultdict[tuple[str, str], dict[int, tuple[int, int]]](dict)
    query = "SELECT camera, spool, number, id, person FROM tracks"
    for camera, spool, number, track, person in db.execute(query):
        persons[camera, spool][number] = (track, person)
    cameras = defaultdict(list)
    for part, watched in parts:
        cameras[part.camera].append((part, watched, persons[part.camera, part.spool]))
    return cameras


def write_outputs(
    folder: Path, db: sqlite3.Connection, timeline: Timeline, cameras: Cameras, video: bool
) -> Replay:
    watched = [part[1] for parts in cameras.values() for part in parts]
    (folder / TRACKS).mkdir(0o700)
    manifest = Manifest(
        timeline.dated,
        zone_name(timeline),
        video,
        [*timeline.notes, *(note for part in watched for note in part.notes)],
        [*timeline.unreadable, *(line for part in watched for line in part.unreadable)],
        {name: [s for _, w, _ in parts for s in w.sources] for name, parts in cameras.items()},
        {
            name: write_tracks(folder / TRACKS / f"{name}.txt", [part[1:] for part in parts])
            for name, parts in cameras.items()
        },
    )
    return _write_the_rest(folder, db, manifest, timeline)


def refresh(folder: Path) -> list[Path]:
    """Brings a replay's files up to date with its hub.db, after someone was forgotten or a link
    was judged. Returns those that it cannot change. Leaves any other folder alone."""
    if not (folder / MANIFEST).exists():
        return []
    manifest = Manifest.load(folder / MANIFEST)
    with closing(open_for_reading(folder / DATABASE_NAME)) as db:
        db.execute("BEGIN")  # one view of it for all the files
        persons = dict(db.execute("SELECT id, person FROM tracks"))
        tracks = {
            name: revise_tracks(folder / TRACKS / f"{name}.txt", rows, persons)
            for name, rows in manifest.tracks.items()
        }
        _write_the_rest(folder, db, replace(manifest, tracks=tracks), manifest.timeline())
    return [folder / VIDEO] if manifest.video else []


def _write_the_rest(
    folder: Path, db: sqlite3.Connection, manifest: Manifest, timeline: Timeline
) -> Replay:
    manifest.save(folder / MANIFEST)
    lines = [line for (line,) in db.execute("SELECT json FROM events ORDER BY seq")]
    replay = Replay(
        tuple(map(EVENT.validate_json, lines)),
        tuple(read_visits(db, timeline, manifest.cameras)),
        count_visitors(db, staff=False),
        tuple(read_crossings(db, timeline.moment)),
        tuple(read_stays(db, timeline.moment)),
        folder,
        timeline,
        sum(source.until - source.since for files in manifest.cameras.values() for source in files),
        tuple(manifest.notes),
        tuple(manifest.unreadable),
    )
    with create(folder / EVENTS) as file:
        file.writelines(f"{line}\n" for line in lines)
    write_journeys(folder / JOURNEYS, replay)
    write_passages(folder, replay, bool(read_shapes(db)))
    write_report(folder / REPORT, replay, db, manifest.cameras)
    return replay
