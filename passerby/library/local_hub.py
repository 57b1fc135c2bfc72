"""A hub in the caller's own process: no socket, and a store only if they name a folder."""

import heapq
import secrets
import signal
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from pathlib import Path
from tempfile import SpooledTemporaryFile

from filelock import Timeout

from passerby.result import Result, read_result
from passerby_hub.hub import Hub
from passerby_hub.reid.model import Model
from passerby_hub.retention import Retention
from passerby_hub.server.store_owner import LOCK_NAME
from passerby_hub.store.ageing import Moment
from passerby_hub.store.database import DATABASE_NAME
from passerby_hub.store.journeys import last_seen_by_camera
from passerby_hub.store.shapes import configure
from passerby_shared.config.settings import MANIFEST, Site
from passerby_shared.errors import PasserbyError
from passerby_shared.private import instant_lock, make_folder
from passerby_shared.protocol.events import Event
from passerby_shared.protocol.messages import Body, Message, decode, encode

QUEUE_MEMORY = 32 << 20  # bytes, or about 1,000 crops; the rest go to a file with no name
SWEEP_SECONDS = 600.0  # between deletions of what has outlived [keep]
CLOCK_SLACK = 1.0  # seconds by which a camera may go on from before its stored tracks' end


class LocalHub:
    """Takes cameras' messages at once. Finished tracks wait until an answer is needed, so that
    they are matched in order of time, whatever order they came in."""

    def __init__(self, site: Site, model: Model, data: Path | None) -> None:
        with ExitStack() as stack:
            if data:
                _claim(data, stack)
            hub = Hub(data and data / DATABASE_NAME, model, site.matching, durable=bool(data))
            self._hub = stack.enter_context(closing(hub))
            self._queue = stack.enter_context(closing(_TrackQueue()))
            configure(hub.db, site)
            self._retention = Retention(hub.db, site.keep, site.matching, Moment.now())
            # An earlier run that was killed has left its tracks open.
            self._events = [e for name in list(hub.state.cameras) for e in hub.close_camera(name)]
            self._sweep()
            self._data, self._stored_until = data, last_seen_by_camera(hub.db)
            self.close = weakref.finalize(self, stack.pop_all().close)
        self._camera_spool, self._track_spool = secrets.token_hex(8), secrets.token_hex(8)
        self._numbers = count(1)

    def check_time(self, camera: str, seconds: float) -> None:
        """Refuses to store a stretch of time twice, as a script that is run again would."""
        if seconds < (until := self._stored_until.get(camera, 0)) - CLOCK_SLACK:
            raise PasserbyError(
                f"{self._data} already holds {camera!r} up to time {until:.1f}, which is after "
                f"{seconds:.1f}: go on from there, or give data= another folder"
            )

    def receive(self, camera: str, seconds: float, bodies: Sequence[Body]) -> None:
        """Takes what a camera's core made of the frame of that time."""
        if bodies:
            self._match_queue()
            self._match(_messages(camera, self._camera_spool, seconds, bodies))

    def identify(self, camera: str, number: int) -> tuple[int, int, float] | None:
        """A core's number for an open track -> the track, its person, and how sure that is."""
        state = self._hub.state
        track = state.cameras[camera].open.get((self._camera_spool, number))
        if track is None:
            return None
        novelty = state.gallery.persons[track.person].novelty
        return track.id, track.person, novelty if track.probability is None else track.probability

    def reserve_track(self) -> int:
        return self._hub.state.reserve_track(self._track_spool)

    def queue_track(self, camera: str, start: float, bodies: Sequence[Body]) -> None:
        """Takes all the messages of a track whose number was reserved."""
        self._queue.put(_messages(camera, self._track_spool, start, bodies))

    def take_events(self) -> list[Event]:
        self._match_queue()
        events, self._events = self._events, []
        return events

    def finish(self) -> Result:
        self._match_queue()
        self._events += self._hub.finish()
        self._sweep()
        return read_result(self._hub.db)

    def _match_queue(self) -> None:
        while self._queue:
            with uninterrupted():
                self._match(self._queue.pop())

    def _match(self, messages: Sequence[Message]) -> None:
        """Numbers the messages only now: the hub drops any whose number does not rise."""
        numbered = [m.model_copy(update={"number": next(self._numbers)}) for m in messages]
        try:
            self._events += self._hub.receive(numbered)
        except sqlite3.OperationalError as error:
            self.close()  # the hub has gone back to its last commit, and the cameras cannot
            raise PasserbyError(f"cannot write to {self._data or 'disk'}: {error}") from None
        if time.monotonic() - self._swept > SWEEP_SECONDS:
            self._sweep()

    def _sweep(self) -> None:
        while self._retention.sweep(self._hub, Moment.now()):
            pass
        self._swept = time.monotonic()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds back Ctrl-C, which would leave a core half updated for the caller's `finish`."""
    handler, held = signal.getsignal(signal.SIGINT), []
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    signal.signal(signal.SIGINT, lambda *arguments: held.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if held:
        handler(*held[0])


class _TrackQueue:
    """Each track's messages, by the track's start."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(QUEUE_MEMORY)  # noqa: SIM115
        self._index: list[tuple[float, str, int, list[int]]] = []  # time, camera, offset, sizes

    def __len__(self) -> int:
        return len(self._index)

    def put(self, messages: Sequence[Message]) -> None:
        first, offset = messages[0], self._file.seek(0, 2)
        sizes = [self._file.write(encode(message)) for message in messages]
        heapq.heappush(self._index, (first.time, first.camera, offset, sizes))

    def pop(self) -> list[Message]:
        _, _, offset, sizes = heapq.heappop(self._index)
        self._file.seek(offset)
        messages = [decode(self._file.read(size)) for size in sizes]
        if not self._index:
            self._file.truncate(0)
        return messages

    def close(self) -> None:
        self._file.close()


def _claim(data: Path, stack: ExitStack) -> None:
    if data.is_file():
        raise PasserbyError(f"{data} is a file: give data= a folder")
    if (data / MANIFEST).exists():
        raise PasserbyError(f"{data} holds the results of a replay: give data= another folder")
    try:
        stack.enter_context(instant_lock(make_folder(data) / LOCK_NAME))
    except Timeout:
        raise PasserbyError(
            f"{data} is in use by a hub, a page or another Tracker: give data= another folder"
        ) from None


def _messages(camera: str, spool: str, seconds: float, bodies: Sequence[Body]) -> list[Message]:
    return [Message(camera=camera, spool=spool, number=1, time=seconds, body=b) for b in bodies]
