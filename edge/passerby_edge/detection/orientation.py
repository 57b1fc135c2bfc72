"""Notices a camera that is mounted sideways or upside down."""

from collections.abc import Iterator

import numpy as np

from passerby_edge.detection.boxes import area, head
from passerby_edge.detection.detections import Detections
from passerby_edge.detection.detector import Detector
from passerby_edge.detection.sampler import Sample
from passerby_edge.detection.view import View, turned, turned_back
from passerby_edge.parameters import Parameters
from passerby_edge.video.frames import Corners

PLACES = 16  # across and down the picture


class OrientationFinder:
    """The detector is sure only of upright people. While it is sure of nobody, it is now and then
    shown the motion in the other three orientations. Each orientation collects the places where it
    was sure of something that moved, so someone lying down counts once."""

    def __init__(self, detector: Detector, parameters: Parameters) -> None:
        self._detector, self._parameters = detector, parameters
        self._places: list[set[tuple[int, int]]] = [set() for _ in range(4)]
        self._due, self._pause = -np.inf, parameters.first_probe_pause

    def suspects(self, view: View, sample: Sample) -> bool:
        """Whether a probe is due, and would find someone. It changes nothing."""
        return view.time >= self._due and any(boxes for boxes, _ in self._probe(view, sample))

    def update(self, view: View, sample: Sample, found: Detections) -> int:
        """The clockwise quarter turns that make frames upright."""
        p, own = self._parameters, self._places[view.turns]
        if len(own) >= p.upright_places * (3 if view.turns else 1):
            self._due = np.inf
        if self._due == np.inf or not sample.changed.any():
            return view.turns
        sure = found.boxes[found.scores >= p.upright_score].tolist()
        if self._vote(view, sample, sure, view.turns) or view.time < self._due:
            return view.turns
        votes = [self._vote(view, sample, *each) for each in self._probe(view, sample)]
        longer = min(p.probe_growth * self._pause, p.longest_probe_pause)
        self._pause = p.first_probe_pause if any(votes) else longer
        self._due = view.time + self._pause
        counts = [len(places) for places in self._places]
        if max(counts) >= max(p.upright_places, 2 * sorted(counts)[-2]):
            return counts.index(max(counts))
        return view.turns

    def _probe(self, view: View, sample: Sample) -> Iterator[tuple[list[Corners], int]]:
        """The sure boxes in each other orientation, with its quarter turns."""
        p, region = self._parameters, max(sample.regions, key=area)
        scale = min(sample.scale, (p.probe_pixels / area(region)) ** 0.5)
        image = view.colour(scale, region)
        for extra in (1, 2, 3):
            shown = turned(image, extra)
            rows = self._detector(shown, p.upright_score)
            boxes = [turned_back(row[:4], shown.shape[1], len(shown), extra) for row in rows]
            yield (
                (np.reshape(boxes, (-1, 4)) / scale + region[:2] * 2).tolist(),
                (view.turns + extra) % 4,
            )

    def _vote(self, view: View, sample: Sample, boxes: list[Corners], turns: int) -> bool:
        """Whether one of the boxes moves, and in a new place."""
        places = self._places[turns]
        known = len(places)
        for box in boxes:
            changed = sample.changed[view.cells(box)]
            if np.count_nonzero(changed) > self._parameters.moving_share * changed.size:
                x, y = head(view.shares(box))
                places.add((int(x * PLACES), int(y * PLACES)))
        return len(places) > known
