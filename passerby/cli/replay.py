"""`passerby replay`."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import typer

from passerby.cli._options import OverwriteOption, SiteOption, VideoOption
from passerby_shared.errors import PasserbyError
from passerby_shared.process import use_one_thread

PARTLY_READ = 3  # exit status: the results are whole, but for files that could not be read
Value = TypeVar("Value")


def _option(text: str, metavar: str, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


def command(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH", help="Video files, or folders of them.")
    ],
    out: Annotated[Path, _option("The folder for the results.", "DIR")],
    overwrite: OverwriteOption = False,
    add: Annotated[
        bool, typer.Option("--add", help="Add new footage to the replay in --out.")
    ] = False,
    video: VideoOption = False,
    timezone: Annotated[
        str | None, _option("The zone of times in file names. [default: this machine's]", "ZONE")
    ] = None,
    start: Annotated[
        list[str] | None,
        _option("When a camera begins, as 'door=2024-01-31 08:00:00'.", "[CAMERA=]TIME"),
    ] = None,
    offset: Annotated[
        list[str] | None, _option("Seconds to add to a camera's times.", "CAMERA=SECONDS")
    ] = None,
    layout: Annotated[
        Literal["auto", "cameras", "parts", "metadata"],
        typer.Option(
            help="cameras: each file is one, and all start together. parts: numbered files follow "
            "each other. metadata: each file starts at its creation time."
        ),
    ] = "auto",
    pattern: Annotated[
        str | None, _option("How the files are named, as '{camera}_%d%m%Y_%H%M%S'.", "PATTERN")
    ] = None,
    fps: Annotated[
        float | None, _option("The real frame rate, as of a time-lapse or numbered frames.", "RATE")
    ] = None,
    site: SiteOption = None,
    least_probability: Annotated[
        float | None, _option("How sure a link must be. [default: 0.9]", "P")
    ] = None,
    model: Annotated[Path | None, _option("A model from `passerby train`.", "FILE")] = None,
    detector: Annotated[Path | None, _option("Your own detector.", "FILE")] = None,
    embedder: Annotated[Path | None, _option("Your own embedder.", "FILE")] = None,
    provider: Annotated[
        list[str] | None, _option("An ONNX Runtime provider, such as cuda.", "NAME")
    ] = None,
    hardware: Annotated[str | None, _option("A device to decode on, such as cuda.", "NAME")] = None,
    workers: Annotated[int | None, _option("Cores to use. [default: all]", "N")] = None,
    ray: Annotated[str | None, _option("Watch the footage on a Ray cluster.", "ADDRESS")] = None,
) -> None:
    """Follow people through recorded footage."""
    use_one_thread()
    from passerby.replay.api import replay
    from passerby.replay.console import Console, print_faults, summary_text

    try:
        with Console() as console:
            result = replay(
                paths,
                out,
                overwrite=overwrite,
                add=add,
                video=video,
                layout=layout,
                pattern=pattern,
                timezone=timezone,
                starts=_by_camera(
                    start, datetime.fromisoformat, "--start 'door=2024-01-31 08:00:00'"
                ),
                offsets=_by_camera(offset, float, "--offset door=-2.5"),
                fps=fps,
                site=site,
                model=model,
                least_probability=least_probability,
                detector=detector,
                embedder=embedder,
                providers=provider or (),
                hardware=hardware,
                workers=workers,
                ray=ray,
                progress=console,
            )
    except KeyboardInterrupt:
        typer.echo("passerby: interrupted; run the same command again to resume", err=True)
        raise
    print_faults(result)
    print(summary_text(result))
    if result.unreadable:
        raise typer.Exit(PARTLY_READ)


def _by_camera(
    settings: list[str] | None, read: Callable[[str], Value], example: str
) -> dict[str, Value]:
    values = {}
    for setting in settings or []:
        try:
            camera, _, text = setting.rpartition("=")
            values[camera or "*"] = read(text.strip())
        except ValueError:
            raise PasserbyError(f"cannot read {setting!r}: write it as {example}") from None
    return values
