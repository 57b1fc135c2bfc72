"""`passerby calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from passerby.cli._options import DataOption, SiteOption


def command(
    place: Annotated[
        Path | None,
        typer.Argument(metavar="SITE.TOML|DIR", help="A site, or a replay's output folder."),
    ] = None,
    site_file: SiteOption = None,
    data: DataOption = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The model that a replay was run with.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Compare, and write nothing.")] = False,
) -> None:
    """Refit the model to this site.

    Learns from the hub's confident links and the operators' answers.
    The old model stays unless the new one is better. A running hub takes the new one up.
    """
    from passerby.datasets.calibrating import calibrate
    from passerby_shared.config.site_file import load_site

    site = (
        load_site(site_file, place)
        if place and place.is_dir()
        else load_site(place or site_file, data)
    )
    result = calibrate(site.data, model or site.model_path, write=not dry_run)
    print(f"{result.people} people linked across cameras; operators' answers: {result.answers}.")
    if not result.refit:
        print(f"Kept the model: only {result.held_out} of them are new since it was fitted.")
        return
    print(f"\n{f'On {result.held_out} held out':20}{'rank 1 %':>10}{'log loss':>10}")
    for title, merit in (("before", result.refit.before), ("after", result.refit.after)):
        print(f"{title:20}{merit.rank1:10.1f}{merit.log_loss:10.4f}")
    if not result.refit.better:
        print("\nKept the model: the new one is no better.")
    elif not result.written:
        print("\nThe new model is better. Run without --dry-run to use it.")
    elif site.hub.model and site.hub.model.resolve() != result.written.resolve():
        print(f"\nWrote {result.written}. Remove hub.model from the site's settings to use it.")
    else:
        print(f"\nWrote {result.written}. A hub takes it up; give it to a replay with --model.")
