"""Lays recordings out on a timeline, and refuses to guess."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, time, tzinfo
from pathlib import Path

from passerby.replay.timeline.cameras import (
    Arrangement,
    Cameras,
    by_metadata,
    check_count,
    check_names,
    find_cameras,
)
from passerby.replay.timeline.clips import ORIGIN, Clip, Timeline, printable
from passerby.replay.timeline.finding import find_recordings
from passerby.replay.timeline.layouts import PLAIN, Label, plain_labels, read_labels
from passerby.replay.timeline.overlaps import in_order
from passerby.replay.timeline.zones import read_zone, timestamp
from passerby_edge.video.file import open_recording
from passerby_edge.video.recording import Header, Unreadable
from passerby_shared.errors import PasserbyError

ALL = "*"  # in `starts`: every camera whose files give no time
MAX_OFFSET = 100 * 366 * 86400.0  # a recorder that lost its battery starts again in 1970 or 2000


def build_timeline(
    paths: Sequence[Path],
    *,
    layout: Arrangement = "auto",
    pattern: str | None = None,
    timezone: str | tzinfo | None = None,
    starts: Mapping[str, datetime] | None = None,
    offsets: Mapping[str, float] | None = None,
    fps: float | None = None,
) -> Timeline:
    zone, starts, offsets = read_zone(timezone), starts or {}, offsets or {}
    if fps is not None and not 0.01 <= fps <= 1000:
        raise PasserbyError("--fps must be from 0.01 to 1000 frames a second")
    found, notes = find_recordings(paths)
    labels = plain_labels(found) if layout == "cameras" else read_labels(found, pattern)
    if layout != "parts":  # before any file is opened
        check_count(sum(label.layout == PLAIN for label in labels))
    headers, unreadable = _read_headers(labels, fps)
    cameras = find_cameras(labels, headers, layout)
    if ALL in starts:
        undated = {name: starts[ALL] for name, group in cameras.items() if group[0].start is None}
        starts = undated | {name: start for name, start in starts.items() if name != ALL}
    if ALL in offsets:
        raise PasserbyError("an offset is for one camera: write it as --offset door=-2.5")
    check_names(cameras, [*starts, *offsets], "--start or --offset")
    dated = _anchor(cameras, headers, starts)
    if layout == "auto" and len(cameras) > 1:
        _check_unbroken(cameras)
    clips = {}
    for name, members in cameras.items():
        laid = _lay_out(members, headers, zone)
        if not any(clip.follows for clip in laid):
            laid, dropped = in_order(members, laid, chain=layout == "parts")
            notes += dropped
        shift = offsets.get(name, 0.0)
        if not abs(shift) < MAX_OFFSET:
            raise PasserbyError(f"the offset of {name} must be a number of seconds")
        if name in starts:
            shift += timestamp(starts[name], zone, name, trust_fold=False) - laid[0].start
        clips[name] = tuple(replace(clip, start=clip.start + shift) for clip in laid)
    layouts = {name: members[0].layout for name, members in cameras.items()}
    return Timeline(_in_range(clips, dated), dated, zone, tuple(notes), tuple(unreadable), layouts)


def _read_headers(
    labels: Sequence[Label], fps: float | None
) -> tuple[dict[Path, Header], list[str]]:
    """One broken file in a day of exports is left out. A camera with nothing else is an error."""
    headers, errors = {}, {}
    for label in labels:
        try:
            headers[label.path] = open_recording(label.path, rate=fps).header()
        except Unreadable as error:
            if label.layout == PLAIN:
                raise
            errors[label] = error
    working = {(x.place, x.name) for x in labels if x.path in headers} if errors else set()
    for label, failure in errors.items():
        if (label.place, label.name) not in working:
            raise failure
    return headers, [printable(error) for error in errors.values()]


def _anchor(
    cameras: Cameras, headers: Mapping[Path, Header], starts: Mapping[str, datetime]
) -> bool:
    """Checks that all cameras are on one kind of clock, and says whether that has dates."""
    free = {name: group for name, group in cameras.items() if name not in starts}
    dated = bool(starts) or any(isinstance(g[0].start, datetime) for g in free.values())
    timed = any(isinstance(group[0].start, time) for group in free.values())
    for name, (first, *rest) in free.items():
        if dated and first.start is None and headers[first.path].created and not starts:
            cameras[name] = [by_metadata(first, headers[first.path]), *rest]
        elif not isinstance(first.start, datetime if dated else time if timed else type(None)):
            raise PasserbyError(
                f"cannot tell when {first.path} begins, though other files say: give "
                f"--start '{name}=2024-01-31 08:00:00', or --layout cameras to start all together"
            )
    days = {x.day: x.path for g in cameras.values() for x in g if isinstance(x.start, time)}
    if len(days) > 1:
        first_path, second_path, *_ = days.values()
        raise PasserbyError(
            f"cannot tell on which days {first_path} and {second_path} begin: "
            "describe their names with --pattern, or write their dates year first"
        )
    return dated


def _check_unbroken(cameras: Cameras) -> None:
    """Numbered events with no times cannot be placed against another camera's footage."""
    for first, *rest in cameras.values():
        if later := [x for x in rest if x.start is None and x.part[:1] != first.part[:1]]:
            raise PasserbyError(
                f"cannot tell how long after {first.path} comes {later[0].path}: neither has a "
                "time. Say --layout parts if they follow without a break"
            )


def _lay_out(
    labels: Sequence[Label], headers: Mapping[Path, Header], zone: tzinfo | None
) -> list[Clip]:
    clips: list[Clip] = []
    for label in labels:
        if isinstance(label.start, datetime):
            start = timestamp(label.start, zone, label.path, label.knows_fold)
        elif label.start is not None:
            start = datetime.combine(ORIGIN, label.start, ORIGIN.tzinfo).timestamp()
        else:
            start = clips[-1].end if clips else ORIGIN.timestamp()
        header, stamped = headers[label.path], label.start is not None
        follows = bool(clips) and not stamped
        clips.append(Clip(label.path, start, header.seconds, header.rate, stamped, follows))
    return clips


def _in_range(cameras: dict[str, tuple[Clip, ...]], dated: bool) -> dict[str, tuple[Clip, ...]]:
    """A negative offset moves the other cameras of an undated timeline later."""
    first = min(clips[0].start for clips in cameras.values())
    last = max(clips[-1].end for clips in cameras.values())
    if dated and not 60 <= first <= last < 2 * MAX_OFFSET:
        raise PasserbyError("the footage begins before 1970 or after 2170: correct it with --start")
    if dated or first >= ORIGIN.timestamp():
        return cameras
    shift = ORIGIN.timestamp() - first
    return {
        name: tuple(replace(clip, start=clip.start + shift) for clip in clips)
        for name, clips in cameras.items()
    }
