"""What a replay found."""

from dataclasses import dataclass, field
from pathlib import Path

from passerby.datasets.mot import TrackedBoxes, read_boxes
from passerby.replay.folder import REPORT, TRACKS
from passerby.replay.timeline.clips import Timeline
from passerby.result import Result
from passerby_shared.errors import PasserbyError


@dataclass(frozen=True)
class Replay(Result):
    """What `replay` and `load_replay` return: a `Result`, and what is known of the footage.

    Example:
        result = passerby.replay("footage", "result")
        print(result.travellers, result.report)
    """

    out: Path
    timeline: Timeline = field(repr=False)
    seconds: float  # of footage, over all cameras
    notes: tuple[str, ...]  # damage that was passed over, and files that added nothing
    unreadable: tuple[str, ...]  # a line for each file that could not be read at all

    @property
    def report(self) -> Path:
        return self.out / REPORT

    def boxes(self, camera: str) -> TrackedBoxes:
        """A camera's box for every person in every frame, read from tracks/<camera>.txt."""
        if camera not in self.timeline.cameras:
            names = ", ".join(list(self.timeline.cameras)[:20])
            raise PasserbyError(f"this replay has no camera named {camera!r}, only {names}")
        return read_boxes(self.out / TRACKS / f"{camera}.txt")
