"""What each part of the matcher adds: accuracy with that part left out.

    python -m bench.parts STILLS SCENE...

The edge runs once over the scenes and their variants. Only the hub runs again for each part.
"""

import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from bench import day
from bench.scenes import changed, score
from bench.staging import precision_recall
from bench.unseen import model_without
from bench.variants import FILTERS
from passerby.datasets.api import describe
from passerby.datasets.tracking_scores import figures
from passerby.replay import dispatch
from passerby_hub.matching import bias, overlaps, scoring, timing
from passerby_hub.reid.model import Model


def untimed(*arguments: object) -> timing.Arrivals:
    fit = timing.arrivals(*arguments)
    return replace(
        fit, timeliness=np.ones_like(fit.timeliness), nearness=np.ones_like(fit.nearness)
    )


@dataclass(frozen=True)
class Part:
    """`choices` train a model without it, and `patches` switch it off in the hub."""

    choices: dict[str, str] = field(default_factory=dict)
    patches: tuple[tuple[object, str, object], ...] = ()

    def model(self, stills: Path) -> Model:
        """Trained without CUHK01, so that it can be tested on that set and on video."""
        return model_without("cuhk01", stills, **self.choices)

    @contextmanager
    def left_out(self) -> Iterator[None]:
        with ExitStack() as stack:
            for module, name, value in self.patches:
                stack.enter_context(patch.object(module, name, value))
            yield


PARTS = {
    "nothing": Part(),
    "descriptors": Part({"features": "embedding"}),
    "embedding": Part({"features": "five"}),
    "OL-MANS": Part({"olmans": "off"}),
    "camera bias": Part(patches=((bias, "SHRINKAGE", 1e9),)),
    "timing": Part(patches=((scoring, "arrivals", untimed),)),
    "shared floors": Part(patches=((overlaps, "FEWEST_PAIRS", 10**6),)),
    "competition": Part(patches=((scoring, "_rivalry", lambda *_: 0),)),
    "pooled duplicates": Part(patches=((scoring, "_sameness", lambda *_: 0),)),
    "common looks": Part(
        patches=((bias.Bias, "commonness", lambda *_: 0.0), (scoring, "LOOKALIKES", 0))
    ),
}


@contextmanager
def watching_once(kept: Path) -> Iterator[None]:
    """Has replay reuse what the edge made of a part of the footage."""
    watch = dispatch.watch

    def reuse(part, work: Path, advance) -> None:
        if not (kept / part.key).exists():
            watch(part, kept, advance)
        shutil.copytree(kept / part.key, work / part.key)

    with patch.object(dispatch, "watch", reuse):
        yield


def main(stills: Path, scenes: list[Path]) -> None:
    scenes += [changed(scene, variant) for variant in FILTERS for scene in scenes]
    cuhk = describe(stills / "cuhk01")
    visits = day.day(cuhk.labels, np.random.default_rng(0))
    print("| left out | IDF1 | link precision / recall | the day's link precision / recall |")
    print("| --- " * 4 + "|")
    with tempfile.TemporaryDirectory() as folder, watching_once(Path(folder)):
        for name, part in PARTS.items():
            model, path = part.model(stills), Path(folder, "model.npz")
            model.save(path)
            with part.left_out():
                idf1, *links, _ = figures(sum((score(s, path) for s in scenes), Counter())).values()
                counts, _ = day.measure(model, cuhk.features, visits)
            print(
                f"| {name} | {idf1} | {links[0]} / {links[1]} | {precision_recall(counts)} |",
                flush=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), list(map(Path, sys.argv[2:])))
