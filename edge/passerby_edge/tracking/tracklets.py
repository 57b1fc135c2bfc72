"""A tracklet is a run of boxes joined by motion and rough colour: probably one person."""

from dataclasses import dataclass, replace
from math import dist

import numpy as np

from passerby_edge.detection.boxes import body_height, head, shifted
from passerby_edge.parameters import Parameters
from passerby_edge.video.frames import Corners


@dataclass(frozen=True, slots=True)
class Position:
    time: float
    box: Corners
    score: float
    switch: float = 0.0  # the probability that the tracklet changed person just before
    shake: tuple[float, float] = (0.0, 0.0)  # of the camera, in pixels
    held: bool = False  # not detected afresh: nothing had changed there

    @property
    def steady_box(self) -> Corners:
        """Where the box would be if the camera did not shake."""
        across, down = self.shake
        return shifted(self.box, -across, -down) if across or down else self.box


@dataclass(frozen=True, slots=True)
class Observation:
    """A detection, as a tracklet takes it."""

    position: Position
    colours: np.ndarray
    quality: float  # of its crop
    overlap: float  # the share of it that another box covers
    motion_frame: np.ndarray  # of the whole picture
    row: int | None = None  # among the given boxes


class Tracklet:
    """Follows the head with a constant-velocity Kalman filter, by elapsed time.

    Only the tracker changes a tracklet. Later stages read it.
    """

    def __init__(
        self, first: Observation, parameters: Parameters, given_id: int | None = None
    ) -> None:
        self._parameters, self.given_id = parameters, given_id
        self.observation = first  # the latest
        self.last = first.position
        self.started = self.last.time
        self.time = self.last.time  # when the person was last known to be there
        self.colours = first.colours
        self.velocity = (0.0, 0.0)  # pixels a second
        left, top, right, bottom = self.last.box
        self._head, self._size = head(self.last.steady_box), (right - left, bottom - top)
        # The variance of position, its covariance with speed, and the variance of speed.
        self._covariance = (parameters.jitter**2, 0.0, parameters.first_speed**2)
        self._summed_score = self.last.score

    @property
    def detected(self) -> float:
        """When the detector last found the person."""
        return self.observation.position.time

    @property
    def confirmed(self) -> bool:
        return self._summed_score >= self._parameters.confirming_score or self.given_id is not None

    @property
    def speed(self) -> float:
        """In body heights a second."""
        return dist(self.velocity, (0, 0)) / body_height(self.last.box)

    def predict(self, time: float) -> tuple[float, float, float, float, float]:
        """At `time`: x and y of the head, width, height, and its variance in body heights."""
        (x, y), (across, down) = self._head, self._walk(time)
        variance = self._spread(time - self.time)[0] + self._parameters.jitter**2
        return x + across, y + down, *self._size, variance

    def box_at(self, time: float) -> Corners:
        """The box as detected at that time, or else as predicted."""
        if time == self.detected:
            return self.last.box
        x, y, width, height, _ = self.predict(time)
        return shifted((x - width / 2, y, x + width / 2, y + height), *self.last.shake)

    def correct(self, seen: Observation) -> None:
        p, position = self._parameters, seen.position
        x, y, width, height, _ = self.predict(position.time)
        place, both, speed = self._spread(position.time - self.time)
        total = place + p.jitter**2
        seen_x, seen_y = head(position.steady_box)
        off_x, off_y = seen_x - x, seen_y - y
        self._head = (x + place / total * off_x, y + place / total * off_y)
        self.velocity = (
            self.velocity[0] + both / total * off_x,
            self.velocity[1] + both / total * off_y,
        )
        kept = 1 - place / total
        self._covariance = (kept * place, kept * both, speed - both**2 / total)
        left, top, right, bottom = position.box
        self._size = ((width + right - left) / 2, (height + bottom - top) / 2)
        rate = p.least_colour_rate + p.clear_colour_rate * (1 - seen.overlap)
        blend = self.colours + rate * (seen.colours - self.colours)
        # A stripe that only one of the two has seen is NaN in the other.
        self.colours = np.where(blend == blend, blend, np.fmax(self.colours, seen.colours))
        self._summed_score += position.score
        self.observation, self.last, self.time = seen, position, position.time

    def credit_gap(self, seconds: float) -> None:
        """The next frame came this long after the last detection. At a low frame rate there may
        be no second one, so each counts for more."""
        self._summed_score += self.last.score * max(
            seconds / self._parameters.detection_span - 1, 0
        )

    def wait(self, time: float) -> None:
        """The detector missed the person, but the picture there is as it was."""
        self.velocity, self._head, self.time = (0.0, 0.0), head(self.last.steady_box), time

    def hold(self, time: float) -> None:
        """Nothing changed here, so the person is where they were."""
        self.wait(time)
        self.last = replace(self.last, time=time, switch=0.0, held=True)

    def _walk(self, time: float) -> tuple[float, float]:
        elapsed = min(time - self.time, self._parameters.coasting)
        return self.velocity[0] * elapsed, self.velocity[1] * elapsed

    def _spread(self, elapsed: float) -> tuple[float, float, float]:
        place, both, speed = self._covariance
        noise = self._parameters.acceleration**2 * elapsed
        return (
            place + 2 * both * elapsed + speed * elapsed**2 + noise * elapsed**2 / 3,
            both + speed * elapsed + noise * elapsed / 2,
            speed + noise,
        )
