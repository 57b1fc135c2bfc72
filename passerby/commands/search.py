"""`passerby search`: who was seen, by time and camera, by a track, or by a photo."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from passerby.commands._site import DataOption, SiteOption
from passerby.commands.view import EmbedderOption
from passerby_shared.errors import PasserbyError

if TYPE_CHECKING:
    from passerby_hub.web.queries.tracks import Track

Moment = Annotated[
    datetime | None,
    typer.Option(
        parser=datetime.fromisoformat,
        metavar="TIME",
        help="Such as '2026-05-01 14:30': local time unless it has an offset.",
    ),
]


def command(
    photo: Annotated[Path | None, typer.Argument(help="Find the largest person in it.")] = None,
    track: Annotated[int | None, typer.Option(min=1, max=1 << 62, help="Find its like.")] = None,
    camera: Annotated[str | None, typer.Option(help="List who this camera saw.")] = None,
    since: Moment = None,
    until: Moment = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="The most results.")] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a line.")] = False,
    site: SiteOption = None,
    data: DataOption = None,
    embedder: EmbedderOption = None,
) -> None:
    """Find people by a photo, by a track, or by time and camera.

    --data may name a replay's output folder.
    """
    from passerby_shared.site_file import load_site

    if sum(map(bool, (photo, track, camera or since or until))) > 1:
        raise PasserbyError("search by one of these: a photo, --track, or --camera and times")
    settings = load_site(site, data)
    if sought := photo or track:
        from passerby.browsing.searching import find_alike

        hits = find_alike(settings, sought, limit, embedder)
        lines = [
            hit.model_dump_json() if as_json else f"{hit.probability:5.3f}  {_line(hit.track)}"
            for hit in hits
        ]
    else:
        tracks = _seen(settings.data, limit, camera, since, until)
        lines = [found.model_dump_json() if as_json else _line(found) for found in tracks]
    typer.echo("\n".join(lines) or "Nobody was found.", err=not lines)


def _seen(
    folder: Path, limit: int, camera: str | None, since: datetime | None, until: datetime | None
) -> "list[Track]":
    from contextlib import closing

    from passerby.browsing.folders import database_in
    from passerby_hub.store.database import open_for_reading
    from passerby_hub.web.queries.tracks import camera_names, find_tracks

    with closing(open_for_reading(database_in(folder))) as db:
        if camera and camera not in (names := camera_names(db)):
            raise PasserbyError(f"there is no camera {camera!r}: there are {', '.join(names[:20])}")
        return find_tracks(db, limit, camera, since, until)


def _line(track: "Track") -> str:
    seconds = (track.last_seen - track.started).total_seconds()
    when = f"{track.started.astimezone():%F %T} {seconds:6.1f} s"
    return f"{when}  person {track.person:<6} track {track.id:<6} {track.camera}"
