"""`passerby view`: a replay's output in the page."""

import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from passerby.cli._options import EmbedderOption


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of a replay.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    embedder: EmbedderOption = None,
) -> None:
    """Open a replay's output in the page.

    Serves on this machine only, until Ctrl-C.
    """
    from passerby.browsing.serving import serve
    from passerby.browsing.viewing import open_replay
    from passerby_shared.config.outputs import Web

    for ending in signal.Signals:
        if ending.name in ("SIGTERM", "SIGHUP", "SIGBREAK"):  # no system has all three
            signal.signal(ending, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        open_replay(folder) as host,
        serve(host, folder, Web(port=port), embedder=embedder, recorded=True) as address,
    ):
        print(f"Open {address}", flush=True)
        while True:
            time.sleep(3600)
