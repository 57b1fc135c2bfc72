"""What a video file and a folder of frames have in common."""

import math
from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from passerby_edge.video.frames import Frame
from passerby_edge.video.skipping import Skipper
from passerby_shared.errors import PasserbyError

USUAL_RATE = 25.0  # frames a second, for footage that does not say
DAMAGE_SPACING = 2.0  # seconds; faults closer than this are reported as one stretch


class Unreadable(PasserbyError):
    """No picture at all can be had from a recording."""

    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"cannot read {path}: {cause}")

    def __reduce__(self) -> tuple:
        return PasserbyError, self.args


@dataclass(frozen=True)
class Header:
    """What a recording says of itself."""

    seconds: float | None
    rate: float
    created: datetime | None = None
    title: str = ""


class Recording(ABC):
    """Read once, by `frames`. Its first frame is at `start`."""

    def __init__(self, path: Path, start: float) -> None:
        self.path, self.start = path, start
        self.times = array("d")  # seconds from `start` of each frame passed, decoded or skipped
        # Where each key frame lies in the file -> its time. Two readings can be aligned by these.
        self.landmarks: dict[int, float] = {}
        self._span = (-math.inf, math.inf)  # that is being read, in seconds from `start`
        self._damaged: list[list[float]] = []  # [from, to]

    @abstractmethod
    def header(self) -> Header:
        """Quick: reads no further than it must. Raises Unreadable."""

    def frames(
        self,
        every: bool = False,
        skipper: Skipper | None = None,
        since: float = -math.inf,
        until: float = math.inf,
        seek: bool = True,
    ) -> Iterator[Frame]:
        """Enough frames to track by, or `every` one. Each is at `start + times[-1]` as it comes.

        A `skipper` leaves out more. `since` and `until` are on the frames' clock. To `seek` to
        `since` takes the timestamps at their word, so the times are those of a reading from the
        start only if the file's clock does not jump before it.
        Raises Unreadable if there is no frame.
        """
        self._span = since - self.start, until - self.start
        frames = self._frames(every, skipper or Skipper(), seek)
        return (frame for frame in frames if since <= frame.time <= until)

    @abstractmethod
    def _frames(self, every: bool, skipper: Skipper, seek: bool) -> Iterator[Frame]: ...

    def can_seek(self) -> bool:
        """Whether `frames` can get to a moment without reading all that comes before it."""
        return True

    def faults(self) -> list[str]:
        """What was wrong with the part read so far."""
        if not self._damaged:
            return []
        spans = (dict.fromkeys(map(clock_text, span)) for span in self._damaged[:3])
        listed = ", ".join(" to ".join(span) for span in spans)
        more = len(self._damaged) - 3
        return [f"damaged at {listed}" + (f" and in {more} more places" if more > 0 else "")]

    def _note_damage(self, since: float, until: float) -> None:
        if until < self._span[0]:
            return
        if self._damaged and since - self._damaged[-1][1] < DAMAGE_SPACING:
            self._damaged[-1][1] = max(until, self._damaged[-1][1])
        else:
            self._damaged.append([since, until])


def clock_text(seconds: float) -> str:
    """3725.4 -> 1:02:05"""
    minutes, second = divmod(int(seconds + 1e-3), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"
