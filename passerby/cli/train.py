"""`passerby train`."""

from pathlib import Path
from typing import Annotated

import typer

from passerby.cli import _training as shared
from passerby_shared.errors import PasserbyError


def command(
    context: typer.Context,
    data: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATA", help="Published data sets, or folders of <person>/<camera>/<image>."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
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
    """Fit a model to labelled crops.

    One data set gives a model for that site's cameras; several give one for unseen cameras.
    """
    from passerby.datasets.api import train

    shared.check_destination(out)
    if out.exists() and out.suffix.lower() != ".npz":
        raise PasserbyError(f"{out} would be replaced: name a new file, or an earlier .npz model.")
    with shared.progress_bars() as progress:
        model = train(data, progress=progress, **shared.chosen(context))
    model.save(out)
    print(f"Wrote model {model.id} to {out} ({out.stat().st_size / 1e6:.1f} MB).")
    print(f"Trained on: {', '.join(model.trained_on)}")
    print("Weights:", ", ".join(f"{name} {weight:.2f}" for name, weight in model.weights.items()))
