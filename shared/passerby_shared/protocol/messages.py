"""What a worker tells the hub, and its form on the wire and in a spool.

Times are seconds since 1970 UTC. Boxes are (left, top, right, bottom) as shares of the picture,
so they outlive a change of resolution.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeVar

import msgpack
import numpy as np
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.features import (
    DESCRIPTOR_BYTES,
    MAX_EMBEDDING_SIZE,
    Features,
    Signature,
)

# Every earlier version is read too, so a new field needs a default that is right for them.
WIRE_VERSION = 2
MAX_MESSAGE_BYTES = 1 << 20
MAX_THUMBNAIL_BYTES = 1 << 16
MAX_POSITIONS = 8192  # in one message
MAX_TRACKS = 256  # open at once in one camera
LATEST_TIME = 2.5e11  # the year 9892: later times cannot be written as dates

CameraName = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$")]
Number = Annotated[int, Field(ge=1, lt=1 << 62)]
Share = Annotated[float, Field(ge=0, le=1)]
Time = Annotated[float, Field(ge=0, le=LATEST_TIME)]
Box = tuple[Share, Share, Share, Share]
Turns = Annotated[int, Field(ge=0, le=3)]  # clockwise quarter turns that put its people upright
WHOLE_PICTURE = (0.0, 0.0, 1.0, 1.0)  # the box of a track whose place is unknown


class BadMessage(PasserbyError):
    """A message that is malformed or too large. `version` is the one to answer it in."""

    def __init__(self, reason: str, version: int = 1) -> None:
        super().__init__(reason)
        self.version = version


class NewerVersion(BadMessage):
    """A message from a later release. It may be valid, so it must be kept, not passed over."""


class Record(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Base of everything on the wire."""


class Hello(Record, frozen=True):
    """The worker has started, or the view has changed: no earlier track of the camera goes on."""

    kind: Literal["hello"] = "hello"
    signature: Signature
    moved: bool = False  # the camera looks at something else now


class Boxes(Record, frozen=True):
    """Where tracks were, in rows of (track, time, box, score).

    Positions come late, once they have been checked. So `open` has a row of (track, when it was
    last seen, whether it is in view) for each track that has not ended.
    """

    kind: Literal["boxes"] = "boxes"
    positions: tuple[tuple[Number, Time, Box, Share], ...] = Field(max_length=MAX_POSITIONS)
    open: tuple[tuple[Number, Time, bool], ...] = Field((), max_length=MAX_TRACKS)
    turns: Turns = 0


class Sighting(Record, frozen=True):
    """One good crop of a track. A track's first message is a sighting."""

    kind: Literal["sighting"] = "sighting"
    track: Number
    started: Time
    origin: Box  # where the track started
    taken: Time
    box: Box
    quality: float = Field(gt=0, le=1)
    grey: bool = False  # infrared or monochrome
    descriptors: bytes = Field(min_length=DESCRIPTOR_BYTES, max_length=DESCRIPTOR_BYTES)
    embedding: bytes = Field(min_length=4, max_length=4 * MAX_EMBEDDING_SIZE)  # float32, LE
    thumbnail: bytes = Field(max_length=MAX_THUMBNAIL_BYTES)  # JPEG


class TrackEnd(Record, frozen=True):
    """A track is over; `last_seen` and `box` say when and where."""

    kind: Literal["end"] = "end"
    track: Number
    last_seen: Time
    box: Box
    turns: Turns = 0


class Heartbeat(Record, frozen=True):
    """Nothing happened. Moves the camera's clock on, which the hub's timers run on."""

    kind: Literal["heartbeat"] = "heartbeat"


Body = Hello | Boxes | Sighting | TrackEnd | Heartbeat


class Message(Record, frozen=True):
    """A body, keyed by (camera, spool, number). `time` is that of the frame that caused it."""

    version: int = WIRE_VERSION
    camera: CameraName
    spool: str = Field(min_length=1, max_length=64)
    number: Number
    time: Time
    body: Body = Field(discriminator="kind")


MESSAGE = TypeAdapter(Message)
T = TypeVar("T")


def encode(record: Record) -> bytes:
    return msgpack.packb(record.model_dump())


def decode(data: bytes) -> Message:
    return unpack(data, MESSAGE, MAX_MESSAGE_BYTES)


def unpack(data: bytes, form: TypeAdapter[T], limit: int) -> T:
    """Raises BadMessage for anything but a valid record of this form."""
    if len(data) > limit:
        raise BadMessage(f"a message of {len(data)} bytes is over the {limit} allowed")
    try:
        fields = msgpack.unpackb(data, use_list=False, max_array_len=MAX_POSITIONS, max_map_len=32)
    except (ValueError, msgpack.UnpackException) as error:
        raise BadMessage(f"a message is not msgpack ({type(error).__name__})") from None
    version = fields.get("version") if isinstance(fields, dict) else None
    if not isinstance(version, int) or version < 1:
        raise BadMessage(f"a message has wire version {version!r:.20}, not {WIRE_VERSION}")
    if version > WIRE_VERSION:
        reason = f"a message has wire version {version}, and this release reads up to"
        raise NewerVersion(f"{reason} {WIRE_VERSION}: upgrade passerby", WIRE_VERSION)
    try:
        return form.validate_python(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        reason = f"a message has a bad {place!r:.80}: {first['msg']:.120}"
        raise BadMessage(reason, version) from None


def features_of(sightings: Sequence[Sighting]) -> Features:
    """Stacks one or more sightings whose embeddings have one size."""
    descriptors = np.frombuffer(b"".join(s.descriptors for s in sightings), np.uint8)
    embeddings = np.frombuffer(b"".join(s.embedding for s in sightings), "<f4")
    return Features(descriptors.reshape(len(sightings), -1), embeddings.reshape(len(sightings), -1))
