"""Writes a replay's result files from its store, and rewrites them after an answer or erasure."""

import sqlite3
import threading
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from passerby.paths import PathLike, as_path
from passerby.replay.boxes import CameraBoxes
from passerby.replay.folder import BOXES, EVENTS, REPORT, TRACKS, VIDEO, create
from passerby.replay.journeys import read_visits
from passerby.replay.manifest import Manifest, TrackRows
from passerby.replay.parts import Part
from passerby.replay.report import write_report
from passerby.replay.result import Replay
from passerby.replay.tables import write_tables
from passerby.replay.timeline.clips import Timeline
from passerby.replay.timeline.zones import zone_name
from passerby.replay.tracks import revise_tracks, write_tracks
from passerby.replay.watched import Watched
from passerby_hub.store.database import DATABASE_NAME, open_for_reading
from passerby_hub.store.journeys import event_lines
from passerby_hub.store.passages import read_crossings, read_shapes, read_stays
from passerby_hub.store.queries import begin_snapshot
from passerby_hub.store.queries.tracks import persons_by_track, tracks_by_number
from passerby_hub.store.visitors import count_visitors
from passerby_shared.config.settings import MANIFEST
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.events import EVENT

_REFRESHING = threading.Lock()


def write_outputs(
    folder: Path,
    db: sqlite3.Connection,
    timeline: Timeline,
    parts: Sequence[tuple[Part, Watched]],
    video: bool,
    earlier: Path | None = None,
) -> Replay:
    """`earlier` holds the results to which these parts were added, if they were."""
    manifest = Manifest(
        timeline.dated,
        zone_name(timeline),
        video,
        [*timeline.notes],
        [*timeline.unreadable],
        {},
        {},
    )
    if earlier:
        old = Manifest.load(earlier / MANIFEST)
        manifest.notes[:0], manifest.unreadable[:0] = old.notes, old.unreadable
        manifest.cameras.update(old.cameras)
    before, persons = set(manifest.cameras), persons_by_track(db)
    for part, watched in parts:
        manifest.notes.extend(watched.notes)
        manifest.unreadable.extend(watched.unreadable)
        manifest.cameras.setdefault(part.camera, []).extend(watched.sources)
    (folder / BOXES).mkdir(0o700)
    for camera, sources in manifest.cameras.items():
        sources.sort(key=lambda source: source.since)
        stretches = [
            CameraBoxes.of(part, watched, tracks_by_number(db, camera, part.spool))
            for part, watched in parts
            if part.camera == camera
        ]
        if earlier and camera in before:
            stretches.append(CameraBoxes.load(earlier / BOXES / f"{camera}.npz"))
        manifest.tracks[camera] = _write_boxes(folder, camera, CameraBoxes.join(stretches), persons)
    cameras = {name: timeline.cameras.get(name, ()) for name in manifest.cameras}  # earlier too
    return _write_summaries(folder, db, manifest, replace(timeline, cameras=cameras))


def refresh(folder: Path, moved: Mapping[str, str] = {}) -> list[Path]:
    """Brings a replay's files up to date with its hub.db, and with footage that `moved` from one
    path to another. Returns the files that it cannot change. Leaves any other folder alone."""
    if not (folder / MANIFEST).exists():
        return []
    with _REFRESHING, closing(open_for_reading(folder / DATABASE_NAME)) as db:
        manifest = Manifest.load(folder / MANIFEST)
        begin_snapshot(db)
        persons = persons_by_track(db)
        for camera, old in manifest.tracks.items():
            rows = [(track, persons[track], frame) for track, _, frame in old if track in persons]
            if rows == list(map(tuple, old)):
                continue
            if (path := folder / BOXES / f"{camera}.npz").exists():
                _write_boxes(folder, camera, CameraBoxes.load(path), persons)
            elif (path := folder / TRACKS / f"{camera}.txt").exists():
                revise_tracks(path, old, persons)
            manifest.tracks[camera] = rows
        for sources in manifest.cameras.values():
            sources[:] = [s._replace(path=moved.get(s.path, s.path)) for s in sources]
        _write_summaries(folder, db, manifest, manifest.timeline())
    return [folder / VIDEO] if manifest.video else []


def load_replay(folder: PathLike) -> Replay:
    """A finished replay, from its output folder, with any later answers and erasures.

    Example:
        result = passerby.load_replay("result")
        print(result.visitors, len(result.boxes("door")))
    """
    out = as_path(folder)
    if not (out / MANIFEST).is_file():
        raise PasserbyError(f"{out} holds no finished replay: name a replay's output folder")
    manifest = Manifest.load(out / MANIFEST)
    with closing(open_for_reading(out / DATABASE_NAME)) as db:
        return read_replay(out, db, manifest, manifest.timeline())


def read_replay(
    folder: Path, db: sqlite3.Connection, manifest: Manifest, timeline: Timeline
) -> Replay:
    return Replay(
        tuple(map(EVENT.validate_json, event_lines(db))),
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


def _write_boxes(
    folder: Path, camera: str, boxes: CameraBoxes, persons: Mapping[int, int]
) -> TrackRows:
    boxes = boxes.only(persons)
    boxes.save(folder / BOXES / f"{camera}.npz")
    (folder / TRACKS).mkdir(0o700, exist_ok=True)
    return write_tracks(folder / TRACKS / f"{camera}.txt", boxes, persons)


def _write_summaries(
    folder: Path, db: sqlite3.Connection, manifest: Manifest, timeline: Timeline
) -> Replay:
    """Every file but the boxes and the tracks."""
    manifest.save(folder / MANIFEST)
    replay = read_replay(folder, db, manifest, timeline)
    with create(folder / EVENTS) as file:
        file.writelines(f"{line}\n" for line in event_lines(db))
    write_tables(folder, replay, bool(read_shapes(db)))
    write_report(folder / REPORT, replay, db, manifest.cameras)
    return replay
