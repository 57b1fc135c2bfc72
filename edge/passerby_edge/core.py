"""The edge's core: frames in, messages out. No socket, clock or disk."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from passerby_edge.detection.boxes import common_area
from passerby_edge.detection.detections import Detections, DetectionStage, GivenBoxes
from passerby_edge.detection.detector import Detector
from passerby_edge.detection.masks import Masks, Polygon
from passerby_edge.detection.motion import MotionDetector
from passerby_edge.detection.orientation import OrientationFinder
from passerby_edge.detection.sampler import Sampler
from passerby_edge.detection.scene_change import SceneChangeDetector
from passerby_edge.detection.stabiliser import Stabiliser
from passerby_edge.detection.view import View, turned
from passerby_edge.diagnosis import Diagnosis
from passerby_edge.features.extractor import FeatureExtractor
from passerby_edge.parameters import PARAMETERS, Parameters
from passerby_edge.reporter import Reporter
from passerby_edge.tracking.crop_selector import Crop, CropSelector, Status
from passerby_edge.tracking.hypotheses import EmbeddedCrop
from passerby_edge.tracking.static_filter import StaticFilter
from passerby_edge.tracking.stitcher import Progress, TrackletStitcher
from passerby_edge.tracking.tracker import BoxTracker
from passerby_edge.tracking.tracklets import Tracklet
from passerby_edge.video.frames import Corners, Frame
from passerby_shared.protocol.messages import Body, Hello

STILL_WIDTH = 640
LONGEST_GAP = 10.0  # seconds without a frame that tracks outlive


@dataclass(frozen=True, slots=True)
class Visible:
    """Someone in the current frame."""

    track: int
    box: Corners  # pixels
    score: float
    index: int | None  # among the given boxes


class EdgeCore:
    """One camera. Without a `detector`, every frame must come with boxes.

    `rotate` is the clockwise degrees that make frames upright; None finds them out. Boxes and masks
    are always those of the frame as it came. `turns` is the clockwise quarter turns in use.
    """

    def __init__(
        self,
        detector: Detector | None,
        extractor: FeatureExtractor,
        masks: Sequence[Polygon] = (),
        first_track: int = 1,
        parameters: Parameters = PARAMETERS,
        rotate: int | None = None,
    ) -> None:
        self.signature = extractor.signature
        self._embedder, self._masks, self._parameters = extractor.embedder, Masks(masks), parameters
        self._detector, self._rotate, self.turns = detector, rotate, (rotate or 0) // 90
        self._motion = MotionDetector(parameters)
        self._detection = DetectionStage(detector, parameters)
        self._selector = CropSelector(parameters)
        self._stitcher = TrackletStitcher(first_track, parameters)
        self._reporter = Reporter(parameters)
        self._forget_scene()
        self._restart()

    def step(self, frame: Frame, given: GivenBoxes | None = None) -> list[Body]:
        """Takes every frame, and works on those that it needs or that come with boxes."""
        if given is None and self.skips(frame.time):
            return []
        view = self._view_of(frame)
        bodies, elapsed = self._begin(view)
        found = self._detection.accept(view, given) if given else self._detect(view, elapsed)
        ended = self._tracker.update(view, found)
        tracklets, tracked = self._tracker.tracklets, self._stitcher.track_of
        self._sampler.schedule(view, self._tracker.heights, self._tracker.urgency())
        self._stitcher.observe(view.time, [*ended, *tracklets])
        self._static.update(view, [t for t in (*ended, *tracklets) if t not in tracked], [*tracked])
        crops = [self._embed(crop) for crop in self._pick(view, tracklets, ended)]
        return bodies + self._report(view, self._stitcher.settle(view.time, crops, ended))

    def finish(self) -> list[Body]:
        """Ends every track. The core can go on with later frames."""
        view, ended = self._view, self._tracker.tracklets
        if view is None:
            return []
        crops = [self._embed(crop) for crop in self._pick(view, [], ended)]
        self._restart()
        return self._report(view, self._stitcher.settle(np.inf, crops, ended))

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
            tracklet.time - tracklet.started < self._parameters.settling
            for tracklet in self._tracker.tracklets
        )

    def changed(self, frame: Frame) -> np.ndarray:
        """1 for each pixel of the motion frame that has changed since the detector last ran. It
        lies as the frame does."""
        return turned(self._sampler.changed(self._view_of(frame)), -self.turns % 4)

    def suspects(self, frame: Frame, changed: np.ndarray) -> bool:
        """Whether the detector sees anything like a person at these pixels of the motion frame,
        or someone turned, while it is unknown which way up people are. It changes nothing."""
        view = self._view_of(frame)
        clusters = self._sampler.clusters(view, turned(changed, self.turns))
        if not clusters:
            return False
        if not self._detector:
            return True
        sample = self._sampler.plan(view, clusters, clusters, [], changed)
        found = self._detection.detect(view, sample)
        if any(common_area(box, cluster) for box in found.boxes for cluster in clusters):
            return True
        return bool(self._orientation and self._orientation.suspects(view, sample))

    def alert(self, time: float) -> None:
        """Something moved at this time, in frames that are about to come. Around it, the core
        samples at its highest rate, so that a short visit does not fall between two samples."""
        self._sampler.alert(time)

    def visible(self, time: float) -> list[Visible]:
        """Who is in the picture at a time from the last step on, by the Kalman filter."""
        if (view := self._view) is None:
            return []
        return [
            Visible(
                track.number,
                view.in_frame(each.box_at(time)),
                each.last.score,
                each.observation.row,
            )
            for each, track in self._stitcher.track_of.items()
            if (each.time if each.observation.row is None else each.detected) == view.time
        ]

    def problems(self) -> list[str]:
        """Sentences for the user on why this camera cannot work well."""
        return self._diagnosis.problems(self.turns if self._rotate is None else 0)

    def still(self, frame: Frame) -> bytes:
        """A JPEG of what the camera sees, with its masks and boxes."""
        view, last = View(frame, self._masks, self._parameters), self._view
        scale = min(STILL_WIDTH / max(frame.size), 1)
        image = view.colour(scale, view.whole)
        cv2.polylines(image, self._masks.outlines(image), True, (80, 80, 255), 2)
        for person in self.visible(last.time) if last else ():
            left, top, right, bottom = (round(side * scale) for side in person.box)
            cv2.rectangle(image, (left, top), (right, bottom), (120, 220, 60), 2)
        return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 70))[1].tobytes()

    def _forget_scene(self) -> None:
        self._scene, self._diagnosis = SceneChangeDetector(self._parameters), Diagnosis()
        self._orientation = None
        if self._detector and self._rotate is None:
            self._orientation = OrientationFinder(self._detector, self._parameters)

    def _restart(self) -> None:
        motion, parameters = self._motion, self._parameters
        self._view: View | None = None  # of the last step
        self._stabiliser = Stabiliser(motion, parameters)
        fixed_size = self._detector.fixed_size if self._detector else None
        self._sampler = Sampler(fixed_size, motion, parameters)
        self._tracker = BoxTracker(motion, parameters)
        self._static = StaticFilter(motion, parameters)

    def _view_of(self, frame: Frame) -> View:
        return View(frame, self._masks, self._parameters, self.turns)

    def _begin(self, view: View) -> tuple[list[Body], float]:
        """Starts afresh, unless this view follows on from the last, and takes out camera shake.
        Returns the messages of a fresh start, and the seconds since the last step."""
        last, moved = self._view, self._scene.moved(view.time, view.motion_frame)
        elapsed = view.time - last.time if last else 0.0
        if not self.idle:
            self._diagnosis.waited(elapsed)
        alike = last is not None and (view.whole, view.turns) == (last.whole, last.turns)
        bodies: list[Body] = []
        if moved or not (alike and 0 <= elapsed <= LONGEST_GAP):
            bodies = [*self.finish(), Hello(signature=self.signature, moved=moved)]
        if moved:
            self._forget_scene()
        if shake := self._stabiliser.shake(view):
            view.stabilise(shake)
        self._view = view
        return bodies, elapsed

    def _detect(self, view: View, elapsed: float) -> Detections | None:
        # A figure that was detected once and has stood still since is due for a second detection.
        people = [
            (each.last.box, -np.inf if each.last.held and not each.confirmed else each.detected)
            for each in self._tracker.tracklets
        ]
        if not (sample := self._sampler.sample(view, people)):
            return None
        found = self._detection.detect(view, sample)
        self._diagnosis.sampled(elapsed, sample.changed)
        if self._orientation:
            self.turns = self._orientation.update(view, sample, found)
        if self.turns != view.turns:  # which is no change of scene
            self._scene = SceneChangeDetector(self._parameters)
        return found

    def _pick(self, view: View, tracklets: list[Tracklet], ended: list[Tracklet]) -> list[Crop]:
        crops = [self._selector.pick_last(each, self._status(each)) for each in ended]
        crops += [self._selector.pick(view, each, self._status(each)) for each in tracklets]
        return [crop for crop in crops if crop]

    def _status(self, tracklet: Tracklet) -> Status:
        return self._stitcher.status(tracklet, self._static.moves(tracklet))

    def _embed(self, crop: Crop) -> EmbeddedCrop:
        box = crop.position.steady_box
        # A tracklet may have slipped from a passer-by to a poster.
        vouched = self._static.moves(crop.tracklet) or crop.tracklet.observation.row is not None
        static = not vouched and self._static.in_background(crop.view, box)
        return EmbeddedCrop(crop, self._embedder([crop.image])[0], static)

    def _report(self, view: View, progress: Progress) -> list[Body]:
        for each, _ in progress.crops:
            self._diagnosis.tracked(each.crop.position.box[3] - each.crop.position.box[1])
        return self._reporter.report(view, progress)
