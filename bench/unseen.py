"""Accuracy on cameras that the model has never seen: each set is tested with a model of the rest.

    python -m bench.unseen STILLS

STILLS holds a folder for each data set: viper, prid2011, ilids, 3dpes, caviar4reid, cuhk01.
"""

import sys
from pathlib import Path

import platformdirs

from passerby.stills.api import train
from passerby_hub.learning.model import Model

SETS = ("viper", "prid2011", "ilids", "3dpes", "caviar4reid", "cuhk01")


def model_without(name: str, stills: Path, **choices: str) -> Model:
    """The default model's recipe on the other sets. Kept until the default model changes."""
    key = "-".join([Model.load().id, name, *(f"{k}={v}" for k, v in sorted(choices.items()))])
    path = platformdirs.user_cache_path("passerby") / "bench" / f"{key}.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        train([stills / other for other in SETS if other != name], **choices).save(path)  # type: ignore[arg-type]
    return Model.load(path)


def main(stills: Path) -> None:
    print("| rank-1 % |", " | ".join(SETS), "| mean |\n" + "| --- " * (len(SETS) + 2) + "|")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
