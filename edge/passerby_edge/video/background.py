"""What a camera's stream looks like while nobody is there, learned as it runs."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from statistics import median
from typing import Protocol

import av
import cv2
import numpy as np

from passerby_edge.video.frames import Frame

STILL_SECONDS = 1.0  # without change or people, before packets are held back
LEAST_CHANGE = 2  # pixels of the core's motion frame; the core itself asks for more
# The mean residual of a cell that counts as a sign, in grey levels, is twice the usual peak within
# these limits. Higher limits skip more of a noisy stream, and miss fainter people.
LEAST_RESIDUAL, MOST_RESIDUAL = 6, 10
PEAKS = 32  # residuals whose peak is remembered
NOISY_PEAKS = 6  # of them above the limit: the encoder spends its bits on noise
DISTRUST_SECONDS = 300.0  # for which residuals then go unused
GREY = np.array([128.0])
UNEXPLAINED_SECONDS = 2.0  # after which motion that the core has found nobody in is restless
RESTLESS_SECONDS = 600.0  # for which its place stays so
WIDE = 0.25  # of the picture: change over more of it always wakes the core
# A burnt-in clock is a patch near the top or bottom that changes every second.
TICK_SECONDS = 1.13  # between compared frames: so that fractions of a second differ too
TICK_LEVEL = 8  # grey levels
TICKS, MOST_TICKS = 2, 6  # changes in a row that make a clock, and the count that it fades from
CLOCK_BAND, CLOCK_HEIGHT = 0.16, 0.06  # shares of the picture's height
CLOCK_CELLS = 5  # of height, allowed in any picture
CLOCK_REACH = (6, 3)  # heights of the seconds' digit, to the hours and to any milliseconds


class Core(Protocol):
    """What skipping needs of the edge's core."""

    @property
    def idle(self) -> bool: ...
    def wanted(self) -> float: ...
    def changed(self, frame: Frame) -> np.ndarray: ...
    def suspects(self, frame: Frame, changed: np.ndarray) -> bool: ...
    def alert(self, time: float) -> None: ...


class Background:
    def __init__(self, core: Core) -> None:
        self.last_time = -math.inf  # of the last frame that the core was given
        self.key_seconds = math.inf  # between the last two key frames
        self._core, self._clock, self._restless = core, BurntInClock(), RestlessAreas()
        self._last: Frame | None = None
        self._disturbed, self._surprised, self._distrusted = 0.0, -math.inf, -math.inf
        self._peaks: deque[int] = deque(maxlen=PEAKS)
        self._has_residuals = False

    def see(self, frame: Frame) -> None:
        """Call with each frame before the core steps on it."""
        self._last, self.last_time = frame, frame.time
        if not self._core.idle:
            if frame.time < self._surprised - 1:
                self._distrusted = frame.time + DISTRUST_SECONDS
            self._restless.explain()
            self._confirm(frame.time)
            return
        self._clock.see(frame)
        changed = self._clock.hide(self._core.changed(frame))
        self._restless.see(frame.time, changed)
        if self._is_new(changed):
            self._confirm(frame.time)

    def wake(self, time: float, unannounced: bool = False) -> None:
        """There was a sign at `time`. It is `unannounced` if the residuals before it were blank:
        should the core find someone well before it, residuals have missed them."""
        self._disturbed = max(self._disturbed, time)
        self._core.alert(time)
        if unannounced:
            self._surprised = time

    @property
    def still(self) -> bool:
        return self.last_time - self._disturbed >= STILL_SECONDS and self._core.idle

    def quiet_seconds(self, time: float) -> float:
        return time - self._disturbed

    @property
    def residuals_tell(self) -> bool:
        """False for a while once they have missed someone, or have been too noisy to go by."""
        return self.last_time >= self._distrusted

    def shows_someone(self, picture: av.VideoFrame, time: float) -> bool:
        """Whether it may. Any change counts, by the core's own test of motion, unless it is the
        clock's, or lies where things move by themselves and the detector sees no likeness."""
        changed = self._clock.hide(self._core.changed(frame := self._frame(picture)))
        if cv2.countNonZero(changed) < LEAST_CHANGE:
            return False
        if self._is_new(changed):
            self._restless.note(time, changed)  # the core may not see it, and so never learn it
            return True
        return self._core.suspects(frame, changed)

    def are_blank(self, residuals: Iterable[av.VideoFrame | None]) -> bool:
        """Whether the first of these that is not plain grey shows nothing but noise. FFmpeg also
        gives plain grey for a frame that it cannot decode alone, so that is blank only in a stream
        that has shown otherwise."""
        for residual in residuals:
            if residual is None:
                return self._is_noise(None)
            cells = _halved(cv2.absdiff(_sampled(self._frame(residual)), GREY))
            if cv2.countNonZero(cells):
                self._has_residuals = True
                return self._is_noise(self._clock.hide(cells))
        return self._has_residuals or self._is_noise(None)

    def _confirm(self, time: float) -> None:
        """Something did happen, so the residual that announced it was not noise."""
        self._disturbed = max(self._disturbed, time)
        if self._peaks and self._peaks[-1] > MOST_RESIDUAL:
            self._peaks.pop()

    def _is_noise(self, cells: np.ndarray | None) -> bool:
        usual = median(self._peaks) if self._peaks else MOST_RESIDUAL
        limit = min(max(2 * usual + 1, LEAST_RESIDUAL), MOST_RESIDUAL)
        self._peaks.append(255 if cells is None else int(self._restless.hide(cells).max()))
        if sum(peak > MOST_RESIDUAL for peak in self._peaks) >= NOISY_PEAKS:
            self._peaks.clear()
            self._distrusted = self.last_time + DISTRUST_SECONDS
        return cells is not None and bool(cells.max() <= limit)

    def _is_new(self, changed: np.ndarray) -> bool:
        """Change that is widespread counts too: the detector would cost more than decoding."""
        _, _, width, height = cv2.boundingRect(changed)
        spread = cv2.countNonZero(changed) >= LEAST_CHANGE and width * height > WIDE * changed.size
        return spread or cv2.countNonZero(self._restless.hide(changed)) >= LEAST_CHANGE

    def _frame(self, picture: av.VideoFrame) -> Frame:
        assert self._last
        return replace(self._last, picture=picture, stated_turns=self._last.turns)


class Area:
    """A part of the picture, which can be hidden in images of any size."""

    def __init__(self) -> None:
        self._masks: dict[tuple[int, ...], np.ndarray] = {}  # 0 inside, by shape; the first is set

    def set(self, inside: np.ndarray) -> None:
        self._masks = {inside.shape: (~inside).view(np.uint8)} if inside.any() else {}

    def hide(self, image: np.ndarray) -> np.ndarray:
        if not self._masks:
            return image
        if image.shape not in self._masks:
            whole = next(iter(self._masks.values())) * 255
            scaled = cv2.resize(whole, image.shape[::-1], interpolation=cv2.INTER_AREA)
            self._masks[image.shape] = (scaled == 255).view(np.uint8)
        return image * self._masks[image.shape]


class RestlessAreas(Area):
    """Where the core has lately seen motion, and found nobody: foliage, a screen, a far road."""

    def __init__(self) -> None:
        super().__init__()
        self._recent: deque[tuple[float, np.ndarray]] = deque()
        self._until: np.ndarray = np.empty((0, 0))

    def explain(self) -> None:
        """The latest motion was someone's."""
        self._recent.clear()

    def note(self, time: float, changed: np.ndarray) -> None:
        """Motion that the core is about to look into."""
        if changed.shape != self._until.shape:
            self._recent, self._until = deque(), np.zeros(changed.shape)
        if 0 < cv2.countNonZero(changed) < WIDE * changed.size:  # more is a change of light
            self._recent.append((time, changed))

    def see(self, time: float, changed: np.ndarray) -> None:
        self.note(time, changed)
        while self._recent and self._recent[0][0] <= time - UNEXPLAINED_SECONDS:
            near = cv2.dilate(self._recent.popleft()[1], np.ones((5, 5)))
            self._until[near > 0] = time + RESTLESS_SECONDS
        self.set(self._until > time)


class BurntInClock(Area):
    def __init__(self) -> None:
        super().__init__()
        self._time = -math.inf
        self._image: np.ndarray = np.empty((0, 0), np.uint8)
        self._ticks: np.ndarray = np.empty((0, 0), np.int8)

    def see(self, frame: Frame) -> None:
        if 0 <= (elapsed := frame.time - self._time) < TICK_SECONDS:
            return
        before, self._image, self._time = self._image, _sampled(frame), frame.time
        if before.shape != self._image.shape:
            self._ticks = np.zeros(_halved(self._image).shape, np.int8)
        else:
            changed = (_halved(cv2.absdiff(self._image, before)) > TICK_LEVEL).view(np.uint8)
            near = cv2.dilate(changed, np.ones((3, 3))).view(np.int8)
            if elapsed < 2 * TICK_SECONDS:  # after longer, a digit may be the same again
                self._ticks = np.clip(self._ticks + 2 * near - 1, 0, MOST_TICKS)
                self._ticks[(self._ticks >= TICKS) & (near > 0)] = MOST_TICKS
        inside, rows = np.zeros(self._ticks.shape, bool), len(self._ticks)
        _, _, patches, _ = cv2.connectedComponentsWithStats((self._ticks >= TICKS).view(np.uint8))
        for left, top, width, height, _ in patches[1:].tolist():
            outer = min(top + height, rows - top) <= CLOCK_BAND * rows
            thin = height - 2 <= max(CLOCK_HEIGHT * rows, CLOCK_CELLS)  # dilation added two cells
            if outer and thin:
                lead, trail = (reach * max(height - 1, 3) for reach in CLOCK_REACH)
                across = slice(max(left - lead, 0), left + width + trail)
                inside[max(top - 1, 0) : top + height + 1, across] = True
        self.set(inside)


def _sampled(frame: Frame) -> np.ndarray:
    return frame.grey(1 / 4 if min(frame.size) > 500 else 1 / 2)


def _halved(image: np.ndarray) -> np.ndarray:
    """Cells of 8 pixels a side, or 4 in a small picture: a far person's leg fills a few."""
    even = image[: len(image) // 2 * 2, : image.shape[1] // 2 * 2]
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
