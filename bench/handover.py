"""Exports journeys from a replay of a scene with truth, and scores the blur in the clips.

    python -m bench.handover RESULTS SCENE [--persons 4]

RESULTS is a replay of SCENE, whose truth is gt/<camera>.txt in MOT format. A true box counts as
blurred if, in the clip, it has lost over half of its fine detail (the mean absolute Laplacian).
The same figure for the exported person shows that the test can fail.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np

from passerby.browsing.export import CLIP, MOST_RATE, Journey, export, read_journey
from passerby.datasets.box_matching import iou
from passerby.replay.footage import Footage
from passerby_edge.detection.boxes import common_area
from passerby_hub.store.database import DATABASE_NAME, open_for_reading

DETAIL_HEIGHT = 96  # pixels to which a box is scaled down, so that noise does not count as detail
HIDDEN = 0.5  # a box with more of its area in the exported person's cannot be blurred without them


def detail(image: np.ndarray, box: np.ndarray) -> float:
    left, top, right, bottom = box.astype(int).tolist()
    crop = cv2.cvtColor(image[top:bottom, left:right], cv2.COLOR_BGR2GRAY)
    scale = min(DETAIL_HEIGHT / len(crop), 1)
    crop = cv2.resize(crop, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return float(np.abs(cv2.Laplacian(crop, cv2.CV_32F)).mean())


def judge(
    journey: Journey, footage: Footage, clip: Path, scene: Path
) -> Iterator[tuple[str, bool]]:
    """For each true box in the clip: whose it is, and whether it is blurred."""
    with av.open(str(clip)) as video:
        exported = (frame.to_ndarray(format="bgr24") for frame in video.decode(video=0))
        size = (
            video.streams.video[0].codec_context.width,
            video.streams.video[0].codec_context.height,
        )
        for visit in journey.visits:
            truth = np.loadtxt(scene / "gt" / f"{visit.camera}.txt", delimiter=",", ndmin=2)
            kept, judged = footage.boxes(visit.camera), []
            span = visit.entry.timestamp(), visit.exit.timestamp()
            for shot in footage.shots(visit.camera, journey.persons, size, *span, MOST_RATE):
                image, own = next(exported), shot.people.get(journey.person)
                rows = truth[truth[:, 0] == 1 + np.searchsorted(kept.times, shot.time - 1e-3)]
                if own is None:
                    continue
                boxes = (
                    np.c_[rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]] * size[0] / kept.sizes[0, 1]
                )
                # The drawn box and its label are detail too, so they are left out of both.
                drawn = np.zeros(image.shape[:2], np.uint8)
                left, top, right, bottom = own.astype(int).tolist()
                cv2.rectangle(drawn, (left, top), (right, bottom), 1, 6)
                drawn[max(top - 24, 0) : max(top, 24), max(left - 2, 0) : left + 34] = 1
                drawn[-24:, : size[0] // 3] = 1
                clean, source = (
                    cv2.inpaint(i, drawn, 1, cv2.INPAINT_NS) for i in (image, shot.image)
                )
                for who, box in zip(rows[:, 1], boxes.clip(0, size * 2), strict=True):
                    if (sides := box[2:] - box[:2]).min() >= 8:
                        blurred = detail(clean, box) < detail(source, box) / 2
                        judged.append(
                            (who, iou(box, own), common_area(box, own) / sides.prod(), blurred)
                        )
            overlaps = Counter()
            for who, overlap, *_ in judged:
                overlaps[who] += overlap * (overlap > 0.3)
            for who, _, hidden, blurred in judged:
                if who == overlaps.most_common(1)[0][0] and overlaps[who]:
                    yield "the exported person", blurred
                else:
                    yield "others", blurred
                    if hidden < HIDDEN:
                        yield "others, mostly outside the person's box", blurred


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("scene", type=Path)
    parser.add_argument("--persons", type=int, default=4, help="those seen longest")
    asked = parser.parse_args()
    footage, boxes, blurred = Footage(asked.results), Counter(), Counter()
    persons = {person for rows in footage.manifest.tracks.values() for _, person, _ in rows}
    with closing(open_for_reading(asked.results / DATABASE_NAME)) as db:
        journeys = [read_journey(db, footage, person) for person in sorted(persons)]

    def seconds(journey: Journey) -> float:
        return sum((visit.exit - visit.entry).total_seconds() for visit in journey.visits)

    for journey in sorted(journeys, key=seconds, reverse=True)[: asked.persons]:
        with tempfile.TemporaryDirectory() as scratch:
            began, used = time.perf_counter(), time.process_time()
            export(journey, footage, Path(scratch))
            wall, cpu = time.perf_counter() - began, time.process_time() - used
            print(
                f"person {journey.person}: {seconds(journey):.0f} s exported in {wall:.1f} s "
                f"({cpu:.1f} s of CPU)"
            )
            if (asked.scene / "gt").exists():
                for whose, outcome in judge(journey, footage, Path(scratch) / CLIP, asked.scene):
                    boxes[whose] += 1
                    blurred[whose] += outcome
    for whose, count in sorted(boxes.items()):
        print(f"{whose}: {blurred[whose] / count:.1%} of {count} boxes blurred")


if __name__ == "__main__":
    main()
