"""The edge's core: frames in, messages out. No socket, clock or disk."""

from collections.abc import Sequence

import cv2
import numpy as np

from passerby_edge.describer import Describer
from passerby_edge.detector import Detector
from passerby_edge.frames import Frame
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
        self._sampler, self._tracker, self._picker = Sampler(), Tracker(), Picker()
        self._joiner, self._reporter = Joiner(first_track), Reporter()
        self._view: View | None = None

    def step(self, frame: Frame) -> list[Body]:
        bodies = (
            [] if self._follows_on(frame) else [*self.finish(), Hello(signature=self.signature)]
        )
        if not self._sampler.wants(frame.time):
            return bodies
        view = self._view = View(frame, self._masks)
        tracker, joiner = self._tracker, self._joiner
        look = self._sampler.look(view, tracker.boxes())
        ended = tracker.update(view, look and detect(self._detector, view, look))
        self._sampler.saw(
            view.time,
            tracker.heights,
            tracker.haste(),
        )
        crops = [self._picker.last(trail, joiner.carried.get(trail)) for trail in ended]
        crops += [
            self._picker.pick(view, trail, joiner.carried.get(trail)) for trail in tracker.trails
        ]
        bodies += self._sight(view, crops)
        over = joiner.settle(view.time, tracker.trails, ended)
        return bodies + self._reporter.progress(view, joiner.carriers(), over)

    def finish(self) -> list[Body]:
        """Ends every track. The core can go on with later frames."""
        view, ended = self._view, self._tracker.trails
        if view is None:
            return []
        self._view, self._sampler, self._tracker = None, Sampler(), Tracker()
        bodies = self._sight(
            view, [self._picker.last(t, self._joiner.carried.get(t)) for t in ended]
        )
        return bodies + self._reporter.progress(view, {}, self._joiner.settle(np.inf, [], ended))

    def still(self, frame: Frame) -> bytes:
        """A JPEG of what the camera sees, with its masks and boxes."""
        view = View(frame, self._masks)
        scale = min(STILL_WIDTH / max(frame.size), 1)
        image = view.colour(scale).copy()
        cv2.polylines(image, self._masks.outlines(*image.shape[:2]), True, (80, 80, 255), 2)
        for trail in list(self._joiner.carried):
            left, top, right, bottom = (round(side * scale) for side in trail.last.box)
            cv2.rectangle(image, (left, top), (right, bottom), (120, 220, 60), 2)
        return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 70))[1].tobytes()

    def _follows_on(self, frame: Frame) -> bool:
        last = self._view
        if last is None or abs(frame.time - last.time) > LONGEST_GAP:
            return False
        return frame.size == (last.width, last.height)

    def _sight(self, view: View, crops: list[Crop | None]) -> list[Body]:
        bodies = []
        for crop in sorted(filter(None, crops), key=lambda crop: -crop.quality):
            [embedding] = self._describer.embedder([crop.image])
            if track := self._joiner.place(crop, embedding):
                bodies += self._reporter.sighting(view, crop, embedding, track)
        return bodies
