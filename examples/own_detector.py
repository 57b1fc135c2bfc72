"""Gives your own detector's boxes to passerby, and draws the persons with supervision.

    pip install supervision
    python examples/own_detector.py OUT_FOLDER door.mp4 hall.mp4

The videos start together. Each is written to OUT_FOLDER with its boxes and person numbers.
"""

import heapq
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
import supervision as sv

import passerby


def make_detector() -> Callable[[np.ndarray], sv.Detections]:
    """Background subtraction, which needs no weights. Put your own model here, such as

    found = sv.Detections.from_ultralytics(model(frame)[0])
    return found[found["class_name"] == "person"]
    """
    background = cv2.createBackgroundSubtractorMOG2(detectShadows=False)

    def detect(frame: np.ndarray) -> sv.Detections:
        moving = cv2.morphologyEx(
            background.apply(frame, None, 0.002), cv2.MORPH_CLOSE, np.ones((9, 9))
        )
        x, y, width, height, _ = cv2.connectedComponentsWithStats(moving)[2][1:].T
        upright = (height > width) & (height > len(frame) / 6)
        return sv.Detections(np.column_stack([x, y, x + width, y + height])[upright])

    return detect


def frames(video: Path) -> Iterator[tuple[float, Path, np.ndarray]]:
    rate = sv.VideoInfo.from_video_path(str(video)).fps
    for index, frame in enumerate(sv.get_video_frames_generator(str(video))):
        yield index / rate, video, frame


def main(out: Path, videos: list[Path]) -> None:
    out.mkdir(exist_ok=True)
    detectors = {video: make_detector() for video in videos}
    boxes, labels = sv.BoxAnnotator(color_lookup=sv.ColorLookup.TRACK), sv.LabelAnnotator()
    with passerby.Tracker() as tracker, ExitStack() as stack:
        sinks = {
            video: stack.enter_context(
                sv.VideoSink(
                    str(out / f"{video.stem}.persons.mp4"), sv.VideoInfo.from_video_path(str(video))
                )
            )
            for video in videos
        }
        for seconds, video, frame in heapq.merge(*map(frames, videos)):
            people = tracker.update(video.stem, frame, seconds, boxes=detectors[video](frame))
            found, names = people.to_detections(), [f"#{person}" for person in people.person]
            sinks[video].write_frame(labels.annotate(boxes.annotate(frame, found), found, names))
    print(f"{tracker.finish().travellers} people were seen by more than one camera")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
