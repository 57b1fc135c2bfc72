"""A tracklet is a run of boxes joined by motion and rough colour: probably one person."""

from dataclasses import dataclass
from math import dist

import numpy as np

from passerby_edge.video.frames import Corners
from passerby_shared.compiled import compiled

# Lengths are in body heights, so the same numbers serve near and far.
JITTER = 0.05  # of the head's place
ACCELERATION = 0.45  # per second squared; higher follows turns, and mixes up neighbours
FIRST_SPEED = 0.7  # per second, before any is measured
COASTING_SECONDS = 1.0  # an unseen person is expected to walk on for this long at most

CONFIRMING_SCORE = 0.9  # summed over a tracklet's looks
STILL_STIR = 0.01  # the changed share of a box that noise can cause
BRISK_STIR = 0.25  # two looks with this much show life; less takes up to FAINT_LOOKS
FAINT_LOOKS = 4
LIVELY_DISTANCE = 0.3  # of the head, which shows life even in a crowd


@dataclass(frozen=True, slots=True)
class Position:
    time: float
    box: Corners
    score: float
    doubt: float  # the chance that the tracklet slipped to another person just before
    life: float = 0.0  # evidence of moving by itself; 1 in all is proof


def stature(box: Corners) -> float:
    """The height in pixels of the whole body, of which the box may hold only a part."""
    return max(box[3] - box[1], 2 * (box[2] - box[0]))


def head(box: Corners) -> tuple[float, float]:
    """The middle of the top edge: it stays in view when legs are hidden or out of the picture."""
    return (box[0] + box[2]) / 2, box[1]


def life(inside: float, around: float) -> float:
    """From the changed shares of a box and of its surroundings. A passing shadow or trolley
    stirs a poster too, but no more than it stirs what is around it."""
    if inside < STILL_STIR or inside < 2 * around:
        return 0.0
    return max(min(inside / BRISK_STIR, 1) / 2, 1 / FAINT_LOOKS)


def shows_life(positions: list[Position]) -> bool:
    """Whether this is someone who moves, as a poster or a mannequin does not."""
    if sum(position.life for position in positions) >= 1:
        return True
    if not positions:
        return False
    home = positions[0].box
    far = [
        p for p in positions[-4:] if dist(head(p.box), head(home)) > LIVELY_DISTANCE * stature(home)
    ]
    return len(far) >= 2


class Tracklet:
    """Follows the head with a constant-velocity Kalman filter, by elapsed time."""

    def __init__(self, position: Position, colours: np.ndarray, sketch: np.ndarray) -> None:
        self.last = position
        self.detected = position.time
        self.time = position.time  # when it was last known to be there
        self.sketch = sketch  # of the whole picture, when it was last detected
        self.pending = [position]  # not yet given to a track
        self.colours = colours
        self.quality = 0.0  # of a crop at the last look; 0 if it was not seen afresh
        self.velocity = (0.0, 0.0)
        self._head = head(position.box)
        self._size = (position.box[2] - position.box[0], position.box[3] - position.box[1])
        self._covariance = (JITTER**2, 0.0, FIRST_SPEED**2)  # place, both, speed
        self._evidence = position.score

    @property
    def confirmed(self) -> bool:
        return self._evidence >= CONFIRMING_SCORE

    @property
    def alive(self) -> bool:
        return shows_life(self.pending)

    @property
    def speed(self) -> float:
        """In body heights a second."""
        return dist(self.velocity, (0, 0)) / stature(self.last.box)

    def expected(self, time: float) -> tuple[float, float, float, float, float]:
        """At `time`: x and y of the head, width, height, and its variance in body heights."""
        elapsed = time - self.time
        walked = min(elapsed, COASTING_SECONDS)
        x, y = (
            place + speed * walked for place, speed in zip(self._head, self.velocity, strict=True)
        )
        return x, y, *self._size, self._spread(elapsed)[0] + JITTER**2

    def extend(
        self, position: Position, colours: np.ndarray, trust: float, sketch: np.ndarray
    ) -> None:
        """`trust`, 0 to 1, is how far the box shows this person alone."""
        elapsed = position.time - self.time
        x, y, width, height, _ = self.expected(position.time)
        place, both, speed = self._spread(elapsed)
        total = place + JITTER**2
        seen_x, seen_y = head(position.box)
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
        self.colours = _blend(self.colours, colours, 0.1 + 0.4 * trust)
        self._evidence += position.score
        self.last, self.sketch = position, sketch
        self.time = self.detected = position.time
        self.pending.append(position)

    def wait(self, time: float) -> None:
        """The detector missed them, but the picture there is as it was."""
        self.velocity, self._head, self.time = (0.0, 0.0), head(self.last.box), time

    def hold(self, time: float) -> None:
        """Nothing changed here, so the person is where they were."""
        self.wait(time)
        self.last = Position(time, self.last.box, self.last.score, 0.0)
        if len(self.pending) > 1 and self.pending[-2].box == self.pending[-1].box == self.last.box:
            self.pending.pop()
        self.pending.append(self.last)

    def _spread(self, elapsed: float) -> tuple[float, float, float]:
        place, both, speed = self._covariance
        noise = ACCELERATION**2 * elapsed
        return (
            place + 2 * both * elapsed + speed * elapsed**2 + noise * elapsed**2 / 3,
            both + speed * elapsed + noise * elapsed / 2,
            speed + noise,
        )


@compiled
def _blend(known: np.ndarray, seen: np.ndarray, share: float) -> np.ndarray:
    """A stripe that only one of the two has seen is NaN in the other."""
    blend = np.empty(len(known))
    for i in range(len(known)):
        mixed = known[i] + share * (seen[i] - known[i])
        blend[i] = mixed if mixed == mixed else np.fmax(known[i], seen[i])
    return blend
