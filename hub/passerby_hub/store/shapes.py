"""Keeps the site's lines and zones in the store, so that no reader needs site.toml."""

import json
import sqlite3
from collections.abc import Collection

from passerby_hub.analytics.shapes import Shape
from passerby_hub.store.passages import count_the_past, read_shapes
from passerby_shared.config.drawing import Drawing
from passerby_shared.config.settings import Site


def configure(db: sqlite3.Connection, site: Site, cameras: Collection[str] | None = None) -> None:
    """Takes the shapes of the site's cameras, or of those among `cameras`. A camera that the site
    does not list keeps what it has."""
    with db:
        db.execute("DELETE FROM counting")
        db.execute("INSERT INTO counting VALUES (?, ?)", (site.timezone, site.arrivals))
    one_line = sum(len(camera.lines) for camera in site.camera) == 1
    for camera in site.camera:
        if one_line and camera.entrances is None:
            camera = camera.model_copy(update={"entrances": tuple(camera.lines)})
        if cameras is None or camera.name in cameras:
            draw(db, camera.name, camera)


def draw(db: sqlite3.Connection, camera: str, drawing: Drawing) -> None:
    """Replaces a camera's lines and zones. Those that are new or moved count its stored paths."""
    entrances, staff_zones = drawing.entrances or (), drawing.staff_zones
    wanted = [Shape(camera, "line", n, at, n in entrances) for n, at in drawing.lines.items()]
    wanted += [Shape(camera, "zone", n, at, n in staff_zones) for n, at in drawing.zones.items()]
    stored = read_shapes(db, [camera])
    if set(wanted) == set(stored.values()):
        return
    unmoved = {(shape.kind, shape.name, shape.points) for shape in wanted}
    with db:
        for id, shape in stored.items():
            if (shape.kind, shape.name, shape.points) not in unmoved:
                db.execute("DELETE FROM shapes WHERE id = ?", (id,))
        kept = read_shapes(db, [camera])
        db.executemany(
            """INSERT INTO shapes (camera, kind, name, points, marked) VALUES (?,?,?,?,?)
               ON CONFLICT DO UPDATE SET marked = excluded.marked""",
            [(camera, s.kind, s.name, json.dumps(s.points), s.marked) for s in wanted],
        )
        if new := {id: s for id, s in read_shapes(db, [camera]).items() if id not in kept}:
            count_the_past(db, camera, new)


def has_staff_zone(db: sqlite3.Connection) -> bool:
    return any(shape.kind == "zone" and shape.marked for shape in read_shapes(db).values())


def publishes_arrivals(db: sqlite3.Connection) -> bool:
    """True of any site with a line or a zone, whose subscribers must know the newer events."""
    query = "SELECT EXISTS (SELECT 1 FROM shapes UNION ALL SELECT 1 FROM counting WHERE arrivals)"
    return bool(db.execute(query).fetchone()[0])


def read_drawing(db: sqlite3.Connection, camera: str) -> Drawing:
    """Without its masks, which only site.toml holds."""
    shapes = read_shapes(db, [camera]).values()
    lines, zones = ([shape for shape in shapes if shape.kind == k] for k in ("line", "zone"))
    return Drawing(
        lines={line.name: line.points for line in lines},
        zones={zone.name: zone.points for zone in zones},
        entrances=tuple(line.name for line in lines if line.marked),
        staff_zones=tuple(zone.name for zone in zones if zone.marked),
    )
