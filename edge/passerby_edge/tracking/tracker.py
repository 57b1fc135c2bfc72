"""Starts, continues and ends tracklets, one sample at a time."""

from math import dist

from passerby_edge.detection.boxes import area, body_height, common_area, head
from passerby_edge.detection.detections import Detections
from passerby_edge.detection.motion import MotionDetector
from passerby_edge.detection.view import View
from passerby_edge.parameters import Parameters
from passerby_edge.tracking.association import associate
from passerby_edge.tracking.tracklets import Observation, Position, Tracklet
from passerby_edge.video.frames import Corners
from passerby_shared.protocol.messages import MAX_TRACKS


class BoxTracker:
    """Tracking by detection, as in SORT: Kalman prediction and gated Hungarian assignment.

    The detector sees only the parts of a frame that changed, so only the tracklets there compete
    for its boxes. The others hold their place. Each assignment notes its probability of being an
    identity switch, which the stitcher then checks by appearance.
    """

    def __init__(self, motion: MotionDetector, parameters: Parameters) -> None:
        self.tracklets: list[Tracklet] = []
        # Pixel heights of the people in the last sample, lowered for those who were hard to find.
        self.heights: list[float] = []
        self._motion, self._parameters = motion, parameters
        self._time = 0.0

    def urgency(self) -> float:
        """0 to 1: how soon the next sample is needed, for the fast and for neighbours."""
        p, urgency = self._parameters, 0.0
        for tracklet in self.tracklets:
            if not tracklet.confirmed and tracklet.detected == self._time:
                return 1.0
            place, reach = head(tracklet.last.box), p.near * body_height(tracklet.last.box)
            near = any(
                dist(head(other.last.box), place) < reach
                for other in self.tracklets
                if other is not tracklet
            )
            urgency = max(urgency, tracklet.speed / (p.crowd_speed if near else p.lone_speed))
            if urgency >= 1:
                return 1.0
        return urgency

    def update(self, view: View, found: Detections | None) -> list[Tracklet]:
        """`found` is None when the picture has not changed. Returns the tracklets that ended."""
        time, sampled = view.time, []
        # Outside the sampled regions nothing has changed, so people there stay where they were.
        for tracklet in self.tracklets:
            if tracklet.detected == self._time:
                tracklet.credit_gap(time - self._time)
            if found and any(self._inside(tracklet.last.box, each) for each in found.regions):
                sampled.append(tracklet)
            elif tracklet.last.time == self._time:
                tracklet.hold(time)
        # Inside them, boxes continue tracklets or start new ones.
        self.heights = []
        if found:
            if found.track_ids is None:
                sampled += self._assign(view, sampled, found)
            else:
                self._follow_ids(view, found, found.track_ids)
            self.heights = [body_height(t.last.box) * self._ease(t, found, time) for t in sampled]
        # Someone whom the detector missed is not lost while their pixels are the same.
        for tracklet in self.tracklets:
            if tracklet.time < time and tracklet.confirmed and self._is_unchanged(view, tracklet):
                tracklet.wait(time)
        self._time = time
        ended = [tracklet for tracklet in self.tracklets if self._is_over(tracklet)]
        self.tracklets = [tracklet for tracklet in self.tracklets if tracklet not in ended]
        return ended

    def _assign(self, view: View, sampled: list[Tracklet], found: Detections) -> list[Tracklet]:
        """Continues the sampled tracklets. Returns those that the remaining boxes start."""
        p, unclaimed = self._parameters, set(range(len(found.boxes)))
        for tracklet, index, switch in associate(sampled, found, view, p):
            switch += p.absence_switch * (self._time - tracklet.time)
            switch += p.overlap_switch * float(found.overlap[index])
            tracklet.correct(_observation(view, found, index, switch))
            unclaimed.remove(index)
        held = [tracklet.last.box for tracklet in self.tracklets if tracklet not in sampled]
        started = [
            Tracklet(_observation(view, found, index), p)
            for index in sorted(unclaimed)
            if found.scores[index] >= p.starting_score
            and not any(self._inside(found.boxes[index], box) for box in held)
        ][: MAX_TRACKS - len(self.tracklets)]
        self.tracklets += started
        return started

    def _follow_ids(self, view: View, found: Detections, ids: list[int]) -> None:
        known = {tracklet.given_id: tracklet for tracklet in self.tracklets}
        for index, given_id in enumerate(ids):
            seen = _observation(view, found, index)
            if given_id in known:
                known[given_id].correct(seen)
            elif len(self.tracklets) < MAX_TRACKS:
                self.tracklets.append(Tracklet(seen, self._parameters, given_id))

    def _ease(self, tracklet: Tracklet, found: Detections, time: float) -> float:
        """Up to 1: how well the detector finds someone. It is 1 for someone who is occluded, since
        a higher resolution would not help."""
        p, last = self._parameters, tracklet.last
        ease = min(last.score / p.easy_score, 1) ** 2 if tracklet.detected == time else 0
        if ease < 1 and any(
            common_area(last.box, box) for box in found.boxes.tolist() if tuple(box) != last.box
        ):
            return 1.0
        return max(ease, p.least_ease)

    def _is_over(self, tracklet: Tracklet) -> bool:
        p, undetected = self._parameters, self._time - tracklet.detected
        if tracklet.given_id is not None:
            return undetected > p.longest_absence
        patience = p.lost_after if tracklet.confirmed else p.unconfirmed_lost_after
        return self._time - tracklet.time > patience or undetected > p.longest_undetected

    def _is_unchanged(self, view: View, tracklet: Tracklet) -> bool:
        before, cells = tracklet.observation.motion_frame, view.cells(tracklet.last.steady_box)
        changed = self._motion.share(view.motion_frame, before, cells)
        return changed < self._parameters.unchanged_share

    def _inside(self, box: Corners, region: Corners) -> bool:
        return common_area(box, region) > self._parameters.inside_share * area(box)


def _observation(view: View, found: Detections, index: int, switch: float = 0.0) -> Observation:
    box, score = tuple(found.boxes[index].tolist()), found.scores.item(index)
    return Observation(
        Position(view.time, box, score, switch, view.shake),
        found.colours[index],
        found.quality.item(index),
        found.overlap.item(index),
        view.motion_frame,
        found.rows[index] if found.rows else None,
    )
