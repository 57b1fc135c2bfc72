"""Tells people from posters, mannequins and signposts: only people move by themselves."""

from dataclasses import dataclass
from math import dist

import cv2
import numpy as np

from passerby_edge.detection.boxes import body_height, common_area, grown, head, union
from passerby_edge.detection.motion import MotionDetector
from passerby_edge.detection.view import View
from passerby_edge.parameters import Parameters
from passerby_edge.tracking.pose_change import changed_shares, pose_patch
from passerby_edge.tracking.tracklets import Observation, Position, Tracklet
from passerby_edge.video.frames import Corners

LEAST_HALF = 4  # pixels across half a figure, for its correlation to mean anything


@dataclass(frozen=True)
class _Pose:
    time: float
    box: Corners
    patch: np.ndarray
    light: float  # the mean level of the box


@dataclass
class _Figure:
    """The evidence on a tracklet that has no track."""

    first: Position
    moves: bool = False
    strays: int = 0  # detections in a row away from the first
    arrival: Observation | None = None  # the last detection, if the background does not show it
    in_background: int = 0  # detections that it does show
    pose: _Pose | None = None  # to compare with
    pose_votes: int = 0
    pose_due: float = 0.0


class StaticFilter:
    """A figure proves that it moves in one of three ways: it walks away from where it was first
    seen, it is absent from the background and changes, or its pose changes while nothing around
    it does."""

    def __init__(self, motion: MotionDetector, parameters: Parameters) -> None:
        self._motion, self._parameters = motion, parameters
        self._figures: dict[Tracklet, _Figure] = {}
        self._background = np.empty((0, 0), np.float32)  # a running mean of motion frames
        self._learned = -np.inf

    def update(self, view: View, untracked: list[Tracklet], tracked: list[Tracklet]) -> None:
        """Call after every sample, with the tracklets that have no track and those that have."""
        self._figures = {each: self._figures.get(each) or _Figure(each.last) for each in untracked}
        if not self._background.size:
            self._background = view.motion_frame.astype(np.float32)
        for tracklet, figure in self._figures.items():
            if figure.moves:
                continue
            others = [each.last.box for each in (*untracked, *tracked) if each is not tracklet]
            figure.moves = (
                tracklet.observation.row is not None  # the caller says that it is a person
                or self._has_walked(view, tracklet, figure)
                or self._has_arrived(view, tracklet, figure, others)
                or self._has_changed_pose(view, tracklet, figure, others)
            )
        if view.time - self._learned >= self._parameters.background_interval:
            self._learn(view, [*tracked, *filter(self.moves, untracked)])

    def moves(self, tracklet: Tracklet) -> bool:
        return tracklet in self._figures and self._figures[tracklet].moves

    def in_background(self, view: View, box: Corners) -> bool:
        """Whether the background shows this figure, or half of it, in whatever light."""
        cells = view.cells(box)
        now, usual = view.motion_frame[cells].astype(np.float32), self._background[cells]
        p, middle = self._parameters, now.shape[1] // 2
        halves = (slice(middle), slice(middle, None)) if middle >= LEAST_HALF else ()
        return _correlation(now, usual) > p.background_correlation or any(
            _correlation(now[:, half], usual[:, half]) > p.half_correlation for half in halves
        )

    def _learn(self, view: View, people: list[Tracklet]) -> None:
        clear = np.ones_like(view.motion_frame)
        for tracklet in people:
            clear[view.cells(tracklet.last.box)] = 0
        rate = self._parameters.background_rate
        cv2.accumulateWeighted(view.motion_frame, self._background, rate, clear)
        self._learned = view.time

    def _has_walked(self, view: View, tracklet: Tracklet, figure: _Figure) -> bool:
        if tracklet.detected == view.time:
            home, now = figure.first.steady_box, tracklet.last.steady_box
            far = self._parameters.proving_distance * body_height(home)
            # A box that grows or shrinks at one end has not moved.
            away = min(
                dist(home[:2], now[:2]), dist(home[2:], now[2:]), dist(head(home), head(now))
            )
            figure.strays = figure.strays + 1 if away > far else 0
        return figure.strays >= 2

    def _has_arrived(
        self, view: View, tracklet: Tracklet, figure: _Figure, others: list[Corners]
    ) -> bool:
        p, arrival = self._parameters, figure.arrival
        if figure.in_background >= p.static_detections:
            return False
        if tracklet.detected == view.time:
            known = self.in_background(view, tracklet.last.steady_box)
            figure.in_background += known
            figure.arrival = None if known else tracklet.observation
        if not (arrival and figure.arrival):
            return False
        box = union(arrival.position.steady_box, tracklet.last.steady_box)
        wider = grown(box, p.surround_width * body_height(box))
        inside, overall = (
            self._motion.share(view.motion_frame, arrival.motion_frame, view.cells(each))
            for each in (box, wider)
        )
        # Rain and headlights change what is around a figure as much; but so does a crowd.
        crowded = any(common_area(wider, other) for other in others)
        return inside > p.moving_share and (crowded or inside > p.arrival_factor * overall)

    def _has_changed_pose(
        self, view: View, tracklet: Tracklet, figure: _Figure, others: list[Corners]
    ) -> bool:
        """Rain, shadows and passers-by change what is around a figure too, and vote against."""
        p, age = self._parameters, view.time - figure.first.time
        if not tracklet.confirmed or view.time < figure.pose_due:
            return False
        figure.pose_due = view.time + min(age * p.pose_backoff, p.longest_pose_pause)
        pose, box = figure.pose, tracklet.last.box
        if any(common_area(box, other) for other in others):
            figure.pose = None
        elif (
            pose is None
            or view.time - pose.time > p.pose_memory
            or abs(_light(view, pose.box) - pose.light) > p.light_change * pose.light
        ):
            steady = tracklet.last.steady_box
            figure.pose = _Pose(view.time, steady, pose_patch(view, steady), _light(view, steady))
        else:
            inside, around = changed_shares(pose_patch(view, pose.box), pose.patch, p.pose_step)
            if around * p.surround_factor > max(inside, p.pose_share):
                figure.pose = None
                figure.pose_votes = max(figure.pose_votes - p.pose_votes, -3 * p.pose_votes)
            elif inside > p.pose_share:
                figure.pose_votes += 1
        return figure.pose_votes >= p.pose_votes


def _light(view: View, box: Corners) -> float:
    cells = view.motion_frame[view.cells(box)]
    return float(cells.sum()) / max(cells.size, 1)


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    one, other = one.ravel(), other.ravel()
    one, other = one - one.sum() / max(len(one), 1), other - other.sum() / max(len(other), 1)
    return float(one @ other) / max(float(one @ one) * float(other @ other), 1) ** 0.5
