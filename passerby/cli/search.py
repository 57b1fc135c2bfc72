"""`passerby search`: who was seen, by time and camera, by clothes, by a track, or by a photo."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from passerby.cli._options import TIME_HELP, DataOption, EmbedderOption, SiteOption
from passerby_shared.errors import PasserbyError


def command(
    photo: Annotated[
        Path | None, typer.Argument(metavar="PHOTO", help="Find the most visible person in it.")
    ] = None,
    pick: Annotated[int, typer.Option(min=1, help="Find another person in the photo.")] = 1,
    track: Annotated[
        int | None, typer.Option(min=1, max=1 << 62, help="Find who looks like this track.")
    ] = None,
    upper: Annotated[str | None, typer.Option(metavar="COLOUR", help="Of the top or coat.")] = None,
    lower: Annotated[
        str | None, typer.Option(metavar="COLOUR", help="Of the trousers or skirt.")
    ] = None,
    backpack: Annotated[bool, typer.Option("--backpack", help="They carry one.")] = False,
    camera: Annotated[str | None, typer.Option(help="Only whom this camera saw.")] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="TIME", help=TIME_HELP)] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="The same.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="The most results.")] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a line.")] = False,
    site: SiteOption = None,
    data: DataOption = None,
    embedder: EmbedderOption = None,
) -> None:
    """Find people by a photo, a track or their clothes, and by time and camera.

    --data may name a replay's output folder.
    """
    from passerby.browsing.searching import Search
    from passerby_hub.search import Hit
    from passerby_hub.search.clothing import Clothes, read_colour
    from passerby_hub.store.queries.tracks import StoredTrack
    from passerby_shared.config.site_file import load_site

    clothes = Clothes(read_colour(upper), read_colour(lower), backpack)
    if sum(map(bool, (photo, track, clothes.attributes))) > 1:
        raise PasserbyError("search by one of these: a photo, --track, or clothes")
    search = Search(load_site(site, data), camera, start, end, limit)
    found: Sequence[Hit | StoredTrack]
    if sought := photo or track:
        found = search.alike(sought, pick, embedder)
    else:
        found = search.dressed(clothes) if clothes.attributes else search.everyone()
    for remark in search.remarks if found else ["Nobody fits."]:
        typer.echo(remark, err=True)
    for item in found:
        typer.echo(item.model_dump_json() if as_json else search.line(item))
