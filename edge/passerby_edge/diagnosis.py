"""Says why a camera cannot work well, from what the core has seen of it."""

from collections import deque
from statistics import median

import numpy as np

LEAST_HEIGHT = 40  # pixels; below it, clothes are a few blurred spots
SLOWEST_INTERVAL = 0.75  # seconds between frames; a walker then moves two of their own widths
MOTION_SHARE = 0.005  # of the picture: more than a burnt-in clock
MOTION_SECONDS = 30.0
REMEMBERED = 200  # of heights and of intervals
FEWEST_HEIGHTS, FEWEST_INTERVALS = 20, 4
NOBODY_FOUND = (
    "There is much motion, but nobody has been found. If people do pass, they are too small, "
    "too dark or seen from straight above. Mask roads and trees to save CPU."
)


class Diagnosis:
    def __init__(self) -> None:
        self._heights: deque[float] = deque(maxlen=REMEMBERED)
        self._intervals: deque[float] = deque(maxlen=REMEMBERED)
        self._motion_seconds = 0.0

    def waited(self, seconds: float) -> None:
        """The time between two steps, while someone was in view and so no frame was held back."""
        self._intervals.append(seconds)

    def sampled(self, elapsed: float, changed: np.ndarray) -> None:
        """The detector ran, on this change since the last step."""
        if np.count_nonzero(changed) > MOTION_SHARE * changed.size:
            self._motion_seconds += min(elapsed, 1)

    def tracked(self, height: float) -> None:
        """Someone's crop was this many pixels tall."""
        self._heights.append(height)

    def problems(self, found_turns: int) -> list[str]:
        """Each sentence stays the same while its cause lasts, so that it is logged once."""
        problems = []
        if found_turns:
            problems.append(
                "The picture is not upright, and was turned to find people. Turn it in the "
                f"camera's own settings, or set rotate = {90 * found_turns} for it in site.toml."
            )
        if len(self._heights) >= FEWEST_HEIGHTS and median(self._heights) < LEAST_HEIGHT:
            problems.append(
                f"Most people are under {LEAST_HEIGHT} pixels tall, too small to tell apart: "
                "use the camera's main stream, or move it closer."
            )
        if len(self._intervals) >= FEWEST_INTERVALS and median(self._intervals) > SLOWEST_INTERVAL:
            problems.append(
                "Frames come about once a second or less, so people are missed and mixed up: "
                "set the camera to 5 frames a second or more."
            )
        if self._motion_seconds >= MOTION_SECONDS and not self._heights:
            problems.append(NOBODY_FOUND)
        return problems
