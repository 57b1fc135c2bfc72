"""Writes the results that the hub's final answer gives."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path

from passerby.footage.folder import EVENTS, JOURNEYS, MANIFEST, REPORT, TRACKS, create
from passerby.footage.journeys import read_visits, write_journeys
from passerby.footage.parts import Part
from passerby.footage.report import write_report
from passerby.footage.result import Replay
from passerby.footage.timeline.clips import ORIGIN, Timeline
from passerby.footage.tracks import Persons, write_tracks
from passerby.footage.watched import Watched
from passerby_hub.visitors import count_visitors
from passerby_shared.events import Event

MANIFEST_VERSION = 1
Cameras = Mapping[str, Sequence[tuple[Part, Watched, Persons]]]


def assign_persons(db: sqlite3.Connection, parts: Sequence[tuple[Part, Watched]]) -> Cameras:
    persons: dict[tuple[str, str], dict[int, int]] = {(p.camera, p.spool): {} for p, _ in parts}
    for camera, spool, number, person in db.execute(
        "SELECT camera, spool, number, person FROM tracks"
    ):
        persons[camera, spool][number] = person
    cameras: dict[str, list[tuple[Part, Watched, Persons]]] = {}
    for part, watched in parts:
        cameras.setdefault(part.camera, []).append(
            (part, watched, persons[part.camera, part.spool])
        )
    return cameras


def write_outputs(
    results: Path,
    out: Path,
    db: sqlite3.Connection,
    timeline: Timeline,
    cameras: Cameras,
    events: Sequence[Event],
    video: bool,
) -> Replay:
    """Writes to `results`, which will become `out`."""
    watched = [part[1] for parts in cameras.values() for part in parts]
    sources = {name: [s for _, w, _ in parts for s in w.sources] for name, parts in cameras.items()}
    replay = Replay(
        out,
        timeline,
        tuple(events),
        tuple(read_visits(db, timeline, sources)),
        count_visitors(db),
        sum(source.until - source.since for part in watched for source in part.sources),
        (*timeline.notes, *(note for part in watched for note in part.notes)),
        (*timeline.unreadable, *(line for part in watched for line in part.unreadable)),
    )
    (results / TRACKS).mkdir()
    for camera, parts in cameras.items():
        write_tracks(results / TRACKS / f"{camera}.txt", [part[1:] for part in parts])
    with create(results / EVENTS) as file:
        file.writelines(
            f"{line}\n" for (line,) in db.execute("SELECT json FROM events ORDER BY seq")
        )
    write_journeys(results / JOURNEYS, replay)
    write_report(results / REPORT, replay, db, sources)
    manifest = {
        "version": MANIFEST_VERSION,
        "dated": timeline.dated,
        "origin": None if timeline.dated else ORIGIN.timestamp(),
        "video": video,
        "cameras": {name: [s._asdict() for s in files] for name, files in sources.items()},
        "notes": replay.notes,
        "unreadable": replay.unreadable,
    }
    (results / MANIFEST).write_text(json.dumps(manifest, indent=1))
    return replay
