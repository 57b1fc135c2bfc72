from pathlib import Path
from typing import Annotated

import typer

from passerby.cli._options import DataOption, SiteOption


def command(
    file: Annotated[Path, typer.Argument(help="The backup to write.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE.")] = False,
    site: SiteOption = None,
    data: DataOption = None,
) -> None:
    """Save a hub's store, model, keys and tokens in one file.

    The hub may be running. Only you can read the file.
    """
    from passerby.live.backups import back_up
    from passerby_shared.config.site_file import load_site

    last = back_up(load_site(site, data).data, file, overwrite)
    print(f"Saved {file}, up to event {last}.")
    print(
        "It holds pictures of people, out of the reach of expiry and `forget`: delete it in time."
    )
