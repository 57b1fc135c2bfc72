"""`passerby demo`."""

from pathlib import Path
from typing import Annotated

import typer

from passerby.cli._options import OverwriteOption, VideoOption
from passerby_shared.errors import PasserbyError
from passerby_shared.process import use_one_thread


def command(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder for the results. [default: passerby-demo]"),
    ] = None,
    overwrite: OverwriteOption = False,
    video: VideoOption = False,
    serve: Annotated[
        bool, typer.Option("--serve", help="Play it as live cameras in the page, until Ctrl-C.")
    ] = False,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The page's port; 0 takes any free one.")
    ] = 0,
) -> None:
    """Draw a small site, and follow its people. Needs no input and no network."""
    from passerby.live.process import prepare_process

    if serve and (overwrite or video):
        raise PasserbyError("--serve writes no replay: leave out --overwrite and --video")
    if port and not serve:
        raise PasserbyError("--port is for the live page: add --serve")
    if serve:
        stop = prepare_process()
        from passerby.demo.running import serve_demo

        serve_demo(out, port, stop)
    else:
        use_one_thread()
        from passerby.demo.running import replay_demo

        replay_demo(out, overwrite, video)
