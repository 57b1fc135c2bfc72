"""Accuracy on cameras that the model has never seen: each set is tested with a model of the rest.

    python -m bench.unseen STILLS [SET ...]

STILLS holds a folder for each data set: viper, prid2011, ilids, 3dpes, caviar4reid, cuhk01.
Galleries are ranked by the hub's own score, and each row adds one part to the row above.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from passerby.datasets.api import describe, train
from passerby.datasets.features import Described
from passerby.datasets.splits import draw_splits
from passerby_hub.reid.folds import Fold
from passerby_hub.reid.model import Model
from passerby_hub.reid.olmans import Adaptation
from passerby_hub.reid.training import score_trials
from passerby_shared.centring import camera_means
from passerby_shared.protocol.features import EMBEDDING

SETS = ("viper", "prid2011", "ilids", "3dpes", "caviar4reid", "cuhk01")
ROWS = ("Embedding", "+ whitening", "+ five descriptors", "+ camera means", "+ OL-MANS")


def model_without(name: str, stills: Path, **choices: Any) -> Model:
    """The default model's recipe on the other sets. Kept until the default model changes."""
    key = "-".join([Model.load().id, name, *(f"{k}={v}" for k, v in sorted(choices.items()))])
    path = platformdirs.user_cache_path("passerby") / "bench" / f"{key}.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        train([stills / other for other in SETS if other != name], **choices).save(path)
    return replace(Model.load(path), matching=Model.load().matching)


def tables(model: Model, data: Described) -> Iterator[list[np.ndarray]]:
    """For each trial, the scores under each of ROWS."""
    projected, raw = model.project(data.features), data.features.embeddings
    cameras = data.labels.cameras
    alone = {name: float(name == EMBEDDING) for name in model.blocks}
    for split in draw_splits(data, 10, seed=0, trains=False):
        means = camera_means(projected[split.training], cameras[split.training], cameras.max() + 1)
        ways: list[tuple[np.ndarray, dict[str, float], Adaptation]] = [
            (projected, alone, "off"),
            (projected, model.weights, "off"),
            (projected - means[cameras], model.weights, "off"),
            (projected - means[cameras], model.weights, "on"),
        ]
        for trial in split.trials:
            yield [-raw[trial.probes] @ raw[trial.gallery].T] + [
                score_trials(Fold(model, rows, [trial], model.negatives), weights, olmans)[0]
                for rows, weights, olmans in ways
            ]


def main(stills: Path, names: Sequence[str]) -> None:
    columns = []
    for name in names:
        trials = tables(model_without(name, stills), describe(stills / name))
        firsts = [[(t.argmin(axis=1) == np.arange(len(t))).mean() for t in ways] for ways in trials]
        columns.append(100 * np.mean(firsts, axis=0))
    print("| rank-1 % |", " | ".join(names), "| mean |\n" + "| --- " * (len(names) + 2) + "|")
    for title, row in zip(ROWS, np.transpose(columns), strict=True):
        print(f"| {title} |", " | ".join(f"{rate:.1f}" for rate in (*row, row.mean())), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["viper", "prid2011", "cuhk01"])
