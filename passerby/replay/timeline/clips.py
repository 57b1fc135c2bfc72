"""The timeline: each camera's files, in order, on one clock."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from passerby_edge.video.file import open_recording
from passerby_edge.video.recording import Recording, clock_text

# Footage with no date is laid out from here, so that two runs give the same events.
ORIGIN = datetime(2000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Clip:
    """One file, or one folder of frames.

    Example:
        print([clip.path for clip in result.timeline.cameras["door"]])
    """

    path: Path
    start: float  # seconds since 1970 UTC
    seconds: float | None  # as the file states it
    rate: float  # frames a second
    pauses: bool = False  # a recorder's export, whose timestamps follow the wall clock
    follows: bool = False  # it begins where the one before it ends, whatever `start` says

    @property
    def end(self) -> float:
        return self.start + (self.seconds or 0)

    def open(self, start: float, hardware: str | None = None) -> Recording:
        return open_recording(
            self.path, start, rate=self.rate, pauses=self.pauses, hardware=hardware
        )


@dataclass(frozen=True)
class Timeline:
    """Each camera's clips, and how their times are shown.

    Example:
        print(list(result.timeline.cameras), result.timeline.dated)
    """

    cameras: dict[str, tuple[Clip, ...]]
    dated: bool  # if not, times count from ORIGIN
    zone: tzinfo | None = None  # None is this machine's
    notes: tuple[str, ...] = ()
    unreadable: tuple[str, ...] = ()  # a line for each file that had to be left out
    layouts: dict[str, str] = field(default_factory=dict)  # by which each camera's names were read

    def moment(self, time: float) -> datetime:
        return datetime.fromtimestamp(time, UTC).astimezone(self.zone)

    def text(self, time: float) -> str:
        """A time for people to read."""
        if self.dated:
            return f"{self.moment(time + 1e-3):%Y-%m-%d %H:%M:%S}"
        return clock_text(max(time - ORIGIN.timestamp(), 0))


def printable(text: object) -> str:
    """A file's name may hold control characters, or bytes that are not UTF-8."""
    return "".join(
        "_" if c < " " or "\x7f" <= c <= "\x9f" or "\ud800" <= c <= "\udfff" else c
        for c in str(text)
    )
