"""A replay's footage for the page: visits, frames as JPEG, and export."""

import math
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import cv2

from passerby.browsing.export import export, read_journey
from passerby.replay.annotating import LONGEST_SIDE, draw_person
from passerby.replay.footage import Footage
from passerby.replay.outputs import refresh
from passerby.replay.timeline.clips import printable
from passerby_hub.host import Still
from passerby_hub.media import FilmedVisit, Writer
from passerby_hub.store.queries.tracks import persons_by_track
from passerby_shared.errors import FootageMoved

QUALITY = (cv2.IMWRITE_JPEG_QUALITY, 80)


class Playback:
    """The page's `Footage`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def visits(self, db: sqlite3.Connection, person: int) -> list[FilmedVisit]:
        footage = Footage(self._folder)
        return [
            FilmedVisit(
                camera=visit.camera,
                entry=visit.entry,
                exit=visit.exit,
                tracks=visit.tracks,
                probability=visit.probability,
                by_operator=visit.by_operator,
                file=printable(visit.file),
                offset=visit.offset or 0,
            )
            for visit in read_journey(db, footage, person).visits
        ]

    def frames(
        self,
        db: sqlite3.Connection,
        camera: str,
        since: float,
        until: float,
        person: int | None,
        rate: float,
    ) -> Iterator[Still]:
        boxed = {track: p for track, p in persons_by_track(db).items() if p == person}
        return _stills(Footage(self._folder), camera, boxed, since, until, rate)

    def still(self, camera: str) -> Still | None:
        """From the middle of its first file, since recordings often begin in the dark. It is not
        turned, as lines and masks are drawn on it. Raises if the footage cannot be read."""
        footage = Footage(self._folder, upright=False)
        for source, _ in footage.files(camera, -math.inf, math.inf):
            middle = (source.since + source.until) / 2
            return next(_stills(footage, camera, {}, middle, source.until, 1), None)
        return None

    def exporter(self, db: sqlite3.Connection, person: int) -> Writer:
        footage = Footage(self._folder)
        journey = read_journey(db, footage, person)
        return lambda out: export(journey, footage, out)

    def look_in(self, place: Path) -> int:
        footage = Footage(self._folder)
        footage.look_in(place)
        if not footage.moved:
            raise FootageMoved(f"no missing file is in {printable(place)} under its name and size")
        refresh(self._folder, footage.moved)
        return len(footage.moved)


def _stills(
    footage: Footage, camera: str, boxed: dict[int, int], since: float, until: float, rate: float
) -> Iterator[Still]:
    size = footage.size([camera], LONGEST_SIDE)
    for shot in footage.shots(camera, boxed, size, since, until, rate):
        for person, box in shot.people.items():
            draw_person(shot.image, person, box)
        yield Still(shot.time, cv2.imencode(".jpg", shot.image, QUALITY)[1].tobytes())
