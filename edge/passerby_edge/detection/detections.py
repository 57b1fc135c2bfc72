"""One sample's people: where they are, how clearly they show, and their rough colours."""

from dataclasses import dataclass
from math import ceil

import cv2
import numpy as np

from passerby_edge.detection.detector import GREY, Detector
from passerby_edge.detection.sampler import Sample
from passerby_edge.detection.view import View
from passerby_edge.parameters import PARAMETERS, Parameters
from passerby_edge.video.frames import Corners
from passerby_shared.compiled import compiled
from passerby_shared.protocol.messages import MAX_TRACKS

LEAST_SIDE = 4  # pixels
LEAST_QUALITY = 1e-3
STRIDE = 32  # the detector pads to this, so pixels up to it are free
STRIPES = 6
BODY_WIDTHS = 2.5  # in a body's height
ROOTS = np.sqrt(np.arange(256) / 255)


@dataclass(frozen=True)
class GivenBoxes:
    """The people that a caller's own detector, and perhaps tracker, found in a frame."""

    boxes: np.ndarray  # (n, 4) pixels
    scores: np.ndarray | None = None  # (n,)
    track_ids: np.ndarray | None = None  # (n,)


@dataclass(frozen=True)
class Detections:
    regions: list[Corners]  # that the detector was shown
    boxes: np.ndarray  # (n, 4)
    scores: np.ndarray  # (n,)
    colours: np.ndarray  # (n, 3 * STRIPES)
    quality: np.ndarray  # (n,) of a crop, 0 to 1
    overlap: np.ndarray  # (n,) the largest share of the box that another covers
    rows: list[int] | None = None  # of each among the given boxes
    track_ids: list[int] | None = None  # the caller's


class DetectionStage:
    """Runs the detector on a sample, or takes a caller's boxes, and measures each box."""

    def __init__(self, detector: Detector | None, parameters: Parameters) -> None:
        self._detector, self._parameters = detector, parameters

    def detect(self, view: View, sample: Sample) -> Detections:
        passes = [self._pass(view, region, sample) for region in sample.regions]
        regions, *parts = zip(*passes, strict=True)
        boxes, scores, colours, lit = (np.concatenate(part)[:MAX_TRACKS] for part in parts)
        measures = self._measure(view, boxes, scores, lit)
        return Detections(list(regions), boxes, scores, colours, *measures)

    def accept(self, view: View, given: GivenBoxes) -> Detections:
        scale = view.scale_for(self._parameters.first_pixels)
        image = view.colour(scale, view.whole)
        small, rows = _clip(given.boxes[:MAX_TRACKS] * scale, image, scale)
        shown = [not view.is_masked(box) for box in given.boxes[rows].tolist()]
        small, rows = small[shown], rows[shown]
        boxes = np.clip(given.boxes[rows], 0, view.whole[2:] * 2).astype(float)
        scores = np.ones(len(rows)) if given.scores is None else given.scores[rows].astype(float)
        ids = None if given.track_ids is None else given.track_ids[rows].tolist()
        colours, lit = _colours(image, small, self._parameters.lit_level)
        measures = self._measure(view, boxes, scores, lit)
        return Detections([view.whole], boxes, scores, colours, *measures, rows.tolist(), ids)

    def _pass(
        self, view: View, wanted: Corners, sample: Sample
    ) -> tuple[Corners, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The region as shown to the detector, and its boxes, scores, colours and lit shares."""
        assert self._detector, "a core without a detector must be given boxes"
        # The detector finds someone cut off by the picture's side better with padding beyond it.
        border = 0 if self._detector.fixed_size else self._parameters.side_padding
        before, after = border * (wanted[0] <= 0), border * (wanted[2] >= view.width)
        beyond = before / sample.scale, after / sample.scale
        step = STRIDE / sample.scale
        left, right = _widen(wanted[0], wanted[2], step, view.width, *beyond)
        top, bottom = _widen(wanted[1], wanted[3], step, view.height)
        region = (left, top, right, bottom)
        image = view.colour(sample.scale, region)
        shown = cv2.copyMakeBorder(
            image, 0, 0, before, after, cv2.BORDER_CONSTANT, value=(GREY,) * 3
        )
        found = self._detector(shown, self._parameters.least_score)[:MAX_TRACKS]
        small, kept = _clip(found[:, :4] - (before, 0, before, 0), image, LEAST_SIDE)
        boxes = np.minimum(small / sample.scale + region[:2] * 2, region[2:] * 2)
        if len(sample.regions) > 1:  # widened, two regions may show the same person
            centres = (boxes[:, :2] + boxes[:, 2:]) / 2
            own = ((centres >= wanted[:2]) & (centres < wanted[2:])).all(1)
            small, kept, boxes = small[own], kept[own], boxes[own]
        return region, boxes, found[kept, 4], *_colours(image, small, self._parameters.lit_level)

    def _measure(
        self, view: View, boxes: np.ndarray, scores: np.ndarray, lit: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each box's quality and overlap."""
        p = self._parameters
        overlap, hidden = _occlusion(boxes, scores, p.occluder_score, p.behind_weight)
        quality = []
        for box, score, unseen, light in zip(
            boxes.tolist(), scores.tolist(), hidden.tolist(), lit.tolist(), strict=True
        ):
            left, top, right, bottom = box
            value = (1 - unseen) ** 2 * _shape_quality(right - left, bottom - top, p)
            value *= min(1, score / p.sure_score) ** 2
            if left < 0.01 * view.width or right > 0.99 * view.width:
                value *= p.side_cut_quality
            if top < 0.005 * view.height or bottom > 0.99 * view.height:
                value *= p.end_cut_quality
            quality.append(max(value, LEAST_QUALITY) * _light_quality(light, p))
        return np.array(quality), overlap


def crop_quality(crop: np.ndarray, parameters: Parameters = PARAMETERS) -> float:
    """0 to 1, for a BGR crop of which nothing else is known."""
    lit = float((crop[::2, ::2, 1] > parameters.lit_level).mean())
    shape = _shape_quality(crop.shape[1], len(crop), parameters)
    return max(shape, LEAST_QUALITY) * _light_quality(lit, parameters)


def _light_quality(lit: float, parameters: Parameters) -> float:
    """Even a black coat comes with a face or some floor, unless the place is dark."""
    return min(parameters.dark_quality + lit / parameters.lit_share, 1)


def _shape_quality(width: float, height: float, parameters: Parameters) -> float:
    """A good crop is large, and as slim as a whole body."""
    return min(1, height / (2 * width)) ** 2 * min(1, height / parameters.full_height)


def _clip(boxes: np.ndarray, image: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The boxes that have sides of some length within the image, and their row numbers."""
    boxes = np.minimum(np.maximum(boxes, 0.0), image.shape[1::-1] * 2)
    kept = np.flatnonzero((boxes[:, 2:] - boxes[:, :2] >= least).all(1))  # and no NaN
    return boxes[kept], kept


def _widen(
    low: float, high: float, step: float, limit: int, before: float = 0, after: float = 0
) -> tuple[float, float]:
    """Widens a span, and the padding before and after it, to a whole number of steps. Returns the
    part that is in the picture."""
    low, high = low - before, high + after
    length = min(ceil((high - low) / step - 1e-6) * step, before + limit + after)
    start = min(max((low + high - length) / 2, -before), limit + after - length)
    return float(max(start, 0)), float(min(start + length, limit))


@compiled
def _colours(image: np.ndarray, boxes: np.ndarray, lit_level: int) -> tuple[np.ndarray, np.ndarray]:
    """The root of the mean colour down the middle of each body, in stripes from the head, and the
    share of each box that is lit. Stripes below the picture's edge are NaN."""
    colours, lit = np.zeros((len(boxes), 3 * STRIPES)), np.zeros(len(boxes))
    for i in range(len(boxes)):
        left, top = boxes[i, 0], boxes[i, 1]
        width, height = boxes[i, 2] - left, boxes[i, 3] - top
        if boxes[i, 3] > 0.98 * len(image):
            height = max(height, BODY_WIDTHS * width)
        for row in range(6 * STRIPES):
            y = int(top + height * (0.05 + 0.85 * (row + 0.5) / (6 * STRIPES)))
            for column in range(8):
                x = int(left + width * (0.28 + 0.44 * (column + 0.5) / 8))
                for channel in range(3):
                    value = ROOTS[image[y, x, channel]] if y < len(image) else np.nan
                    colours[i, row // 6 * 3 + channel] += value / 48
        bright, count = 0, 0
        for y in range(int(top), int(boxes[i, 3]), 2):
            for x in range(int(left), int(boxes[i, 2]), 2):
                bright, count = bright + (image[y, x, 1] > lit_level), count + 1
        lit[i] = bright / max(count, 1)
    return colours, lit


@compiled
def _occlusion(
    boxes: np.ndarray, scores: np.ndarray, occluder_score: float, behind_weight: float
) -> tuple[np.ndarray, np.ndarray]:
    """The largest share of each box that another covers, and that another hides. Whoever's feet
    are lower in the picture stands in front."""
    overlap, hidden = np.zeros(len(boxes)), np.zeros(len(boxes))
    for i in range(len(boxes)):
        left, top, right, bottom = boxes[i, 0], boxes[i, 1], boxes[i, 2], boxes[i, 3]
        for j in range(len(boxes)):
            if j != i and scores[j] >= min(occluder_score, scores[i]):
                across = max(min(right, boxes[j, 2]) - max(left, boxes[j, 0]), 0)
                down = max(min(bottom, boxes[j, 3]) - max(top, boxes[j, 1]), 0)
                share = across * down / ((right - left) * (bottom - top))
                overlap[i] = max(overlap[i], share)
                in_front = boxes[j, 3] > bottom - 0.03 * (bottom - top)
                hidden[i] = max(hidden[i], share if in_front else behind_weight * share)
    return overlap, hidden
