"""Blurs everyone in a run of frames but one person."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from passerby.datasets.box_matching import iou
from passerby.replay.footage import Shot
from passerby_edge.detection.detector import Detector

# The replay has boxes only for whom it tracked, so the detector runs again, and errs towards blur.
DETECTION_SECONDS = 0.2
HOLD_SECONDS = 0.5  # before and after it, a detection is blurred too: the detector has lapses
LONG_HOLD_SECONDS = 2.0  # beside the person or at the picture's side, where a sliver goes unseen
SIDE = 0.02  # of the picture's width
DETECTION_SIDE = 768  # pixels, at most
LEAST_SCORE = 0.15
OWN_IOU = 0.5  # a detection that overlaps the person's box so much is that person
CELLS = 4  # across a blurred box; a face is about one of them
# Parts of a box, as shares of it. The padding is for arms, hair and motion.
WHOLE, PADDED = np.array([(0, 0, 1, 1), (-0.15, -0.06, 1.15, 1.04)])
HEAD, BODY = np.array([(0.25, 0, 0.75, 0.2), (0.18, 0.15, 0.82, 1)])


@dataclass(frozen=True)
class _Detected:
    """The other people in one frame."""

    time: float
    boxes: np.ndarray  # (n, 4)
    holds: np.ndarray  # (n,) the seconds, before and after, for which each is blurred too


def blur_others(shots: Iterable[Shot], person: int, detector: Detector) -> Iterator[Shot]:
    """Changes each image in place. Shots come out LONG_HOLD_SECONDS behind those that go in."""
    waiting, detected = deque[Shot](), deque[_Detected]()

    def finish(shot: Shot) -> Shot:
        while detected and detected[0].time < shot.time - LONG_HOLD_SECONDS:
            detected.popleft()
        held = [box for d in detected for box in d.boxes[d.holds >= abs(d.time - shot.time)]]
        nearest = min(detected, key=lambda d: abs(d.time - shot.time), default=None)
        tracked = [box for other, box in shot.people.items() if other != person]
        present = [*tracked, *(nearest.boxes if nearest else ())]
        _blur(shot.image, [*tracked, *held], present, shot.people.get(person))
        return shot

    for shot in shots:
        if not detected or shot.time - detected[-1].time > 0.95 * DETECTION_SECONDS:
            detected.append(_detect_others(shot, person, detector))
        waiting.append(shot)
        while waiting[0].time < shot.time - LONG_HOLD_SECONDS:
            yield finish(waiting.popleft())
    yield from map(finish, waiting)


def _detect_others(shot: Shot, person: int, detector: Detector) -> _Detected:
    height, width = shot.image.shape[:2]
    scale = min(DETECTION_SIDE / max(height, width), 1)
    small = cv2.resize(shot.image, (max(round(width * scale), 1), max(round(height * scale), 1)))
    boxes = (detector(small, LEAST_SCORE)[:, :4] / scale).clip(0, (width, height) * 2)
    half_hidden = (boxes[:, 0] < SIDE * width) | (boxes[:, 2] > (1 - SIDE) * width)
    is_other = np.ones(len(boxes), bool)
    if (own := shot.people.get(person)) is not None and len(boxes):
        overlaps = iou(boxes, own)
        half_hidden |= overlaps > 0
        is_other[overlaps.argmax()] = overlaps.max() <= OWN_IOU
    holds = np.where(half_hidden, LONG_HOLD_SECONDS, HOLD_SECONDS)
    return _Detected(shot.time, boxes[is_other], holds[is_other])


def _blur(
    image: np.ndarray, boxes: list[np.ndarray], present: list[np.ndarray], own: np.ndarray | None
) -> None:
    """The person stays sharp, except where one of those `present` stands in front of them, or
    may show a face beside their body."""
    if own is not None and boxes and iou(np.array(boxes), own).any():
        boxes = [*boxes, own]  # whoever is right behind them shows around their outline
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
