"""Scores search by photo on a replay: the strangers who pass, and its own people who are found.

    python -m bench.search RESULTS STRANGERS...

RESULTS is a replay's folder, and each of STRANGERS a folder of crops of other people. The people
who should be found are cut from the replay's own footage, by its boxes, once a second.
"""

import argparse
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np

from passerby.browsing.photo import Photo
from passerby.replay.manifest import Manifest
from passerby_hub.reid.model import Model
from passerby_hub.search import FITS, Hit
from passerby_hub.search.appearance import find_alike
from passerby_hub.store.database import DATABASE_NAME, open_for_reading
from passerby_hub.store.queries.tracks import Scope
from passerby_shared.errors import PasserbyError


def frames(results: Path) -> Iterator[tuple[bytes, np.ndarray]]:
    """(a frame as PNG, its MOT rows), from each camera's first file."""
    for camera, sources in Manifest.load(results / "replay.json").cameras.items():
        rows = np.loadtxt(results / "tracks" / f"{camera}.txt", delimiter=",", ndmin=2)
        with av.open(sources[0].path) as video:
            step = round(float(video.streams.video[0].average_rate))
            for number, frame in enumerate(video.decode(video=0), 1):
                if number % step == 0 and len(own := rows[rows[:, 0] == number]):
                    yield cv2.imencode(".png", frame.to_ndarray(format="bgr24"))[1].tobytes(), own


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("strangers", type=Path, nargs="+")
    asked, model = parser.parse_args(), Model.load()
    with closing(open_for_reading(asked.results / DATABASE_NAME)) as db:

        def best(photo: Photo) -> Hit:
            return find_alike(db, model, photo.describe(1, model), Scope(), 1)[0]

        for folder in asked.strangers:
            passed = [best(Photo(path)).probability > FITS for path in sorted(folder.iterdir())]
            print(f"{folder}: {sum(passed)} of {len(passed)} strangers pass {FITS:.0%}")
        outcomes = []
        for content, rows in frames(asked.results):
            try:
                photo = Photo(content)
            except PasserbyError:
                continue
            boxes = np.c_[rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]
            distances = abs(boxes - photo.pixels(1)).sum(axis=1) / rows[:, 5]
            if distances.min() < 0.5:  # the replay has a box on whom the search took
                hit = best(photo)
                right = hit.track.person == rows[distances.argmin(), 1]
                outcomes.append((right, right and hit.probability > FITS))
        first, sure = np.sum(outcomes, axis=0)
        print(f"of {len(outcomes)} frames, {first} have their person first, {sure} over {FITS:.0%}")


if __name__ == "__main__":
    main()
