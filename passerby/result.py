"""The hub's final answer: who was where, and when."""

import sqlite3
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

from passerby_hub.analytics.records import Crossing, Stay
from passerby_hub.analytics.visitors import Visitors
from passerby_hub.store.journeys import event_lines, linked_stays
from passerby_hub.store.passages import read_crossings, read_stays
from passerby_hub.store.visitors import count_visitors
from passerby_shared.protocol.events import EVENT, Event, Match


@dataclass(frozen=True, slots=True)
class Visit:
    """One person's stay in one camera: a row of journeys.csv.

    Example:
        for visit in result.journeys[person]:
            print(visit.camera, visit.entry, visit.exit)
    """

    person: int
    camera: str
    entry: datetime
    exit: datetime
    probability: float | None  # of the link that joins it to the journey; None for a first visit
    file: Path | None  # the footage that shows the entry; None from a Tracker
    offset: float | None  # seconds into that file
    tracks: tuple[int, ...]  # as numbered in the events
    by_operator: bool = False  # an operator made the link; `probability` is still the hub's own


@dataclass(frozen=True)
class Result:
    """What `Tracker.finish` returns. A `Replay` is one too.

    Example:
        result = tracker.finish()
        print(result.visitors.estimate, result.person_of[track])
    """

    events: tuple[Event, ...] = field(repr=False)
    visits: tuple[Visit, ...] = field(repr=False)  # by person, then by entry
    visitors: Visitors  # these three leave the staff out
    crossings: tuple[Crossing, ...] = field(repr=False)
    stays: tuple[Stay, ...] = field(repr=False)

    @cached_property
    def person_of(self) -> dict[int, int]:
        """Each track's final person."""
        return {track: visit.person for visit in self.visits for track in visit.tracks}

    @cached_property
    def matches(self) -> list[Match]:
        """The match events, in order. A later correction may have undone one."""
        return [event for event in self.events if isinstance(event, Match)]

    @cached_property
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


def read_result(db: sqlite3.Connection) -> Result:
    visits = (
        Visit(
            person,
            stay.place,
            datetime.fromtimestamp(stay.entry, UTC),
            datetime.fromtimestamp(stay.exit, UTC),
            link,
            None,
            None,
            tuple(stay.tracks),
            by_operator,
        )
        for person, stay, link, by_operator in linked_stays(db)
    )
    events = map(EVENT.validate_json, event_lines(db))
    moment = partial(datetime.fromtimestamp, tz=UTC)
    counted = tuple(read_crossings(db, moment)), tuple(read_stays(db, moment))
    return Result(tuple(events), tuple(visits), count_visitors(db, staff=False), *counted)
