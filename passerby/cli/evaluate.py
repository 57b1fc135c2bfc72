"""`passerby evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from passerby.cli import _training as shared


def command(
    context: typer.Context,
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA", help="A published data set, or a folder of <person>/<camera>/<image>."
        ),
    ],
    model: Annotated[
        str | None, typer.Option(metavar="FILE|default", help="Only test this model.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the CMC curve: .png, .svg or .pdf.")
    ] = None,
    splits: Annotated[int, typer.Option(help="How many random halvings of the people.")] = 10,
    one_pair: Annotated[
        bool, typer.Option("--one-pair", help="Train on two images of each person, not on all.")
    ] = False,
    features: shared.FeaturesOption = None,
    metric: shared.MetricOption = None,
    fusion: shared.FusionOption = None,
    weighting: shared.WeightingOption = None,
    olmans: shared.OlmansOption = None,
    negatives: shared.NegativesOption = None,
    landmarks: shared.LandmarksOption = None,
    seed: shared.SeedOption = None,
    embedder: shared.EmbedderOption = None,
    cache: shared.CacheOption = True,
) -> None:
    """Measure re-identification on labelled crops.

    Trains on half of the people and looks for each of the rest, as the papers do.
    """
    from passerby.datasets.api import evaluate
    from passerby.datasets.evaluation import Plot, table

    curve = Plot(plot) if plot else None
    if plot:
        shared.check_destination(plot)
    with shared.progress_bars() as progress:
        choices = shared.chosen(context)
        result = evaluate(
            data, model, splits=splits, one_pair=one_pair, progress=progress, **choices
        )
    if result.trained_on_data:
        typer.echo(
            f"The model was trained on {result.data}, so these figures flatter it.", err=True
        )
    print(json.dumps(result.as_dict()) if as_json else table(result))
    if curve:
        curve.draw(result)
