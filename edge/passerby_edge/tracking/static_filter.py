"""Tells people from posters, mannequins and signposts: only people move by themselves."""

from dataclasses import dataclass
from math import dist

import cv2
import numpy as np

from passerby_edge.detection.boxes import body_height, common_area, grown, head, shifted
from passerby_edge.detection.motion import MotionDetector
from passerby_edge.detection.view import View
from passerby_edge.parameters import Parameters
from passerby_edge.tracking.tracklets import Observation, Position, Tracklet
from passerby_edge.video.frames import Corners

LEAST_HALF = 4  # pixels across half a figure, for its correlation to mean anything
PATCH_HEIGHT = 72  # pixels of a figure in which a change of pose is sought
LEEWAY = 5  # pixels around its box that count as the figure
BAND = 15  # and up to here, they must stay as they were
SEARCH = 3  # pixels by which two patches may be out of line
CONTRAST_WINDOW = (7, 7)
NOISE_VARIANCE = 9.0  # keeps flat and dark areas from being amplified


@dataclass
class _Figure:
    """The evidence on a tracklet that has no track."""

    home: Position
    moves: bool = False
    strays: int = 0  # detections in a row away from home
    arrival: Observation | None = None  # the last detection, if the background does not show it
    in_background: int = 0  # detections that it does show
    pose: "_Pose | None" = None
    pose_votes: float = 0.0
    pose_due: float = 0.0


@dataclass(frozen=True)
class _Pose:
    position: Position
    patch: np.ndarray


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
            figure.moves = (
                figure.moves
                or tracklet.observation.row is not None  # the caller says that it is a person
                or self._has_walked(view, tracklet, figure)
                or self._has_arrived(view, tracklet, figure)
                or self._has_changed_pose(view, tracklet, figure, [*untracked, *tracked])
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
            home, now = figure.home.steady_box, tracklet.last.steady_box
            far = self._parameters.proving_distance * body_height(home)
            # A box that grows or shrinks at one end has not moved.
            away = min(
                dist(home[:2], now[:2]), dist(home[2:], now[2:]), dist(head(home), head(now))
            )
            figure.strays = figure.strays + 1 if away > far else 0
        return figure.strays >= 2

    def _has_arrived(self, view: View, tracklet: Tracklet, figure: _Figure) -> bool:
        p, arrival = self._parameters, figure.arrival
        if figure.in_background >= p.static_detections:
            return False
        if tracklet.detected == view.time:
            known = self.in_background(view, tracklet.last.steady_box)
            figure.in_background += known
            figure.arrival = None if known else tracklet.observation
        if not (arrival and figure.arrival):
            return False
        cells = view.cells(arrival.position.steady_box)
        return self._motion.share(view.motion_frame, arrival.motion_frame, cells) > p.moving_share

    def _has_changed_pose(
        self, view: View, tracklet: Tracklet, figure: _Figure, everyone: list[Tracklet]
    ) -> bool:
        """Rain, shadows and passers-by change what is around a figure too, and vote against."""
        p, age = self._parameters, view.time - figure.home.time
        if not tracklet.confirmed or view.time < figure.pose_due:
            return False
        figure.pose_due = view.time + min(age * p.pose_backoff, p.longest_pose_pause)
        pose, box = figure.pose, tracklet.last.box
        if any(common_area(box, other.last.box) for other in everyone if other is not tracklet):
            figure.pose = None
        elif pose is None or view.time - pose.position.time > p.pose_memory:
            now = Position(view.time, tracklet.last.steady_box, 0)
            figure.pose = _Pose(now, _patch(view, now.box))
        else:
            changed = _differences(_patch(view, pose.position.box), pose.patch) > p.pose_step
            rim = BAND - LEEWAY - SEARCH
            inside = changed[rim:-rim, rim:-rim]
            within = np.count_nonzero(inside)
            around = (np.count_nonzero(changed) - within) / (changed.size - inside.size)
            if around * p.surround_factor > max(within / inside.size, p.pose_share):
                figure.pose = None
                figure.pose_votes = max(figure.pose_votes - p.pose_votes, -3 * p.pose_votes)
            elif within > p.pose_share * inside.size:
                figure.pose_votes += 1
        return figure.pose_votes >= p.pose_votes


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    one, other = one.ravel(), other.ravel()
    one, other = one - one.sum() / max(len(one), 1), other - other.sum() / max(len(other), 1)
    return float(one @ other) / max(float(one @ one) * float(other @ other), 1) ** 0.5


def _patch(view: View, steady_box: Corners) -> np.ndarray:
    """The figure and a band around it, with local contrast normalised so that light cancels."""
    box = shifted(steady_box, *view.shake)
    scale = min(PATCH_HEIGHT / body_height(box), 1)
    left, top, right, bottom = grown(box, BAND / scale)
    size = (
        max(round((right - left) * scale), 2 * BAND + 1),
        max(round((bottom - top) * scale), 2 * BAND + 1),
    )
    region = max(left, 0), max(top, 0), min(right, view.width), min(bottom, view.height)
    fine = min(2 * scale, 1)
    image = cv2.GaussianBlur(
        view.colour(fine, region)[..., 1].astype(np.float32), (0, 0), 0.9 * fine / scale
    )
    zoom = scale / fine
    place = np.array([(zoom, 0, (region[0] - left) * scale), (0, zoom, (region[1] - top) * scale)])
    shape = image.shape
    image = cv2.warpAffine(image, place, size, borderMode=cv2.BORDER_REPLICATE)
    detail = image - cv2.blur(image, CONTRAST_WINDOW)
    detail *= cv2.warpAffine(np.ones(shape, np.float32), place, size)  # 0 off the picture
    return detail / np.sqrt(cv2.blur(detail**2, CONTRAST_WINDOW) + NOISE_VARIANCE)


def _differences(patch: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Absolute, once the patches are aligned to a fraction of a pixel. SEARCH is cut off."""
    inner = reference[SEARCH:-SEARCH, SEARCH:-SEARCH]
    costs = cv2.matchTemplate(patch, inner, cv2.TM_SQDIFF)
    x, y = cv2.minMaxLoc(costs)[2]
    centre = (
        x + _vertex(costs[y], x) + (inner.shape[1] - 1) / 2,
        y + _vertex(costs[:, x], y) + (len(inner) - 1) / 2,
    )
    return abs(cv2.getRectSubPix(patch, inner.shape[::-1], centre) - inner)


def _vertex(costs: np.ndarray, least: int) -> float:
    """The offset of a parabola's minimum from the least of the costs."""
    if not 0 < least < len(costs) - 1:
        return 0.0
    before, at, after = costs[least - 1 : least + 2].tolist()
    return (before - after) / max(2 * (before + after - 2 * at), 1e-6)
