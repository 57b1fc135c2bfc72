"""The edge's core: frames in, messages out. No socket, clock or disk."""

from collections.abc import Sequence

import cv2
import numpy as np

from passerby_edge.describer import Describer
from passerby_edge.detector import Detector
from passerby_edge.frames import Frame
from passerby_edge.looking.bearings import Bearings
from passerby_edge.looking.detections import detect
from passerby_edge.looking.masks import Masks, Polygon
from passerby_edge.looking.sampler import Sampler
from passerby_edge.looking.view import View
from passerby_edge.reporter import Reporter
from passerby_edge.tracking.joiner import Joiner
from passerby_edge.tracking.picker import Crop, Picker
from passerby_edge.tracking.tracker import Tracker
from passerby_shared.messages import Body, Hello

STILL_WIDTH = 640
LONGEST_GAP = 10.0  # seconds without a frame that tracks outlive


class EdgeCore:
    def __init__(
        self,
        detector: Detector,
        describer: Describer,
        masks: Sequence[Polygon] = (),
        first_track: int = 1,
    ) -> None:
        self.signature = describer.signature
        self._detector, self._describer, self._masks = detector, describer, Masks(masks)
        self._sampler, self._tracker = Sampler(detector.fixed_size), Tracker()
        self._picker, self._joiner = Picker(), Joiner(first_track)
        self._reporter, self._bearings = Reporter(), Bearings()
        self._view: View | None = None  # the last that was sampled

    def step(self, frame: Frame) -> list[Body]:
        if self._view and self._view.time <= frame.time < self.wanted():
            return []
        view = View(frame, self._masks)
        bodies = self._greet(view)
        tracker, carried = self._tracker, self._joiner.carried
        look = self._sampler.look(view, [(t.last.box, t.detected) for t in tracker.trails])
        ended = tracker.update(view, detect(self._detector, view, look) if look else None)
        self._sampler.saw(view.time, tracker.heights, tracker.haste())
        crops = [self._picker.last(trail, carried.get(trail)) for trail in ended]
        crops += [self._picker.pick(view, trail, carried.get(trail)) for trail in tracker.trails]
        bodies += self._sight(view, crops)
        over = self._joiner.settle(view.time, tracker.trails, ended)
        return bodies + self._reporter.progress(view, self._joiner.carriers(), over)

    def wanted(self) -> float:
        """Until this time, `step` has no use for a frame."""
        return self._sampler.wanted

    def finish(self) -> list[Body]:
        """Ends every track. The core can go on with later frames."""
        view, ended = self._view, self._tracker.trails
        if view is None:
            return []
        self._view = None
        self._sampler, self._tracker = Sampler(self._detector.fixed_size), Tracker()
        crops = [self._picker.last(trail, self._joiner.carried.get(trail)) for trail in ended]
        bodies = self._sight(view, crops)
        return bodies + self._reporter.progress(view, {}, self._joiner.settle(np.inf, [], ended))

    def still(self, frame: Frame) -> bytes:
        """A JPEG of what the camera sees, with its masks and boxes."""
        view = View(frame, self._masks)
        scale = min(STILL_WIDTH / max(frame.size), 1)
        image = view.colour(scale, (0, 0, view.width, view.height))
        cv2.polylines(image, self._masks.outlines(image), True, (80, 80, 255), 2)
        for trail in list(self._joiner.carried):
            left, top, right, bottom = (round(side * scale) for side in trail.last.box)
            cv2.rectangle(image, (left, top), (right, bottom), (120, 220, 60), 2)
        return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 70))[1].tobytes()

    def _greet(self, view: View) -> list[Body]:
        """Starts afresh, unless this view follows on from the last."""
        last, moved = self._view, self._bearings.moved(view.time, view.sketch)
        bodies: list[Body] = []
        if moved or not (
            last
            and 0 <= view.time - last.time <= LONGEST_GAP
            and (view.width, view.height) == (last.width, last.height)
        ):
            bodies = [*self.finish(), Hello(signature=self.signature, moved=moved)]
        self._view = view
        return bodies

    def _sight(self, view: View, crops: list[Crop | None]) -> list[Body]:
        bodies = []
        for crop in sorted(filter(None, crops), key=lambda crop: -crop.quality):
            [embedding] = self._describer.embedder([crop.image])
            if track := self._joiner.place(crop, embedding):
                bodies += self._reporter.sighting(view, crop, embedding, track)
        return bodies
