from pathlib import Path
from typing import Annotated

import typer

from passerby.cli._options import DataOption


def command(
    site: Annotated[Path, typer.Argument(metavar="SITE.TOML", help="The site's settings.")],
    data: DataOption = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Do not print matches.")] = False,
) -> None:
    """Run a hub and a worker for each camera, until stopped."""
    from passerby.live.process import prepare_process

    stop = prepare_process()
    from passerby.live.hosting import host
    from passerby_shared.config.settings import Site
    from passerby_shared.config.watcher import SiteWatcher
    from passerby_shared.errors import PasserbyError

    def with_cameras(settings: Site) -> Site:
        if not settings.camera:
            raise PasserbyError(f"{site} has no camera: add a [[camera]] with a name and a url")
        return settings.locally()

    host(SiteWatcher(site, data, adapt=with_cameras), stop, cameras=True, matches=not quiet)
