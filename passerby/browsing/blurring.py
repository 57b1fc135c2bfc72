"""Blurs everyone in a run of frames but one person."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from passerby.replay.footage import Shot
from passerby_edge.detection.detector import Detector

# The replay has boxes only for whom it tracked, so the detector runs again, and errs towards blur.
DETECTION_SECONDS = 0.2
HOLD_SECONDS = 0.5  # before and after it, a detection is blurred too: the detector has lapses
DETECTION_SIDE = 768  # pixels, at most
LEAST_SCORE = 0.15
OWN_IOU = 0.5  # a detection that overlaps the person's box so much is that person
CELLS = 4  # across a blurred box; a face is about one of them
# Parts of a box, as shares of it. The padding is for arms, hair and motion.
WHOLE, PADDED = np.array([(0, 0, 1, 1), (-0.15, -0.06, 1.15, 1.04)])
HEAD, BODY = np.array([(0.25, 0, 0.75, 0.2), (0.18, 0.15, 0.82, 1)])


@dataclass(frozen=True)
class _Detected:
    time: float
    others: np.ndarray  # (n, 4)


def blur_others(shots: Iterable[Shot], person: int, detector: Detector) -> Iterator[Shot]:
    """Changes each image in place. Shots come out HOLD_SECONDS behind those that go in."""
    waiting, detected = deque[Shot](), deque[_Detected]()

    def finish(shot: Shot) -> Shot:
        while detected and detected[0].time < shot.time - HOLD_SECONDS:
            detected.popleft()
        held = [box for d in detected if d.time <= shot.time + HOLD_SECONDS for box in d.others]
        nearest = min(detected, key=lambda d: abs(d.time - shot.time), default=None)
        tracked = [box for other, box in shot.people.items() if other != person]
        present = [*tracked, *(nearest.others if nearest else ())]
        _blur(shot.image, [*tracked, *held], present, shot.people.get(person))
        return shot

    for shot in shots:
        if not detected or shot.time - detected[-1].time > 0.95 * DETECTION_SECONDS:
            detected.append(_Detected(shot.time, _detect_others(shot, person, detector)))
        waiting.append(shot)
        while waiting[0].time < shot.time - HOLD_SECONDS:
            yield finish(waiting.popleft())
    yield from map(finish, waiting)


def _detect_others(shot: Shot, person: int, detector: Detector) -> np.ndarray:
    height, width = shot.image.shape[:2]
    scale = min(DETECTION_SIDE / max(height, width), 1)
    small = cv2.resize(shot.image, (max(round(width * scale), 1), max(round(height * scale), 1)))
    boxes = (detector(small, LEAST_SCORE)[:, :4] / scale).clip(0, (width, height) * 2)
    if (own := shot.people.get(person)) is None or not len(boxes):
        return boxes
    common = (np.minimum(boxes[:, 2:], own[2:]) - np.maximum(boxes[:, :2], own[:2])).clip(0).prod(1)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    iou = common / (areas + (own[2:] - own[:2]).prod() - common)
    return np.delete(boxes, iou.argmax(), axis=0) if iou.max() > OWN_IOU else boxes


def _blur(
    image: np.ndarray, boxes: list[np.ndarray], present: list[np.ndarray], own: np.ndarray | None
) -> None:
    """The person stays sharp, except where one of those `present` stands in front of them, or
    may show a face beside their body."""
    sharp = image.copy()
    for box in sorted(boxes, key=lambda box: box[2] - box[0]):  # the coarsest last
        region = _region(box, PADDED)
        height, width = sharp[region].shape[:2]
        if height and width:
            cells = CELLS, max(round(CELLS * height / width), 1)
            coarse = cv2.resize(sharp[region], cells, interpolation=cv2.INTER_AREA)
            image[region] = cv2.resize(coarse, (width, height))
    if own is not None and boxes:
        shown = np.zeros(image.shape[:2], np.uint8)
        shown[_region(own, BODY)] = 1
        for box in present:
            shown[_region(box, HEAD)] = 0
        shown[_region(own, HEAD)] = 1
        for box in present:
            if _is_in_front(box, own):
                shown[_region(box)] = 0
        cv2.copyTo(sharp, shown, image)


def _is_in_front(box: np.ndarray, own: np.ndarray) -> bool:
    """Lower feet are nearer. Where they are level, as at the picture's edge, so is the wider."""
    lower = (box[3] - own[3]) / max(own[3] - own[1], 1)
    return bool(lower > 0.02 or (lower > -0.02 and box[2] - box[0] > own[2] - own[0]))


def _region(box: np.ndarray, part: np.ndarray = WHOLE) -> tuple[slice, slice]:
    corners = np.tile(box[:2], 2) + part * np.tile(box[2:] - box[:2], 2)
    left, top, right, bottom = corners.round().clip(0).astype(int).tolist()
    return slice(top, bottom), slice(left, right)
