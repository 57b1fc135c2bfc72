"""`passerby.Tracker`: drives the edge's and the hub's cores from the caller's own loop."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from math import inf
from typing import Self

import av
import cv2
import numpy as np
from numpy.typing import ArrayLike

from passerby.library.arguments import (
    CheckedBoxes,
    HasBoxes,
    check_boxes,
    check_camera,
    check_crops,
    check_image,
    check_time,
)
from passerby.library.local_hub import LocalHub, uninterrupted
from passerby.library.people import People
from passerby.paths import PathLike, as_path
from passerby.replay.parts import Setup
from passerby.replay.settings import rules_for, setups_for
from passerby.replay.watching import networks
from passerby.result import Result
from passerby_edge.core import LONGEST_GAP, EdgeCore
from passerby_edge.detection.detections import GivenBoxes
from passerby_edge.finished_tracks import finished_track
from passerby_edge.parameters import PARAMETERS
from passerby_edge.video.frames import Frame
from passerby_hub.reid.model import Model
from passerby_shared.config.settings import MODEL_NAME
from passerby_shared.config.site_file import load_site
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.events import Event

Time = float | datetime
LEAST_SIDE = 16  # pixels, of a frame
LEAST_STEP = 1e-3  # seconds between two frames that were given one time
# A caller needs boxes now, and cannot have them smoothed later. So the core samples more often
# than in a replay, waits for no clear crop, and soon leaves a doubtful newcomer to the hub.
UNDELAYED = replace(PARAMETERS, interval=0.1, first_patience=0, decision_patience=0.5)


@dataclass
class _Feed:
    """One camera that is given frames."""

    core: EdgeCore
    time: float = -inf  # of its last frame
    stepped: float = -inf  # of the last frame that the core worked on
    fed_at: float = inf  # the newest time of any camera then; inf once its tracks were ended


class Tracker:
    """Follows people across cameras, from frames, boxes or finished tracks that you supply.

    Its methods may be called from several threads. They raise PasserbyError for a wrong
    argument, and then change nothing.

    Args:
        site: A site.toml, for its matching rules, masks, lines, zones and [keep].
        data: A folder to store the results in, which `passerby view` opens. An earlier Tracker's
            is continued. Without it, nothing is left on disk.
        model: A model file from `passerby train`.
        least_probability: Of a link, from 0.5 to below 1; 0.9 by default. Higher gives fewer
            links, more of them right.
        detector, embedder: Your own ONNX networks, in place of ours.
        providers: ONNX Runtime's execution providers, such as "cuda".

    Example:
        with passerby.Tracker() as tracker:
            for camera, frame, time in frames:
                people = tracker.update(camera, frame, time)
            print(tracker.finish().visitors)
    """

    def __init__(
        self,
        *,
        site: PathLike | None = None,
        data: PathLike | None = None,
        model: PathLike | Model | None = None,
        least_probability: float | None = None,
        detector: PathLike | None = None,
        embedder: PathLike | None = None,
        providers: Sequence[str] = (),
    ) -> None:
        folder = as_path(data).absolute() if data else None
        settings = load_site(as_path(site), folder)
        rules = rules_for(settings, None, least_probability)
        self._site = settings.model_copy(update={"matching": rules})
        own_embedder = as_path(embedder) or settings.embedder
        self._setup = Setup((), as_path(detector), own_embedder, tuple(providers))
        self._embedder = networks(self._setup)[1].embedder
        chosen = model or (settings.model_path if site or folder else None)
        fitted = chosen if isinstance(chosen, Model) else Model.load(as_path(chosen))
        if refusal := fitted.refusal(self._embedder.signature):
            raise PasserbyError(f"this Tracker cannot use the model: {refusal}")
        self._hub = LocalHub(self._site, fitted, folder)
        if folder and chosen and not (folder / MODEL_NAME).exists():
            fitted.save(folder / MODEL_NAME)
        self._feeds: dict[str, _Feed] = {}
        self._newest = -inf
        self._result: Result | None = None
        self._lock = threading.Lock()

    def update(
        self,
        camera: str,
        frame: np.ndarray,
        time: Time,
        boxes: ArrayLike | HasBoxes | None = None,
        scores: ArrayLike | None = None,
        track_ids: ArrayLike | None = None,
    ) -> People:
        """Takes a camera's next frame, and returns who is in it.

        Give it every frame: it skips those that it does not need. Feed the cameras side by side.

        Args:
            camera: Any name.
            frame: (height, width, 3) uint8, BGR. It is not kept, so its buffer may be reused.
            time: Seconds or a datetime, on one clock for all cameras. It must not go back.
            boxes: (n, 4) left, top, right and bottom of the people, in pixels, or
                `supervision.Detections`. Without them, our detector runs.
            scores: (n,) from 0 to 1.
            track_ids: (n,) your own tracker's ids. Each id is then one track.

        Example:
            people = tracker.update("door", frame, time.time(), boxes=xyxy, scores=scores)
        """
        image, seconds = check_image("frame", frame), check_time("time", time)
        if min(image.shape[:2]) < LEAST_SIDE:
            raise PasserbyError(f"frame needs {LEAST_SIDE} pixels a side, not {frame.shape}")
        if boxes is None and not (scores is None and track_ids is None):
            raise PasserbyError("scores and track_ids need boxes")
        given = None if boxes is None else check_boxes(boxes, scores, track_ids)
        with self._lock:
            feed = self._feed(camera, seconds)
            if given or not feed.core.skips(seconds):
                with uninterrupted():
                    self._step(camera, feed, image, given.boxes if given else None)
            return self._people(camera, feed, image.shape, given)

    def add_track(self, camera: str, crops: Iterable[np.ndarray], start: Time, end: Time) -> int:
        """Adds one person's finished stay in one camera, and returns the track's number.

        Tracks may come in any order: they wait until `events`, `update` or `finish` is called,
        and are then matched in order of time.

        Args:
            camera: Any name.
            crops: One or more BGR arrays of the person from head to feet, in order of time.
            start, end: Seconds or datetimes, on one clock for all cameras.

        Example:
            track = tracker.add_track("gate", [cv2.imread("crop.jpg")], 12.0, 16.5)
            person = tracker.finish().person_of[track]
        """
        camera, images = check_camera(camera), check_crops("crops", crops)
        first, last = check_time("start", start), check_time("end", end)
        if last < first:
            raise PasserbyError(f"end ({end}) is before start ({start})")
        with self._lock:
            self._check_open()
            self._hub.check_time(camera, last)
            track = self._hub.reserve_track()
            bodies = finished_track(self._embedder, track, images, first, last)
            self._hub.queue_track(camera, first, bodies)
        return track

    def events(self) -> list[Event]:
        """Matches the tracks that were added, and returns the events since the last call.

        Example:
            tracker.add_track("gate", crops, start, end)
            matches = [event for event in tracker.events() if event.type == "match"]
        """
        with self._lock:
            return self._hub.take_events()

    def finish(self) -> Result:
        """Ends every track, closes the store, and returns the final answer.

        Leaving a `with` block calls it. Calling it again returns the same result.
        """
        with self._lock:
            if self._result is None:
                self._check_open()
                try:
                    for camera, feed in self._feeds.items():
                        self._hub.receive(camera, feed.stepped, feed.core.finish())
                    self._result = self._hub.finish()
                finally:
                    self._hub.close()
            return self._result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._hub.close.alive:
            self.finish()

    def _feed(self, camera: str, seconds: float) -> _Feed:
        """The camera's feed, moved on to this time."""
        self._check_open()
        if not (isinstance(camera, str) and camera in self._feeds):
            self._hub.check_time(check_camera(camera), seconds)
            setup = setups_for(self._site, [camera], self._setup)[camera]
            core = EdgeCore(
                *networks(setup), setup.masks, parameters=UNDELAYED, rotate=setup.rotate
            )
            self._feeds[camera] = _Feed(core)
        feed = self._feeds[camera]
        if seconds < feed.time:
            raise PasserbyError(f"time went back for {camera!r}, from {feed.time} to {seconds}")
        self._newest = max(self._newest, seconds)
        feed.time, feed.fed_at = seconds, self._newest
        return feed

    def _step(self, camera: str, feed: _Feed, image: np.ndarray, given: GivenBoxes | None) -> None:
        # A camera whose frames have stopped would keep its people in view for ever.
        for name, silent in self._feeds.items():
            if self._newest - silent.fed_at > LONGEST_GAP:
                self._hub.receive(name, silent.stepped, silent.core.finish())
                silent.fed_at = inf
        if feed.time - feed.stepped > LONGEST_GAP:
            self._hub.receive(camera, feed.stepped, feed.core.finish())
        feed.stepped = max(feed.time, feed.stepped + LEAST_STEP)
        bodies = feed.core.step(Frame(feed.stepped, _picture(image)), given)
        self._hub.receive(camera, feed.stepped, bodies)

    def _people(
        self, camera: str, feed: _Feed, shape: tuple[int, ...], given: CheckedBoxes | None
    ) -> People:
        """In plain Python: on a skipped frame, each numpy call would be a good part of the cost."""
        events, found = self._hub.take_events(), []
        height, width = shape[:2]
        for each in feed.core.visible(max(feed.time, feed.stepped)):
            if not (known := self._hub.identify(camera, each.track)):
                continue
            if not given:
                left, top, right, bottom = each.box
                box = max(left, 0), max(top, 0), min(right, width), min(bottom, height)
                if box[0] < box[2] and box[1] < box[3]:
                    found.append((-1, *known, each.score, box))
            elif each.index is not None:
                row, box = given.rows[each.index], given.boxes.boxes[each.index]
                found.append((row, *known, each.score, box))
        return People.of(sorted(found), events)

    def _check_open(self) -> None:
        if not self._hub.close.alive:
            raise PasserbyError("this Tracker has finished: make another")


def _picture(image: np.ndarray) -> av.VideoFrame:
    """A copy in the form that a decoder gives, which needs even sides."""
    height, width = (side & ~1 for side in image.shape[:2])
    planes = cv2.cvtColor(image[:height, :width], cv2.COLOR_BGR2YUV_I420)
    return av.VideoFrame.from_numpy_buffer(np.asarray(planes, np.uint8), "yuv420p")
