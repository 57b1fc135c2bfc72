"""A replay's footage: a person's visits, playback, and export."""

import tempfile
import zipfile
from base64 import b64encode
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from passerby_hub.host import Still
from passerby_hub.media import FilmedVisit, Footage
from passerby_hub.web.context import BINARY, MAX_ID, Context, ContextDep, Id, Moment
from passerby_hub.web.routes.persons import current_number

router = APIRouter(prefix="/api", tags=["footage"])
LINES, ZIP = "application/x-ndjson", "application/zip"
CHUNK = 1 << 20  # bytes


class Place(BaseModel, extra="forbid"):
    path: str = Field(min_length=1, max_length=4096, pattern=r"^[^\x00]+$")


class Located(BaseModel):
    files: int


@router.get("/persons/{person}/visits")
def visits(context: ContextDep, person: Id) -> list[FilmedVisit]:
    """A person's stays in each camera, with where they are in the files."""
    with context.reading() as db:
        return _footage(context).visits(db, current_number(db, person))


@router.get("/footage", response_class=StreamingResponse, responses={200: {"content": {LINES: {}}}})
def frames(
    context: ContextDep,
    camera: str,
    since: Moment,
    until: Moment,
    person: Annotated[int | None, Query(ge=1, le=MAX_ID, description="Whom to box")] = None,
    rate: Annotated[float, Query(gt=0, le=60, description="The most frames a second")] = 30,
) -> StreamingResponse:
    """One line for each frame: `time`, and `jpeg` as base64. Any browser can show these, whatever
    the codec of the source. Masks are black."""
    with context.reading() as db:
        span = since.timestamp(), until.timestamp()
        stills = _footage(context).frames(db, camera, *span, person, rate)
    first = list(islice(stills, 1))  # so that a missing file raises before the headers are sent
    lines = map(_line, chain(first, stills))
    return StreamingResponse(lines, 200, {"X-Accel-Buffering": "no"}, LINES)


@router.put("/footage/place")
def locate(context: ContextDep, place: Place) -> Located:
    """Says in which folder footage that has moved is now."""
    return Located(files=_footage(context).look_in(Path(place.path.strip().strip('"'))))


@router.get(
    "/persons/{person}/export",
    response_class=StreamingResponse,
    responses={200: {"content": {ZIP: BINARY}}},
)
def export(context: ContextDep, person: Id) -> StreamingResponse:
    """A ZIP file of clip.mp4, in which everyone else is blurred, and sheet.html."""
    with context.reading() as db:
        write = _footage(context).exporter(db, number := current_number(db, person))
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as failing:
        write(Path(scratch))
        archive = failing.enter_context(tempfile.TemporaryFile())
        with zipfile.ZipFile(archive, "w") as bundle:
            for path in sorted(Path(scratch).iterdir()):
                bundle.write(path, path.name)
        failing.pop_all()

    def chunks() -> Iterator[bytes]:
        with archive:
            archive.seek(0)
            yield from iter(lambda: archive.read(CHUNK), b"")

    headers = {"Content-Disposition": f'attachment; filename="person-{number}.zip"'}
    return StreamingResponse(chunks(), 200, headers, ZIP)


def _footage(context: Context) -> Footage:
    if context.footage is None:
        raise HTTPException(404, "a live hub keeps no video: replay the recorder's files")
    return context.footage


def _line(still: Still) -> str:
    time = datetime.fromtimestamp(still.time, UTC).isoformat()
    return f'{{"time": "{time}", "jpeg": "{b64encode(still.jpeg).decode()}"}}\n'
