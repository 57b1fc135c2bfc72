"""What a replay found."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from passerby.replay.folder import REPORT
from passerby.replay.timeline.clips import Timeline
from passerby_hub.analytics.visitors import Visitors
from passerby_shared.protocol.events import Event, Match


@dataclass(frozen=True, slots=True)
class Visit:
    """One person's stay in one camera: a row of journeys.csv."""

    person: int
    camera: str
    entry: datetime
    exit: datetime
    probability: float | None  # of the link that joins it to the journey; None for a first visit
    file: Path
    offset: float  # seconds into the file, at entry
    tracks: tuple[int, ...]  # as numbered in the events


@dataclass(frozen=True)
class Replay:
    out: Path
    timeline: Timeline = field(repr=False)
    events: tuple[Event, ...] = field(repr=False)
    visits: tuple[Visit, ...] = field(repr=False)  # by person, then by entry
    visitors: Visitors
    seconds: float  # of footage, over all cameras
    notes: tuple[str, ...]  # damage that was passed over, and files that added nothing
    unreadable: tuple[str, ...]  # a line for each file that could not be read at all

    @property
    def matches(self) -> list[Match]:
        return [event for event in self.events if isinstance(event, Match)]

    @property
    def journeys(self) -> dict[int, list[Visit]]:
        """Each person's visits."""
        journeys: dict[int, list[Visit]] = {}
        for visit in self.visits:
            journeys.setdefault(visit.person, []).append(visit)
        return journeys

    @property
    def travellers(self) -> int:
        """How many persons were seen in more than one camera."""
        return sum(len({v.camera for v in visits}) > 1 for visits in self.journeys.values())

    @property
    def report(self) -> Path:
        return self.out / REPORT
