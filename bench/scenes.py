"""Accuracy on multi-camera footage: as it is, and changed in ways that should not matter.

    python -m bench.scenes SCENE... [--variants]

A scene is a folder of <camera>.mp4 with gt/<camera>.txt in MOT format.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_cache_path

from bench.variants import FILTERS, write_variant
from passerby import replay
from passerby.datasets.tracking_scores import count_scene, figures


def score(scene: Path, model: Path | None = None) -> Counter:
    with tempfile.TemporaryDirectory() as out:
        replay(scene, out, model=model, workers=1)
        return count_scene(scene / "gt", Path(out, "tracks"))


def row(name: str, counts: Sequence[Counter]) -> None:
    values = figures(sum(counts, Counter())).values()
    print(f"| {name} |", " | ".join("-" if v is None else str(v) for v in values), "|", flush=True)


def changed(scene: Path, variant: str) -> Path:
    folder = user_cache_path("passerby") / "variants" / variant / scene.name
    if not (folder / "gt").exists():
        write_variant(scene, variant, folder)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenes", nargs="+", type=Path)
    parser.add_argument("--variants", action="store_true")
    args = parser.parse_args()
    print("| | IDF1 | link precision | link recall | link F1 |\n" + "| --- " * 5 + "|")
    counts = [score(scene) for scene in args.scenes]
    for scene, own in zip(args.scenes, counts, strict=True):
        row(scene.name, [own])
    row("pooled", counts)
    for variant in FILTERS if args.variants else ():
        row(variant, [score(changed(scene, variant)) for scene in args.scenes])


if __name__ == "__main__":
    main()
