"""CPU time of `passerby.Tracker`, `passerby.reid` and `passerby.score`, on small and large inputs.

    python -m bench.library_speed STILLS/cuhk01 [--only tracker,reid,score]

The crops of that data set stand in for people; everything else is random.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import passerby
from passerby import reid

RANDOM = np.random.default_rng(0)
Row = tuple[str, float, float]  # what, then seconds on the small input and on the large


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def per_frame(crops: list[np.ndarray], size: tuple[int, int], people: int, *given: str) -> float:
    """Four seconds at 25 frames a second of people who walk to the right."""
    (width, height), total = size, 0.0
    tall = height // 4
    places = RANDOM.integers(0, (width - tall - 200, height - tall), (people, 2))
    figures = [cv2.resize(crop, (tall * 2 // 5, tall)) for crop in crops[: 4 * people : 4]]
    with passerby.Tracker() as tracker:
        for step in range(100):
            frame, corners = (
                np.full((height, width, 3), 110, np.uint8),
                places + np.array([2 * step, 0]),
            )
            for (x, y), figure in zip(corners, figures, strict=True):
                frame[y : y + tall, x : x + figure.shape[1]] = figure
            known = {
                "boxes": np.hstack([corners, corners + np.array([tall * 2 // 5, tall])]),
                "track_ids": range(people),
            }
            total += seconds(
                partial(
                    tracker.update,
                    "door",
                    frame,
                    step / 25,
                    **{name: known[name] for name in given},
                )
            )
    return total / 100


def per_track(crops: list[np.ndarray], count: int) -> float:
    def feed() -> None:
        with passerby.Tracker() as tracker:
            for index in RANDOM.permutation(count).tolist():
                tracker.add_track(f"camera {index % 4}", crops[index], 3 * index, 3 * index + 4)

    return seconds(feed) / count


def time_tracker(stills: Path) -> Iterator[Row]:
    crops = [cv2.imread(str(still.path)) for still in passerby.load_stills(stills).images]
    per_frame(crops, (640, 480), 2), per_track(crops, 40)  # loads and compiles
    for title, given in ("ours", ()), ("boxes", ("boxes",)), ("ids", ("boxes", "track_ids")):
        small, large = (
            per_frame(crops, *case, *given) for case in (((640, 480), 2), ((1920, 1080), 20))
        )
        yield f"`update`, {title}: a frame; 480p with 2 people, 1080p with 20", small, large
    yield (
        f"`add_track`: a crop; 100 tracks, {len(crops)}",
        *(per_track(crops, n) for n in (100, len(crops))),
    )
    passerby.same_person(crops[0], crops[1])
    pairs = partial(passerby.Reidentifier.load().probabilities, crops[:300], crops[300:600])
    yield (
        "probability: one pair, 300 x 300",
        seconds(partial(passerby.same_person, *crops[:2])),
        seconds(pairs),
    )


def time_reid(_: Path) -> Iterator[Row]:
    """The small sizes are about VIPeR's, and the large ones Market-1501's."""
    columns = []
    for rows, size, probes, gallery in (632, 256, 316, 316), (13_000, 2048, 3400, 16_000):
        persons = RANDOM.integers(0, min(rows // 2, 750), rows)
        X = RANDOM.standard_normal((750, size), np.float32)[persons]
        X += 2 * RANDOM.standard_normal(X.shape, np.float32)
        times = {
            f"`{kind.__name__}.fit`": seconds(partial(kind().fit, X, persons))
            for kind in (reid.KISSME, reid.XQDA, reid.KLFDA, reid.Whitening)
        }
        z = RANDOM.standard_normal((probes + gallery + rows, 64), np.float32)
        olmans = reid.OLMANS().fit(z[-rows:])
        olmans.distances(z[:1], z[:1])  # compiles
        times["`OLMANS.distances`"] = seconds(
            partial(olmans.distances, z[:probes], z[probes:-rows])
        )
        table = RANDOM.random((probes, gallery), np.float32)
        ids = (np.arange(count) % 750 for count in table.shape)
        times["`cmc`"] = seconds(partial(reid.cmc, table, *ids))
        side = min(probes, 1500)
        tables = RANDOM.random((5, side, side), np.float32) - 0.2 * np.eye(side, dtype=np.float32)
        times["`MetricEnsemble.fit`"] = seconds(partial(reid.MetricEnsemble().fit, tables))
        columns.append(times)
    return ((title, small, columns[1][title]) for title, small in columns[0].items())


def time_score(_: Path) -> Iterator[Row]:
    def timed(frames: int) -> float:
        frame, person = np.divmod(np.arange(10 * frames), 10)
        with tempfile.TemporaryDirectory() as folder:
            for name, noise in ("truth", 0), ("found", 4):
                left = (
                    30 * person
                    + 40 * np.sin(frame / 50 + person)
                    + RANDOM.normal(0, noise, len(frame))
                )
                ids = person + 10 * (frame // 500)
                rows = np.column_stack(
                    [frame + 1, ids, left, np.full((len(frame), 3), (0, 40, 100))]
                )
                np.savetxt(Path(folder, f"{name}.txt"), rows, "%d", ",")
            return seconds(partial(passerby.score, f"{folder}/truth.txt", f"{folder}/found.txt"))

    yield "`score`: 10,000 boxes, 500,000", timed(1000), timed(50_000)


def main() -> None:
    parts = {"tracker": time_tracker, "reid": time_reid, "score": time_score}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stills", type=Path)
    parser.add_argument("--only", default=",".join(parts))
    args = parser.parse_args()
    cv2.setNumThreads(1)
    print("| CPU ms | small | large |\n| --- | --- | --- |")
    with threadpool_limits(1):
        for name in args.only.split(","):
            for title, small, large in parts[name](args.stills):
                print(f"| {title} | {1000 * small:,.1f} | {1000 * large:,.1f} |", flush=True)


if __name__ == "__main__":
    main()
