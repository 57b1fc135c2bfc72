"""Follows people across cameras in your own capture loop, and prints each match.

    python examples/webcam.py 0 1
    python examples/webcam.py door.mp4 hall.mp4

Numbers are webcams. Files start together.
"""

import sys
import time

import cv2

import passerby


def main(sources: list[str]) -> None:
    cameras = {name: cv2.VideoCapture(int(name) if name.isdigit() else name) for name in sources}
    with passerby.Tracker() as tracker:
        while cameras:
            for name, capture in list(cameras.items()):
                read, frame = capture.read()
                if not read:
                    cameras.pop(name).release()
                    continue
                seconds = (
                    time.time() if name.isdigit() else capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                )
                people = tracker.update(name, frame, seconds)  # .xyxy and .person are yours to draw
                for event in people.events:
                    if isinstance(event, passerby.Match):
                        print(f"person {event.person}: {event.previous_camera} -> {event.camera}")
    print(f"about {tracker.finish().visitors.estimate:.0f} people")


if __name__ == "__main__":
    main(sys.argv[1:] or ["0"])
