"""Gives every frame of a file a sound time, whether it is decoded or skipped.

Packets come in decoding order. Their timestamps may be missing, start anywhere, repeat or jump.
"""

import heapq
import math
from typing import NamedTuple

SHORTEST_STEP = 0.001  # seconds between two frames
LONGEST_STEP = 1.0  # a longer wait between frames is a pause, not a frame rate
# The longest leaps that are believed. MPEG-TS and MPEG-PS allow a clock to be reset, and FFmpeg
# closes leaps in them from the same 10 s on. Elsewhere a leap is more often an encoder that
# dropped frames while nothing moved.
LONGEST_STREAM_LEAP = 10.0
LONGEST_FILE_LEAP = 600.0
LONGEST_PAUSE = 24 * 3600.0
MAX_WAITING = 32  # frames that a decoder can owe us: H.264 and H.265 reorder up to 16


class Stamp(NamedTuple):
    """A packet's claim to a time. Stamps sort into the order of display."""

    run: int  # counts the times that the file's clock went back
    seconds: float
    key: bool
    unreferenced: bool = False  # set only where the decoder cannot be left to skip such frames
    position: int = -1  # of a key frame, in the file's bytes


class Reorderer:
    """Holds stamps until the decoder has shown, or has passed over, their frames."""

    def __init__(self, step: float) -> None:
        self.exact = True  # each stamp is its own frame's time, not just some frame's
        self._step = step
        self._waiting: list[Stamp] = []
        self._last: Stamp | None = None
        self._decoded_at: float | None = None
        self._delay: float | None = None  # of display after decoding

    def add(
        self,
        pts: float | None,
        dts: float | None,
        key: bool,
        unreferenced: bool = False,
        position: int = -1,
    ) -> Stamp:
        last = self._last
        run = last.run if last else 0
        if dts is not None:
            run += self._decoded_at is not None and dts < self._decoded_at
            self._decoded_at = dts
            if self._delay is None:
                self._delay = 0.0 if pts is None else pts - dts
        if pts is not None and self.exact:
            seconds = pts
        elif dts is not None:
            seconds = dts + (self._delay or 0)
        else:
            seconds = None
        if seconds is None or (last and seconds == last.seconds):
            seconds = last.seconds + self._step if last else 0.0
        self._last = Stamp(run, seconds, key, unreferenced, position)
        heapq.heappush(self._waiting, self._last)
        return self._last

    def shown(self, stamp: Stamp) -> list[Stamp]:
        """The stamps of the frames skipped before this picture, and then the picture's own."""
        waiting = self._waiting
        due = [heapq.heappop(waiting)] if waiting else []
        while waiting and (self.exact or stamp.key) and waiting[0] <= stamp:
            due.append(heapq.heappop(waiting))
        return due

    def abandoned(self, flush: bool) -> list[Stamp]:
        """The stamps of frames that will never be shown."""
        keep = 0 if flush else MAX_WAITING
        return [heapq.heappop(self._waiting) for _ in range(len(self._waiting) - keep)]


class Clock:
    """Turns stamps, in the order of display, into rising seconds from the first frame.

    A short leap forwards is time that passed. A long one is a step of the recorder's clock, and is
    closed, unless the recorder `pauses` and the leap ends in a key frame.
    """

    def __init__(
        self, step: float, resets: bool, pauses: bool, origin: float | None = None
    ) -> None:
        """`origin` is the first frame's stamp, if reading begins after it."""
        self.origin = origin
        self.step, self._resets, self._pauses = step, resets, pauses
        self.now = 0.0
        self.jumps: list[float] = []  # when
        self._shift, self._earliest = -(origin or 0), math.inf
        self._last: Stamp | None = None
        self._foreseen, self._leap = math.inf, -math.inf  # the last stamp, and one after a leap

    def foresee(self, seconds: float) -> float:
        """The latest time that a coming stamp will get; infinity if that cannot be told, as after
        a leap that `tick` has yet to judge."""
        if seconds - self._foreseen > LONGEST_STREAM_LEAP:
            self._leap = seconds
        self._foreseen = seconds
        if self._leap > -math.inf:
            return math.inf
        if self.origin is None:  # no frame has been shown yet
            self._earliest = min(self._earliest, seconds)
            return seconds - self._earliest + SHORTEST_STEP
        ahead = seconds + self._shift
        return ahead + SHORTEST_STEP if ahead > self.now else math.inf

    def tick(self, stamp: Stamp, near_loss: bool = False) -> float:
        last, self._last = self._last, stamp
        if stamp.seconds >= self._leap:
            self._leap = -math.inf
        if last is None:
            self.origin = stamp.seconds if self.origin is None else self.origin
            self._shift, self.now = -self.origin, round(stamp.seconds - self.origin, 6)
            return self.now
        leap = stamp.seconds - last.seconds
        longest = LONGEST_STREAM_LEAP if self._resets and not near_loss else LONGEST_FILE_LEAP
        if not -LONGEST_STEP < leap <= (LONGEST_PAUSE if self._pauses and stamp.key else longest):
            self._shift += self.step - leap
            self.jumps.append(self.now)
        elif SHORTEST_STEP < leap <= LONGEST_STEP and not near_loss:
            self.step = leap
        self.now = max(round(stamp.seconds + self._shift, 6), self.now + SHORTEST_STEP)
        return self.now
