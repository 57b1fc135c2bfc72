"""What a client may ask of a hub, and what it gets back: one msgpack map each way."""

from typing import Annotated, Literal, Self

import msgpack
from pydantic import Field, TypeAdapter

from passerby_shared.protocol.features import Signature
from passerby_shared.protocol.messages import (
    MAX_MESSAGE_BYTES,
    WIRE_VERSION,
    CameraName,
    Number,
    Record,
    Time,
)

MAX_REQUEST_BYTES = 2 * MAX_MESSAGE_BYTES
MAX_BATCH = 512  # messages in a delivery
MAX_STILL_BYTES = 1 << 19
MAX_CAUSE = 300  # characters
MAX_WAIT_SECONDS = 30
REPLY_FIELDS_SINCE = {"taken": 2}  # the wire version that added each

Count = Annotated[int, Field(ge=0, lt=1 << 62)]
Token = Annotated[str, Field(min_length=1, max_length=64)]


def as_cause(text: str) -> str:
    """Any text, made fit for `Health.cause`."""
    return "".join(filter(str.isprintable, text))[:MAX_CAUSE]


class Health(Record, frozen=True):
    """How a camera is doing. The counts are since its worker started."""

    up: bool = True
    cause: str = Field("", max_length=MAX_CAUSE, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")
    down_seconds: float = Field(0, ge=0, le=1e9)
    finished: bool = False  # it is a file, and has ended
    frames_per_second: float = Field(0, ge=0)
    dropped_frames: Count = 0
    spool_bytes: Count = 0
    lost_messages: Count = 0
    clock_offset: float = 0  # the hub's clock less the worker's, in seconds

    def as_down(self, cause: str) -> Self:
        return self.model_copy(
            update={"up": False, "cause": as_cause(cause), "frames_per_second": 0}
        )


class Envelope(Record, frozen=True):
    """A reply carries the `id` and the `version` of its request."""

    version: int = WIRE_VERSION
    id: Count = 0


class Deliver(Envelope, frozen=True):
    """A spool's oldest messages, as (number, message). A worker has one in flight at a time."""

    kind: Literal["deliver"] = "deliver"
    camera: CameraName
    spool: Token  # FOLDER-START: the first part lasts across a worker's restarts
    session: Token  # new for each process
    signature: Signature
    messages: tuple[tuple[Number, bytes], ...] = Field((), max_length=MAX_BATCH)
    health: Health = Health()
    still: bytes = Field(b"", max_length=MAX_STILL_BYTES)  # JPEG
    leaving: bool = False  # the camera's name is free again


class Read(Envelope, frozen=True):
    """Asks for the events after a cursor; with none, for the newest cursor."""

    kind: Literal["read"] = "read"
    after: Count | None = None
    store: Token | None = None  # the store that the cursor came from
    wait: float = Field(0, ge=0, le=MAX_WAIT_SECONDS)  # for an event, if there is none yet


class Check(Envelope, frozen=True):
    """Asks whether a worker would be accepted, and changes nothing."""

    kind: Literal["check"] = "check"
    camera: CameraName | None = None
    signature: Signature | None = None


class Forget(Envelope, frozen=True):
    """Erases persons, or what was seen between two times. Only the hub's own user may ask."""

    kind: Literal["forget"] = "forget"
    persons: tuple[Number, ...] = ()
    between: tuple[Time, Time] | None = None
    camera: CameraName | None = None  # limits `between`
    tracks: tuple[tuple[CameraName, Token, Number], ...] = ()  # with spool and worker's number


class Acknowledgement(Envelope, frozen=True):
    """Every message of the delivery is stored, or refused for good."""

    kind: Literal["acknowledgement"] = "acknowledgement"
    time: Time  # the hub's clock
    watched: bool = False  # somebody wants to see this camera's stills
    taken: Count = 0  # the highest number that the hub has had from this spool


class Events(Envelope, frozen=True):
    kind: Literal["events"] = "events"
    store: str
    cursor: Count  # to read after next time
    events: tuple[str, ...] = ()  # JSON


class Receipt(Envelope, frozen=True):
    """What `Forget` erased, and the copies that it could not reach."""

    kind: Literal["receipt"] = "receipt"
    persons: Count
    tracks: Count
    unreached: tuple[str, ...] = ()
    spools: tuple[str, ...] = ()  # cameras whose workers are away or behind

    @property
    def copies(self) -> list[str]:
        spools = (f"the spool of camera {name!r}, until it is delivered" for name in self.spools)
        return [*self.unreached, *spools]


class Refusal(Envelope, frozen=True):
    """Nothing was done. Unless it is `final`, the same request may work later."""

    kind: Literal["refusal"] = "refusal"
    reason: str
    final: bool = True


Request = Deliver | Read | Check | Forget
Reply = Acknowledgement | Events | Receipt | Refusal
REQUEST: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="kind")])
REPLY: TypeAdapter[Reply] = TypeAdapter(Annotated[Reply, Field(discriminator="kind")])


def encode_reply(reply: Envelope, version: int, id: int) -> bytes:
    """A client refuses fields that it does not know, so it gets only those of its own version."""
    later = {name for name, since in REPLY_FIELDS_SINCE.items() if since > version}
    return msgpack.packb(reply.model_dump(exclude=later) | {"version": version, "id": id})
