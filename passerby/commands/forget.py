from typing import Annotated

import typer

from passerby.commands._site import DataOption, SiteOption

_TIME = 'Such as "2026-03-01 14:30", in this machine\'s zone unless it names one.'


def command(
    persons: Annotated[
        list[int] | None, typer.Argument(metavar="PERSON", help="Person numbers.")
    ] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="TIME", help=_TIME)] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help='The same, or "now".')
    ] = None,
    camera: Annotated[str | None, typer.Option(help="Limit the time range to one camera.")] = None,
    site: SiteOption = None,
    data: DataOption = None,
) -> None:
    """Erase persons, or all who were seen in a time range. Run it on the hub's machine."""
    from passerby.live.forgetting import forget, request_for
    from passerby_shared.site_file import load_site

    receipt = forget(load_site(site, data), request_for(persons or [], start, end, camera))
    print(f"Erased {receipt.persons} persons and {receipt.tracks} tracks. Subscribers are told.")
    print("Copies that this command cannot reach:")
    for copy in receipt.copies:
        print(f"  - {copy}")
