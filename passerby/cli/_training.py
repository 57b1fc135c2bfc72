"""The options that `train` and `evaluate` share, and their progress display."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

FeaturesOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAMES",
        help="all, five (the papers' descriptors), or any of lab,lbp,hs,rgb,sift,embedding. "
        "[default: all]",
    ),
]
MetricOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The descriptors' base metric: klfda-bands, klfda, klfda-chi2, kissme or linear. "
        "[default: klfda-bands for one data set, linear for several]",
    ),
]
FusionOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="late: a metric for each descriptor. early: one for all. [default: late]",
    ),
]
WeightingOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="top, triplet or average. [default: top]")
]
OlmansOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="OL-MANS: on, published, random or off. [default: on]"),
]
NegativesOption = Annotated[
    Path | None,
    typer.Option(metavar="DATA", help="Another data set to take OL-MANS's negatives from."),
]
LandmarksOption = Annotated[
    int | None,
    typer.Option(
        help="The most crops that a kernel is measured against (Nystrom). [default: 2000]"
    ),
]
SeedOption = Annotated[int | None, typer.Option(help="Of every random choice. [default: 0]")]
EmbedderOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your own ONNX embedder, in place of ours.")
]
CacheOption = Annotated[bool, typer.Option(help="Keep the crops' features in your cache folder.")]
NAMES = "features metric fusion weighting olmans negatives landmarks seed embedder cache"


def chosen(context: typer.Context) -> dict[str, Any]:
    """Those of the options above that have a value, by name."""
    return {
        name: context.params[name] for name in NAMES.split() if context.params[name] is not None
    }


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A bar for each stage on a terminal, and a line for each in a log."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress, TaskID

    console, tasks = Console(stderr=True), dict[str, TaskID]()
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(escape(stage))
                if bars.disable:
                    typer.echo(f"{stage}...", err=True)
            bars.update(tasks[stage], completed=done, total=total)

        yield show


def check_destination(path: Path) -> None:
    """Fails before the work, not after it."""
    from passerby_shared.errors import PasserbyError

    if path.is_dir():
        raise PasserbyError(f"{path} is a folder: name a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise PasserbyError(f"You may not write in {path.parent}: name a file in another folder.")
