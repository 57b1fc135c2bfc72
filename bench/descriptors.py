"""CPU time per crop at the edge, and per sighting or probe in the hub.

    python -m bench.descriptors DATA [MODEL]

DATA is any data set that `passerby train` reads.
"""

import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from passerby.datasets.layouts import load_stills
from passerby_edge.features.descriptors import describe_crop
from passerby_edge.features.embedder import Embedder
from passerby_edge.features.extractor import FeatureExtractor
from passerby_edge.video.photos import read_photo
from passerby_hub.reid import openset
from passerby_hub.reid.model import Model
from passerby_hub.reid.olmans import Negatives

CROPS = 512


def report(title: str, work: Callable[[Any], object], items: Sequence, each: int = 1) -> None:
    """The best of three passes, the first of which also compiles."""
    times = []
    for _ in range(3):
        start = time.process_time()
        for item in items:
            work(item)
        times.append(time.process_time() - start)
    print(f"{title:58}{1000 * min(times) / len(items) / each:7.3f} ms")


def main(data: Path, model: Model) -> None:
    crops = [read_photo(still.path) for still in load_stills(data).images[:CROPS]]
    report("five descriptors, a crop as given", describe_crop, crops)
    large = [cv2.resize(crop, (200, 500)) for crop in crops[:100]]
    report("five descriptors, a crop of 200x500", describe_crop, large)
    features = FeatureExtractor(Embedder())(crops)
    for size in (1, 64):
        batches = [features[at : at + size] for at in range(0, len(features) - size + 1, size)]
        report(f"projecting a sighting, {size} at a time", model.project, batches[:100], size)
    units = model.unit(model.project(features))
    negatives = Negatives(np.resize(np.vstack([model.negatives, units]), (2000, units.shape[1])))
    report(
        "scoring a probe: 32 templates, 2,000 negatives, OL-MANS",
        lambda probe: openset.scores(probe, units[:32], negatives),
        list(units),
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        main(Path(sys.argv[1]), Model.load(sys.argv[2] if sys.argv[2:] else None))
