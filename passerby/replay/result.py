"""What a replay found."""

from dataclasses import dataclass, field
from pathlib import Path

from passerby.replay.folder import REPORT
from passerby.replay.timeline.clips import Timeline
from passerby.result import Result, Visit

__all__ = ["Replay", "Visit"]


@dataclass(frozen=True)
class Replay(Result):
    out: Path
    timeline: Timeline = field(repr=False)
    seconds: float  # of footage, over all cameras
    notes: tuple[str, ...]  # damage that was passed over, and files that added nothing
    unreadable: tuple[str, ...]  # a line for each file that could not be read at all

    @property
    def report(self) -> Path:
        return self.out / REPORT
