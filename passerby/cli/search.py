"""`passerby search`: who was seen, by time and camera, by a track, or by a photo."""

from pathlib import Path
from typing import Annotated

import typer

from passerby.cli._site import TIME_HELP, DataOption, SiteOption
from passerby.cli.view import EmbedderOption
from passerby_shared.errors import PasserbyError


def command(
    photo: Annotated[
        Path | None, typer.Argument(metavar="PHOTO", help="Find the largest person in it.")
    ] = None,
    track: Annotated[int | None, typer.Option(min=1, max=1 << 62, help="Find its like.")] = None,
    camera: Annotated[str | None, typer.Option(help="List who this camera saw.")] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="TIME", help=TIME_HELP)] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="The same.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="The most results.")] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a line.")] = False,
    site: SiteOption = None,
    data: DataOption = None,
    embedder: EmbedderOption = None,
) -> None:
    """Find people by a photo, by a track, or by time and camera.

    --data may name a replay's output folder.
    """
    from passerby.browsing.folders import timekeeping_of
    from passerby.browsing.searching import find_seen, track_line
    from passerby_shared.config.site_file import load_site

    if sum(map(bool, (photo, track, camera or start or end))) > 1:
        raise PasserbyError("search by one of these: a photo, --track, or --camera and times")
    settings = load_site(site, data)
    times = timekeeping_of(settings.data)
    if sought := photo or track:
        from passerby.browsing.alike import find_alike

        lines = [
            hit.model_dump_json()
            if as_json
            else f"{hit.probability:5.3f}  {track_line(hit.track, times)}"
            for hit in find_alike(settings, sought, limit, embedder)
        ]
    else:
        tracks = find_seen(settings.data, limit, camera, start, end)
        lines = [seen.model_dump_json() if as_json else track_line(seen, times) for seen in tracks]
    typer.echo("\n".join(lines) or "Nobody was found.", err=not lines)
