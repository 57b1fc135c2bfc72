from typing import Annotated

import typer

from passerby.cli._options import TIME_HELP, DataOption, SiteOption


def command(
    persons: Annotated[
        list[int] | None, typer.Argument(metavar="PERSON", help="Person numbers.")
    ] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="TIME", help=TIME_HELP)] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help='The same, or "now".')
    ] = None,
    camera: Annotated[str | None, typer.Option(help="Limit the time range to one camera.")] = None,
    site: SiteOption = None,
    data: DataOption = None,
) -> None:
    """Erase persons, or all who were seen in a time range.

    Run it on the hub's machine. --data may name a replay's output folder.
    """
    from passerby.browsing.folders import Timekeeping, timekeeping_of
    from passerby.live.forgetting import forget, request_for
    from passerby_shared.config.settings import MANIFEST
    from passerby_shared.config.site_file import load_site

    settings = load_site(site, data)
    times = timekeeping_of(settings.data)
    if settings.zone and not (settings.data / MANIFEST).exists():
        times = Timekeeping(settings.zone)  # a stopped hub's store may not have it yet
    request = request_for(persons or [], start, end, camera, times)
    receipt = forget(settings, request)
    print(f"Persons erased: {receipt.persons}. Tracks: {receipt.tracks}. Subscribers are told.")
    print("Copies that this command cannot reach:")
    for copy in receipt.copies:
        print(f"  - {copy}")
