"""CPU time and memory of the detector and the embedder, with their pre- and post-processing.

python bench/networks.py [--detector FILE] [--embedder FILE]
"""

import argparse
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np

from passerby.demo.site import draw_site
from passerby_edge.detection.detector import Detector
from passerby_edge.features.embedder import Embedder

SIZES = ((160, 128), (256, 192), (320, 256), (384, 288), (512, 384), (640, 384))
ROUNDS = 60


def three_people() -> np.ndarray:
    with TemporaryDirectory() as folder:
        draw_site(Path(folder))
        with av.open(f"{folder}/hall.mp4") as video:
            return next(f for f in video.decode(video=0) if f.time >= 12).to_ndarray(format="bgr24")


def private_megabytes() -> float:
    return int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def milliseconds(call: Callable[[np.ndarray], object], inputs: Sequence[np.ndarray]) -> np.ndarray:
    clock = [time.process_time()]
    for item in inputs:
        call(item)
        clock.append(time.process_time())
    return 1000 * np.diff(clock)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detector", type=Path)
    parser.add_argument("--embedder", type=Path)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    with ProcessPoolExecutor(1) as other:  # memory freed here would hide what the networks take
        picture = other.submit(three_people).result()
    images = [cv2.resize(picture, size) for size in SIZES]

    memory, start = private_megabytes(), time.process_time()
    detector, embedder = Detector(args.detector), Embedder(args.embedder)
    print(f"opening both: {1000 * (time.process_time() - start):.0f} ms")

    def detect(image: np.ndarray) -> np.ndarray:
        return detector(image, 0.2)

    changing = milliseconds(detect, images * ROUNDS).reshape(ROUNDS, -1)
    print("detector, median ms   same size   size changes every call")
    for (width, height), image, mixed in zip(SIZES, images, changing.T, strict=True):
        same = np.median(milliseconds(detect, [image] * ROUNDS))
        print(f"{width:>12} x {height} {same:12.2f} {np.median(mixed):12.2f}")
    for count in (1, 4, 64):
        crops = np.stack([images[-1][100:300, 280:360]] * count)
        each = np.median(milliseconds(lambda c: embedder(list(c)), [crops] * (4 + ROUNDS // count)))
        print(f"embedder, {count} at once: {each / count:.2f} ms a crop")
    print(f"private memory of both: {private_megabytes() - memory:.0f} MB")


if __name__ == "__main__":
    main()
