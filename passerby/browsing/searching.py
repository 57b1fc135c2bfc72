"""Searches a site's database from outside, whether or not its hub is running."""

import re
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from passerby.browsing.folders import database_in, origin_of
from passerby.moments import read_moment
from passerby_hub.store.database import open_for_reading
from passerby_hub.web.queries.tracks import Track, camera_names, find_tracks
from passerby_shared.errors import PasserbyError
from passerby_shared.messages import LATEST_TIME


def find_seen(
    folder: Path, limit: int, camera: str | None, start: str | None, end: str | None
) -> list[Track]:
    origin = origin_of(folder)

    def read(text: str, is_end: bool) -> float:
        return read_moment(text, is_end) if origin is None else origin + _offset(text)

    since, until = read(start, False) if start else 0, read(end, True) if end else LATEST_TIME
    if since > until:
        raise PasserbyError("--from is after --to: swap them")
    with closing(open_for_reading(database_in(folder))) as db:
        if camera and camera not in (names := camera_names(db)):
            listed = ", ".join(names[:20]) or "none"
            raise PasserbyError(
                f"no camera named {camera!r} has seen anybody; these have: {listed}"
            )
        return find_tracks(db, limit, camera, since, until)


def track_line(track: Track, origin: float | None) -> str:
    if origin is None:
        when = f"{track.started.astimezone():%F %T}"
    else:
        when = str(timedelta(seconds=max(int(track.started.timestamp() - origin), 0)))
    seconds = (track.last_seen - track.started).total_seconds()
    return f"{when} {seconds:6.1f} s  person {track.person:<6} track {track.id:<6} {track.camera}"


def _offset(text: str) -> float:
    if not re.fullmatch(r"\s*\d{1,9}(:\d\d){0,2}\s*", text):
        raise PasserbyError(
            f"this footage has no dates, so write {text!r} as 0:01:30 from its start"
        )
    return sum(int(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))
