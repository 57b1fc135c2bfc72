"""`passerby.Tracker`: drives the edge's and the hub's cores from the caller's own loop."""

import os
import secrets
import weakref
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np

from passerby.library.arguments import check_camera, check_crops, check_time
from passerby.library.track_queue import TrackQueue
from passerby.replay.settings import rules_for
from passerby.result import Result, read_result
from passerby_edge.features.embedder import Embedder
from passerby_edge.finished_tracks import finished_track
from passerby_hub.hub import Hub
from passerby_hub.reid.model import Model
from passerby_hub.store.database import DATABASE_NAME
from passerby_hub.store.shapes import configure
from passerby_shared.config.site_file import load_site
from passerby_shared.errors import PasserbyError
from passerby_shared.private import make_folder
from passerby_shared.protocol.events import Event
from passerby_shared.protocol.messages import Body, Message

PathLike = str | os.PathLike[str]


class Tracker:
    def __init__(
        self,
        *,
        site: PathLike | None = None,
        data: PathLike | None = None,
        model: PathLike | None = None,
        least_probability: float | None = None,
    ) -> None:
        settings = load_site(Path(site) if site else None)
        rules = rules_for(
            settings, [c for r in settings.matching.routes for c in r.between], least_probability
        )
        fitted = Model.load(Path(model) if model else settings.model_path if site else None)
        self._embedder = Embedder(settings.embedder)
        if refusal := fitted.refusal(self._embedder.signature):
            raise PasserbyError(f"this Tracker cannot use the model: {refusal}")
        with ExitStack() as stack:
            folder = make_folder(Path(data or stack.enter_context(TemporaryDirectory())))
            hub = Hub(folder / DATABASE_NAME, fitted, rules, durable=False)
            self._hub = stack.enter_context(closing(hub))
            configure(hub.db, settings)
            self._queue = stack.enter_context(closing(TrackQueue()))
            self._release = weakref.finalize(self, stack.pop_all().close)
        self._spool, self._numbers = secrets.token_hex(8), count(1)
        self._events: list[Event] = []
        self._result: Result | None = None

    def add_track(
        self,
        camera: str,
        crops: Iterable[np.ndarray],
        start: float | datetime,
        end: float | datetime,
    ) -> int:
        """Adds one person's finished stay in one camera, and returns its number."""
        self._check_open()
        camera, images = check_camera(camera), check_crops("crops", crops)
        first, last = check_time("start", start), check_time("end", end)
        if last < first:
            raise PasserbyError(f"end ({end}) is before start ({start})")
        track = self._hub.state.reserve_track(self._spool)
        bodies = finished_track(self._embedder, track, images, first, last)
        self._queue.put([self._message(camera, first, body) for body in bodies])
        return track

    def events(self) -> list[Event]:
        """Matches the tracks that were added, and returns the events since the last call."""
        self._match_queue()
        events, self._events = self._events, []
        return events

    def finish(self) -> Result:
        """Ends every track, and returns the final answer."""
        if self._result is None:
            self._match_queue()
            self._events += self._hub.finish()
            self._result = read_result(self._hub.db)
            self._release()
        return self._result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.finish()

    def _match_queue(self) -> None:
        if self._queue:
            for messages in self._queue.drain():
                self._receive(messages)

    def _receive(self, messages: Sequence[Message]) -> None:
        """Numbers the messages only now: the hub drops any that is numbered out of order."""
        numbered = [m.model_copy(update={"number": next(self._numbers)}) for m in messages]
        self._events += self._hub.receive(numbered)

    def _message(self, camera: str, time: float, body: Body) -> Message:
        return Message(camera=camera, spool=self._spool, number=1, time=time, body=body)

    def _check_open(self) -> None:
        if self._result:
            raise PasserbyError("this Tracker has finished: make another")
