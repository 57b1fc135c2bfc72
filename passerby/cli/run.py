from pathlib import Path
from typing import Annotated

import typer

from passerby.cli._site import DataOption


def command(
    site: Annotated[Path, typer.Argument(metavar="SITE.TOML", help="The site's settings.")],
    data: DataOption = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Do not print matches.")] = False,
) -> None:
    """Run a hub and a worker for each camera, until stopped."""
    from passerby.live.process import prepare_process

    stop = prepare_process()
    from passerby.live.hosting import host
    from passerby_shared.config.site_file import load_site
    from passerby_shared.errors import PasserbyError

    settings = load_site(site, data)
    if not settings.camera:
        raise PasserbyError(f"{site} has no camera: add a [[camera]] with a name and a url")
    host(settings.locally(), stop, cameras=True, matches=not quiet)
