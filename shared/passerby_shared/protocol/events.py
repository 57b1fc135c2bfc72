"""What the hub tells subscribers."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter

EVENT_VERSION = 1


class BaseEvent(BaseModel, frozen=True):
    """The fields of every event. `time` is capture time; `seq` skips only after a restore."""

    version: int = EVENT_VERSION
    seq: int
    time: AwareDatetime
    person: int


class TrackEvent(BaseEvent, frozen=True):
    """An event that says which person a track belongs to from now on."""

    camera: str
    track: int


class Appeared(TrackEvent, frozen=True):
    """A track began. Its person is new until a match or a correction says otherwise."""

    type: Literal["appeared"] = "appeared"


class Left(TrackEvent, frozen=True):
    """A track ended."""

    type: Literal["left"] = "left"


class Match(TrackEvent, frozen=True):
    """A track is a person already seen in another camera."""

    type: Literal["match"] = "match"
    previous_camera: str
    previous_track: int
    transit_seconds: float  # 0 when both cameras saw the person at once
    probability: float


class Correction(TrackEvent, frozen=True):
    """A track moves from `previous_person` to `person`."""

    type: Literal["correction"] = "correction"
    previous_person: int


class Forgotten(BaseEvent, frozen=True):
    """A person was erased; erase your copies too."""

    type: Literal["forgotten"] = "forgotten"


class Arrived(TrackEvent, frozen=True):
    """Once for each track, in its first seconds: whether it is somebody seen before."""

    type: Literal["arrived"] = "arrived"
    returning: bool


class Crossed(TrackEvent, frozen=True):
    """A track crossed a line."""

    type: Literal["crossed"] = "crossed"
    line: str
    direction: Literal["in", "out"]


class Entered(TrackEvent, frozen=True):
    """A track entered a zone."""

    type: Literal["entered"] = "entered"
    zone: str


class Exited(TrackEvent, frozen=True):
    """A track left a zone, or ended in it."""

    type: Literal["exited"] = "exited"
    zone: str
    dwell_seconds: float


# Earlier subscribers refuse a type that they do not know, so a site must ask for the last four.
Event = Appeared | Left | Match | Correction | Forgotten | Arrived | Crossed | Entered | Exited
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])


def fold(events: Iterable[Event]) -> dict[int, int]:
    """The person of each track after these events: the hub's answer at that point.

    Example:
        person_of = passerby.fold(passerby.subscribe(after=0, timeout=0))
    """
    persons: dict[int, int] = {}
    for event in events:
        if isinstance(event, Forgotten):
            persons = {track: person for track, person in persons.items() if person != event.person}
        else:
            persons[event.track] = event.person
    return persons
