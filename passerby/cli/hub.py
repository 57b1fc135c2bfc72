from pathlib import Path
from typing import Annotated

import typer

from passerby.cli._options import DataOption, SiteArgument


def command(
    site: SiteArgument = None,
    data: DataOption = None,
    model: Annotated[Path | None, typer.Option(help="A model from `passerby train`.")] = None,
    listen: Annotated[
        str | None,
        typer.Option(metavar="HOST[:PORT]", help="Also admit enrolled keys from the network."),
    ] = None,
) -> None:
    """Run a hub: match what workers send, and publish the events."""
    from passerby.live.process import prepare_process

    stop = prepare_process()
    from passerby.live.hosting import host
    from passerby_shared.config.watcher import SiteWatcher

    host(SiteWatcher(site, data, {"model": model, "listen": listen}), stop)
