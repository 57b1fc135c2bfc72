"""The library's accuracy and CPU time: a scene fed to `Tracker.update` frame by frame.

    python -m bench.library SCENE [--boxes truth|ids] [--in-turn]

SCENE holds <camera>.mp4 and gt/<camera>.txt. "As returned" scores the boxes under the persons that
`update` gave at the time, and "final" under those of `person_of`.
"""

import argparse
import heapq
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import av
import numpy as np

import passerby
from passerby.datasets.mot import read_boxes


def frames(video: Path) -> Iterator[tuple[float, str, int, np.ndarray]]:
    with av.open(video) as container:
        rate = container.streams.video[0].average_rate
        for index, frame in enumerate(container.decode(video=0)):
            yield float(index / rate), video.stem, index + 1, frame.to_ndarray(format="bgr24")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=Path)
    parser.add_argument("--boxes", choices=["truth", "ids"], help="in place of our detector")
    parser.add_argument("--in-turn", action="store_true", help="one whole camera after another")
    args = parser.parse_args()
    videos = sorted(args.scene.glob("*.mp4"))
    truth = {video.stem: read_boxes(args.scene / "gt" / f"{video.stem}.txt") for video in videos}
    feed = (chain if args.in_turn else heapq.merge)(*map(frames, videos))
    rows, costs, tracker = defaultdict(list), defaultdict(list), passerby.Tracker()
    for seconds, camera, number, image in feed:
        given = {}
        if args.boxes:
            known = truth[camera][truth[camera].frame == number]
            given = {
                "boxes": known.xyxy,
                "track_ids": known.person if args.boxes == "ids" else None,
            }
        fed = tracker._feeds.get(camera)
        skipped = fed and not given and fed.core.skips(seconds)
        start = time.thread_time()
        people = tracker.update(camera, image, seconds, **given)
        costs["skipped" if skipped else "worked on"].append(time.thread_time() - start)
        for box, track, person in zip(people.xyxy, people.track, people.person, strict=True):
            rows[camera].append((number, track, person, *box[:2], *(box[2:] - box[:2])))
    person_of = tracker.finish().person_of
    for title in ("as returned", "final"):
        with tempfile.TemporaryDirectory() as folder:
            for camera in truth:
                table = [
                    (number, person_of[track] if title == "final" else person, *box)
                    for number, track, person, *box in rows[camera]
                ]
                np.savetxt(Path(folder, f"{camera}.txt"), table, "%.1f", ",")
            print(f"{title}:", passerby.score(args.scene, folder))
    for kind, times in costs.items():
        mean, median = 1000 * np.mean(times), 1000 * np.median(times)
        print(f"{len(times)} frames {kind}: mean {mean:.3f} ms, median {median:.3f} ms")


if __name__ == "__main__":
    main()
