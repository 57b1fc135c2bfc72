"""The edge's core: frames in, messages out. No socket, clock or disk."""

from collections.abc import Sequence

import cv2
import numpy as np

from passerby_edge.detection.detections import detect
from passerby_edge.detection.detector import Detector
from passerby_edge.detection.masks import Masks, Polygon
from passerby_edge.detection.sampler import Sampler
from passerby_edge.detection.scene_change import SceneChangeDetector
from passerby_edge.detection.view import View
from passerby_edge.features.extractor import FeatureExtractor
from passerby_edge.reporter import Reporter
from passerby_edge.tracking.crop_selector import Crop, CropSelector
from passerby_edge.tracking.stitcher import TrackletStitcher
from passerby_edge.tracking.tracker import BoxTracker
from passerby_edge.video.frames import Frame
from passerby_shared.protocol.messages import Body, Hello

STILL_WIDTH = 640
LONGEST_GAP = 10.0  # seconds without a frame that tracks outlive


class EdgeCore:
    def __init__(
        self,
        detector: Detector,
        extractor: FeatureExtractor,
        masks: Sequence[Polygon] = (),
        first_track: int = 1,
    ) -> None:
        self.signature = extractor.signature
        self._detector, self._extractor, self._masks = detector, extractor, Masks(masks)
        self._sampler, self._tracker = Sampler(detector.fixed_size), BoxTracker()
        self._selector, self._stitcher = CropSelector(), TrackletStitcher(first_track)
        self._reporter, self._bearings = Reporter(), SceneChangeDetector()
        self._view: View | None = None  # the last that was sampled

    def step(self, frame: Frame) -> list[Body]:
        if self._view and self._view.time <= frame.time < self.wanted():
            return []
        view = View(frame, self._masks)
        bodies = self._greet(view)
        tracker, carried = self._tracker, self._stitcher.carried
        look = self._sampler.look(view, [(t.last.box, t.detected) for t in tracker.tracklets])
        ended = tracker.update(view, detect(self._detector, view, look) if look else None)
        self._sampler.saw(view.time, tracker.heights, tracker.haste())
        crops = [self._selector.last(tracklet, carried.get(tracklet)) for tracklet in ended]
        crops += [
            self._selector.pick(view, tracklet, carried.get(tracklet))
            for tracklet in tracker.tracklets
        ]
        bodies += self._sight(view, crops)
        over = self._stitcher.settle(view.time, tracker.tracklets, ended)
        return bodies + self._reporter.progress(view, self._stitcher.carriers(), over)

    def wanted(self) -> float:
        """Until this time, `step` has no use for a frame."""
        return self._sampler.wanted

    def finish(self) -> list[Body]:
        """Ends every track. The core can go on with later frames."""
        view, ended = self._view, self._tracker.tracklets
        if view is None:
            return []
        self._view = None
        self._sampler, self._tracker = Sampler(self._detector.fixed_size), BoxTracker()
        crops = [
            self._selector.last(tracklet, self._stitcher.carried.get(tracklet))
            for tracklet in ended
        ]
        bodies = self._sight(view, crops)
        return bodies + self._reporter.progress(view, {}, self._stitcher.settle(np.inf, [], ended))

    def still(self, frame: Frame) -> bytes:
        """A JPEG of what the camera sees, with its masks and boxes."""
        view = View(frame, self._masks)
        scale = min(STILL_WIDTH / max(frame.size), 1)
        image = view.colour(scale, (0, 0, view.width, view.height))
        cv2.polylines(image, self._masks.outlines(image), True, (80, 80, 255), 2)
        for tracklet in list(self._stitcher.carried):
            left, top, right, bottom = (round(side * scale) for side in tracklet.last.box)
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
            [embedding] = self._extractor.embedder([crop.image])
            if track := self._stitcher.place(crop, embedding):
                bodies += self._reporter.sighting(view, crop, embedding, track)
        return bodies
