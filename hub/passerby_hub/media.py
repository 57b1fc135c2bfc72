"""What the page needs of photos and footage. The hub reads neither: its program does, with the
edge's decoder and networks."""

import sqlite3
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel

from passerby_hub.host import Still
from passerby_hub.reid.model import Model
from passerby_shared.protocol.features import Features
from passerby_shared.protocol.messages import Box

Writer = Callable[[Path], None]  # of files, into a folder


class Photo(Protocol):
    """A user's photo, as the edge's networks see it."""

    people: list[Box]

    def describe(self, pick: int, model: Model, embedder: Path | None) -> Features: ...


class FilmedVisit(BaseModel, frozen=True):
    """One person's stay in one camera, as in journeys.csv."""

    camera: str
    entry: datetime
    exit: datetime
    tracks: tuple[int, ...]
    probability: float | None  # of the link that joins it to the journey
    by_operator: bool
    file: str
    offset: float  # seconds into the file


class Footage(Protocol):
    """A replay's video. No method uses `db` after it has returned."""

    def visits(self, db: sqlite3.Connection, person: int) -> list[FilmedVisit]: ...

    def frames(
        self,
        db: sqlite3.Connection,
        camera: str,
        since: float,
        until: float,
        person: int | None,
        rate: float,
    ) -> Iterator[Still]: ...

    def exporter(self, db: sqlite3.Connection, person: int) -> Writer: ...

    def look_in(self, place: Path) -> int:
        """Notes which of the missing files are there now, and returns how many."""
