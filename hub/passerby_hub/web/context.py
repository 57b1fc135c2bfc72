"""What every route is given, and the kinds of parameter that routes share."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Generic, TypeVar
from zoneinfo import ZoneInfo

from fastapi import Depends, HTTPException, Query, Request
from fastapi import Path as InPath
from pydantic import AfterValidator, AwareDatetime, BaseModel

from passerby_hub.host import Host
from passerby_hub.media import Footage, Photo
from passerby_hub.outputs.follower import Follower
from passerby_hub.reid.model import Model
from passerby_hub.store.database import open_for_reading
from passerby_hub.store.queries import begin_snapshot
from passerby_hub.store.queries.tracks import latest_time
from passerby_hub.tokens import Tokens

T = TypeVar("T")
MAX_ID = (1 << 53) - 1  # the largest whole number that JavaScript keeps exact
BINARY = {"schema": {"type": "string", "format": "binary"}}  # for OpenAPI
JPEG: dict = {200: {"content": {"image/jpeg": BINARY}}}


@dataclass
class Context:
    host: Host
    database: Path
    tokens: Tokens
    open_photo: Callable[[bytes], Photo]
    embedder: Path | None = None  # the site's own
    outputs: Sequence[Follower] = ()
    recorded: bool = False  # a replay's output, not a live hub
    footage: Footage | None = None
    origin: float | None = None  # the made-up time at which footage without dates starts
    replay_zone: tzinfo | None = None
    edits: int = 0  # by operators since the start; a page that sees it change loads afresh
    stopping: threading.Event = field(default_factory=threading.Event)

    @property
    def model(self) -> Model:
        return self.host.call(lambda hub, _: hub.model)

    @property
    def zone(self) -> tzinfo | None:
        """In which times are shown. None leaves it to the browser."""
        name = self.host.settings.site.timezone
        return self.replay_zone or (ZoneInfo(name) if name else None)

    def now(self) -> float:
        """In a replay's output, time stopped just after the last person was seen."""
        if self.recorded:
            with self.reading() as db:
                if (latest := latest_time(db)) is not None:
                    return latest + 1
        return time.time()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One snapshot. Keep it short: the hub cannot empty its journal while one is open."""
        with closing(open_for_reading(self.database)) as db:
            begin_snapshot(db)
            yield db

    @contextmanager
    def editing(self) -> Iterator[None]:
        yield
        self.edits += 1


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None  # pass it as `before` for the page after; None on the last page


def found(thing: T | None, name: str) -> T:
    if thing is None:
        raise HTTPException(404, f"there is no {name}: it may have expired or been forgotten")
    return thing


async def _context(request: Request) -> Context:
    return request.app.state.context


def _check_year(moment: AwareDatetime) -> AwareDatetime:
    if not 1969 <= moment.year <= 9000:
        raise ValueError("the year must be from 1969 to 9000")
    return moment


ContextDep = Annotated[Context, Depends(_context)]
Id = Annotated[int, InPath(ge=1, le=MAX_ID)]
Limit = Annotated[int, Query(ge=1, le=200)]
Moment = Annotated[AwareDatetime, AfterValidator(_check_year)]
