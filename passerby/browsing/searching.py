"""Searches a site's database from outside, whether or not its hub is running."""

from contextlib import closing
from pathlib import Path

from passerby.browsing.folders import database_in, timekeeping_of
from passerby.moments import Timekeeping
from passerby_hub.store.database import open_for_reading
from passerby_hub.store.queries.tracks import StoredTrack, camera_names, find_tracks
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.messages import LATEST_TIME


def find_seen(
    folder: Path, limit: int, camera: str | None, start: str | None, end: str | None
) -> list[StoredTrack]:
    read = timekeeping_of(folder).read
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


def track_line(track: StoredTrack, times: Timekeeping) -> str:
    when = times.write(track.started)
    seconds = (track.last_seen - track.started).total_seconds()
    return f"{when} {seconds:6.1f} s  person {track.person:<6} track {track.id:<6} {track.camera}"
