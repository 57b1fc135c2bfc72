"""A camera's lines, zones and masks, and its heat map."""

import threading
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from passerby_hub.store.queries.places import read_heat
from passerby_hub.store.shapes import configure, draw, read_drawing
from passerby_hub.web.context import Context, Given, found
from passerby_hub.web.routes.site import Asked
from passerby_shared.config.drawing import Drawing
from passerby_shared.config.editing import drawing_text, save_drawings
from passerby_shared.config.settings import CameraSettings
from passerby_shared.errors import PasserbyError

router = APIRouter(prefix="/api", tags=["site"])
Camera = Annotated[str, Query(max_length=200)]
_saving = threading.Lock()


class Saved(BaseModel):
    counting: bool  # whether the lines and zones are in use now
    note: str  # what was done, and what is left to the user
    paste: str | None  # the text for a [[camera]] table that the hub could not write


@router.get("/drawing")
def drawing(context: Given, camera: Camera) -> Drawing:
    """The camera's lines and zones, and the masks that this hub's site.toml gives it."""
    table = _table(context, camera)
    with context.reading() as db:
        return read_drawing(db, camera).model_copy(update={"masks": table.masks if table else ()})


@router.put("/drawing")
def save(context: Given, camera: Camera, wanted: Drawing) -> Saved:
    """Replaces them. New lines and zones count the past at once."""
    host, path, text = context.host, context.host.settings.path, drawing_text(wanted)
    with _saving:
        table = _table(context, camera)
        new_masks = wanted.masks != (table.masks if table else ())
        if not (path and table):
            host.call(lambda hub, _: draw(hub.db, camera, wanted))
            if context.recorded:
                note = "Counted. For later replays, and for masks, put this in your site.toml."
            else:
                note = "Saved at the hub. Masks go in the site.toml of the camera's own worker."
            return Saved(
                counting=True, note=note, paste=text if context.recorded or new_masks else None
            )
        try:
            save_drawings(path, _implied_entrances(context) | {camera: wanted})
        except PasserbyError as error:
            return Saved(counting=False, note=f"Not saved: {error}.", paste=text)
        site = host.settings.refresh()
        host.call(lambda hub, _: configure(hub.db, site))
    if host.settings.trouble:
        return Saved(
            counting=False, note=f"Saved to {path}, but {host.settings.trouble}.", paste=None
        )
    if new_masks and site.hub.listen:
        note = f"Saved to {path}. A worker on another machine needs the masks in its own site.toml."
        return Saved(counting=True, note=note, paste=text)
    return Saved(counting=True, note=f"Saved to {path}.", paste=None)


@router.get("/heat")
def heat(context: Given, camera: Camera, asked: Asked) -> list[list[float]]:
    """The seconds that people's feet spent in each cell of the picture, row by row."""
    with context.reading() as db:
        return read_heat(db, asked, camera)


def _table(context: Context, camera: str) -> CameraSettings | None:
    found(next((c for c in context.host.cameras() if c.name == camera), None), "such camera")
    return next((t for t in context.host.settings.refresh().camera if t.name == camera), None)


def _implied_entrances(context: Context) -> dict[str, Drawing]:
    """A site's only line is its entrance unasked, and must stay so when a second is drawn."""
    tables = [table for table in context.host.settings.site.camera if table.lines]
    with context.reading() as db:
        return {
            table.name: table.model_copy(update={"entrances": entrances})
            for table in tables
            if table.entrances is None and (entrances := read_drawing(db, table.name).entrances)
        }
