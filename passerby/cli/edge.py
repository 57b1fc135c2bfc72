from pathlib import Path
from typing import Annotated

import typer

from passerby.cli._options import DataOption, HubOption, KeyOption


def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="URL|FILE|SITE.TOML",
            help="A camera, a device, a file to play in real time, or a site's cameras. "
            "Write a password as '${VARIABLE}' or '${file:PATH}' to keep it out of `ps`.",
        ),
    ],
    name: Annotated[
        str | None, typer.Option(help="The camera's name; of a site, the one camera to run.")
    ] = None,
    hub: HubOption = None,
    key: KeyOption = None,
    data: DataOption = None,
    udp: Annotated[bool, typer.Option("--udp", help="Take RTSP over UDP.")] = False,
    loop: Annotated[bool, typer.Option("--loop", help="Play a file again and again.")] = False,
    detector: Annotated[Path | None, typer.Option(help="Your own detector.")] = None,
    embedder: Annotated[Path | None, typer.Option(help="Your own embedder.")] = None,
    provider: Annotated[
        list[str] | None, typer.Option(help="An ONNX Runtime execution provider.")
    ] = None,
    hardware: Annotated[
        str | None, typer.Option(help="An FFmpeg device type to decode on, such as cuda.")
    ] = None,
) -> None:
    """Watch a camera, and send what it sees to a hub."""
    from passerby.live.process import prepare_process

    stop = prepare_process()
    from passerby.live.edge import choose_cameras, watch_cameras
    from passerby_shared.config.watcher import SiteWatcher

    options = {
        "transport": udp and "udp",
        "loop": loop,
        "detector": detector,
        "embedder": embedder,
        "providers": provider,
        "hardware": hardware,
    }
    is_site = source.lower().endswith(".toml") and "://" not in source
    path, url = (Path(source), None) if is_site else (None, source)
    given = {option: value for option, value in options.items() if value}
    settings = SiteWatcher(
        path, data, {"address": hub, "key": key}, lambda s: choose_cameras(s, url, name, given)
    )
    watch_cameras(settings, stop)
