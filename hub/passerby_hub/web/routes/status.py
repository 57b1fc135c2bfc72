"""How the hub, its cameras and its outputs are doing."""

from datetime import datetime, tzinfo
from email.utils import formatdate

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel

from passerby_hub.outputs.prometheus import HubCollector
from passerby_hub.store.log import span, store_id
from passerby_hub.store.queries.persons import last_forgotten
from passerby_hub.store.queries.tracks import earliest_time
from passerby_hub.store.visitors import people_in_view
from passerby_hub.web.context import JPEG, ContextDep, found
from passerby_hub.web.guard import OPEN_PATH

router = APIRouter(tags=["status"])


class CameraStatus(BaseModel, from_attributes=True):
    name: str
    up: bool
    cause: str  # why it is down, or a warning while it is up
    since: datetime | None  # when it went down
    finished: bool  # it is a file, and has ended
    heard: datetime | None
    frames_per_second: float | None
    dropped_frames: int
    spool_bytes: int
    lost_messages: int
    clock_offset: float


class Output(BaseModel):
    name: str
    behind: int  # events not yet delivered
    trouble: str


class Status(BaseModel):
    store: str
    seq: int  # of the latest event
    time: datetime
    earliest: datetime | None  # when the oldest stored track began
    origin: datetime | None  # the made-up time at which footage without dates starts
    zone: str | None  # in which to show times: an IANA name, or an offset such as +02:00
    footage: bool  # whether there is video to watch
    edits: int  # changes with each answer, staff mark and erasure
    recorded: bool  # a replay's output, not a live hub
    may_write: bool  # of the token that asked
    trouble: str
    cameras: list[CameraStatus]
    people: dict[str, int]  # in view, for each camera that sees anybody
    outputs: list[Output]


@router.get(OPEN_PATH, openapi_extra={"security": []}, responses={503: {"description": "Unwell"}})
def health(context: ContextDep) -> JSONResponse:
    """The one route that needs no token, so it tells nothing but this."""
    unwell = bool(context.host.trouble())
    return JSONResponse({"healthy": not unwell}, 503 if unwell else 200)


@router.get("/api/status")
def status(request: Request, context: ContextDep) -> Status:
    with context.reading() as db:
        store, seq, people = store_id(db), span(db)[1], people_in_view(db)
        earliest, edits = earliest_time(db), context.edits + last_forgotten(db)
    return Status.model_validate(
        {
            "store": store,
            "seq": seq,
            "time": context.now(),
            "earliest": earliest,
            "origin": context.origin,
            "zone": context.zone and _zone_name(context.zone),
            "footage": context.footage is not None,
            "edits": edits,
            "recorded": context.recorded,
            "may_write": request.state.token.may_write,
            "trouble": context.host.trouble(),
            "cameras": context.host.cameras(),
            "people": people,
            "outputs": [
                Output(name=output.name, behind=output.behind(seq), trouble=output.trouble)
                for output in context.outputs
            ],
        }
    )


@router.get("/api/still", response_class=Response, responses=JPEG)
def still(context: ContextDep, camera: str) -> Response:
    """What the camera's worker last saw, with its masks and boxes, or a frame of a replay.
    Last-Modified says when."""
    latest = found(context.host.still(camera), "recent still from that camera")
    headers = {"Last-Modified": formatdate(latest.time, usegmt=True)}
    return Response(latest.jpeg, 200, headers, "image/jpeg")


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(context: ContextDep) -> Response:
    """For Prometheus."""
    with context.reading() as db:
        text = generate_latest(HubCollector(db, context.host, context.outputs))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _zone_name(zone: tzinfo) -> str:
    return getattr(zone, "key", None) or datetime.now(zone).isoformat()[-6:]
