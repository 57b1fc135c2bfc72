"""A camera's lines, zones and masks, and its heat map."""

import threading
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from passerby_hub.store.queries.places import read_heat
from passerby_hub.store.shapes import configure, draw, read_drawing
from passerby_hub.store.totals import watched_shares
from passerby_hub.web.context import Context, ContextDep, found
from passerby_hub.web.ranges import RangeDep
from passerby_shared.config.drawing import Drawing
from passerby_shared.config.editing import drawing_text, save_drawings
from passerby_shared.config.settings import CameraSettings
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.messages import LATEST_TIME

router = APIRouter(prefix="/api", tags=["site"])
Camera = Annotated[str, Query(max_length=200)]
_saving = threading.Lock()


class Saved(BaseModel):
    counting: bool = True  # whether the lines and zones are in use now
    note: str  # what was done, and what is left to the user
    paste: str | None = None  # the text for a [[camera]] table that the hub could not write


@router.get("/drawing")
def drawing(context: ContextDep, camera: Camera) -> Drawing:
    """The camera's lines and zones, and the masks that this hub's site.toml gives it."""
    table = _table(context, camera)
    with context.reading() as db:
        return read_drawing(db, camera).model_copy(update={"masks": table.masks if table else ()})


@router.put("/drawing")
def save(context: ContextDep, camera: Camera, wanted: Drawing) -> Saved:
    """Replaces them. New lines and zones count the past at once."""
    with _saving:
        table, path = _table(context, camera), context.host.settings.path
        if table and path:
            return _save_to_file(context, path, table, wanted)
        with context.reading() as db:
            if context.recorded and not watched_shares(db, (0, LATEST_TIME)):
                note = (
                    "This replay is from an earlier release, which kept no paths: replay it again."
                )
                return Saved(counting=False, note=note, paste=drawing_text(wanted))
        context.host.call(lambda hub, _: draw(hub.db, camera, wanted))
    if context.recorded:
        note = "Counted. For later replays, and for masks, put this in your site.toml."
        return Saved(note=note, paste=drawing_text(wanted))
    if wanted.masks:
        note = "Lines and zones are saved at the hub. Masks go in the worker's own site.toml."
        return Saved(note=note, paste=drawing_text(Drawing(masks=wanted.masks)))
    return Saved(note="Saved at the hub.")


@router.get("/heat")
def heat(context: ContextDep, camera: Camera, asked: RangeDep) -> list[list[float]]:
    """The seconds that people's feet spent in each cell of the picture, row by row."""
    with context.reading() as db:
        return read_heat(db, asked, camera)


def _table(context: Context, camera: str) -> CameraSettings | None:
    found(next((c for c in context.host.cameras() if c.name == camera), None), "such camera")
    return next((t for t in context.host.settings.refresh().camera if t.name == camera), None)


def _save_to_file(context: Context, path: Path, table: CameraSettings, wanted: Drawing) -> Saved:
    host = context.host
    try:
        save_drawings(path, _implied_entrances(context) | {table.name: wanted})
    except PasserbyError as error:
        return Saved(counting=False, note=f"Not saved: {error}.", paste=drawing_text(wanted))
    site = host.settings.refresh()
    if host.settings.trouble:
        return Saved(counting=False, note=f"Saved to {path}, but {host.settings.trouble}.")
    host.call(lambda hub, _: configure(hub.db, site))
    if wanted.masks != table.masks and site.hub.listen:
        note = f"Saved to {path}. A worker on another machine needs the masks in its own site.toml."
        return Saved(note=note, paste=drawing_text(Drawing(masks=wanted.masks)) or "masks = []")
    return Saved(note=f"Saved to {path}.")


def _implied_entrances(context: Context) -> dict[str, Drawing]:
    """A site's only line is its entrance unasked, and must stay so when a second is drawn."""
    tables = [table for table in context.host.settings.site.camera if table.lines]
    with context.reading() as db:
        return {
            table.name: table.model_copy(update={"entrances": entrances})
            for table in tables
            if table.entrances is None and (entrances := read_drawing(db, table.name).entrances)
        }
