"""The edge's core: frames in, messages out. No socket, clock or disk."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from passerby_edge.detection.detections import Detections, DetectionStage, GivenBoxes
from passerby_edge.detection.detector import Detector
from passerby_edge.detection.masks import Masks, Polygon
from passerby_edge.detection.motion import MotionDetector
from passerby_edge.detection.sampler import Sampler
from passerby_edge.detection.scene_change import SceneChangeDetector
from passerby_edge.detection.view import View
from passerby_edge.features.extractor import FeatureExtractor
from passerby_edge.parameters import PARAMETERS, Parameters
from passerby_edge.reporter import Reporter
from passerby_edge.tracking.crop_selector import Crop, CropSelector
from passerby_edge.tracking.stitcher import TrackletStitcher
from passerby_edge.tracking.tracker import BoxTracker
from passerby_edge.tracking.tracklets import Tracklet
from passerby_edge.video.frames import Corners, Frame
from passerby_shared.protocol.messages import Body, Hello

STILL_WIDTH = 640
LONGEST_GAP = 10.0  # seconds without a frame that tracks outlive
SETTLING_SECONDS = 2.0  # a figure that has not started a track by then no longer keeps a core busy


@dataclass(frozen=True, slots=True)
class Visible:
    """Someone in the current frame."""

    track: int
    box: Corners  # pixels
    score: float
    index: int | None  # among the given boxes


class EdgeCore:
    """One camera. Without a `detector`, every frame must come with boxes."""

    def __init__(
        self,
        detector: Detector | None,
        extractor: FeatureExtractor,
        masks: Sequence[Polygon] = (),
        first_track: int = 1,
        parameters: Parameters = PARAMETERS,
    ) -> None:
        self.signature = extractor.signature
        self._embedder, self._masks, self._parameters = extractor.embedder, Masks(masks), parameters
        self._fixed_size = detector.fixed_size if detector else None
        self._motion = MotionDetector(parameters)
        self._scene = SceneChangeDetector(parameters)
        self._detection = DetectionStage(detector, self._motion, parameters)
        self._selector = CropSelector(parameters)
        self._stitcher = TrackletStitcher(first_track, parameters)
        self._reporter = Reporter(parameters)
        self._restart()

    def step(self, frame: Frame, given: GivenBoxes | None = None) -> list[Body]:
        """Takes every frame, and works on those that it needs or that come with boxes."""
        if given is None and self.skips(frame.time):
            return []
        view = self._view_of(frame)
        bodies = self._greet(view)
        found = self._detection.accept(view, given) if given else self._detect(view)
        ended = self._tracker.update(view, found)
        self._sampler.schedule(view.time, self._tracker.heights, self._tracker.urgency())
        self._stitcher.observe(view.time, [*ended, *self._tracker.tracklets])
        bodies += self._describe(view, self._pick(view, self._tracker.tracklets, ended))
        return bodies + self._reporter.progress(view, self._stitcher.settle(view.time, ended))

    def finish(self) -> list[Body]:
        """Ends every track. The core can go on with later frames."""
        view, ended = self._view, self._tracker.tracklets
        if view is None:
            return []
        self._restart()
        bodies = self._describe(view, self._pick(view, [], ended))
        return bodies + self._reporter.progress(view, self._stitcher.settle(np.inf, ended))

    def wanted(self) -> float:
        """Until this time, `step` has no use for a frame."""
        return self._sampler.wanted

    def skips(self, time: float) -> bool:
        """Whether `step` would ignore a frame of this time."""
        return self._view is not None and self._view.time <= time < self.wanted()

    @property
    def idle(self) -> bool:
        """Whether no track is open, and nobody is about to start one."""
        return not self._stitcher.tracks and not any(
            tracklet.time - tracklet.started < SETTLING_SECONDS
            for tracklet in self._tracker.tracklets
        )

    def changed(self, frame: Frame) -> np.ndarray:
        """1 for each pixel of the motion frame that has changed since the detector last ran."""
        return self._sampler.changed(self._view_of(frame))

    def visible(self, time: float) -> list[Visible]:
        """Who is in the picture at a time from the last step on, by the Kalman filter."""
        if self._view is None:
            return []
        stepped = self._view.time
        return [
            Visible(track.number, each.box_at(time), each.last.score, each.observation.row)
            for each, track in self._stitcher.track_of.items()
            if (each.time if each.observation.row is None else each.detected) == stepped
        ]

    def problems(self) -> list[str]:
        """Sentences for the user on why this camera cannot work well."""
        return []

    def still(self, frame: Frame) -> bytes:
        """A JPEG of what the camera sees, with its masks and boxes."""
        view = self._view_of(frame)
        scale = min(STILL_WIDTH / max(frame.size), 1)
        image = view.colour(scale, view.whole)
        cv2.polylines(image, self._masks.outlines(image), True, (80, 80, 255), 2)
        for tracklet in list(self._stitcher.track_of):
            left, top, right, bottom = (round(side * scale) for side in tracklet.last.box)
            cv2.rectangle(image, (left, top), (right, bottom), (120, 220, 60), 2)
        return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 70))[1].tobytes()

    def _restart(self) -> None:
        self._view: View | None = None  # of the last step
        self._sampler = Sampler(self._fixed_size, self._motion, self._parameters)
        self._tracker = BoxTracker(self._motion, self._parameters)

    def _view_of(self, frame: Frame) -> View:
        return View(frame, self._masks, self._parameters.motion_pixels)

    def _greet(self, view: View) -> list[Body]:
        """Starts afresh, unless this view follows on from the last."""
        last, moved = self._view, self._scene.moved(view.time, view.motion_frame)
        follows = last and 0 <= view.time - last.time <= LONGEST_GAP and view.whole == last.whole
        bodies: list[Body] = []
        if moved or not follows:
            bodies = [*self.finish(), Hello(signature=self.signature, moved=moved)]
        self._view = view
        return bodies

    def _detect(self, view: View) -> Detections | None:
        people = [(tracklet.last.box, tracklet.detected) for tracklet in self._tracker.tracklets]
        sample = self._sampler.sample(view, people)
        return self._detection.detect(view, sample) if sample else None

    def _pick(self, view: View, tracklets: list[Tracklet], ended: list[Tracklet]) -> list[Crop]:
        """The crops to embed, best first."""
        status = self._stitcher.status
        crops = [self._selector.pick_last(tracklet, status(tracklet)) for tracklet in ended]
        crops += [self._selector.pick(view, tracklet, status(tracklet)) for tracklet in tracklets]
        return sorted(filter(None, crops), key=lambda crop: -crop.quality)

    def _describe(self, view: View, crops: list[Crop]) -> list[Body]:
        bodies = []
        for crop in crops:
            [embedding] = self._embedder([crop.image])
            if track := self._stitcher.place(crop, embedding):
                bodies += self._reporter.sighting(view, crop, embedding, track)
        return bodies
