"""The hub's loop: take what has arrived, store it, acknowledge it, publish what it caused."""

import socket
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from typing import Self, TypeVar

import zmq

from passerby_hub.host import CameraHealth, Still
from passerby_hub.hub import Hub
from passerby_hub.retention import Retention
from passerby_hub.server.feed import EventFeed
from passerby_hub.server.handler import RequestHandler
from passerby_hub.server.reloader import ModelReloader
from passerby_hub.server.sockets import Sockets
from passerby_hub.server.store_owner import StoreOwner, StoreTrouble
from passerby_hub.server.warm_up import warm_up
from passerby_hub.server.workers import WorkerRegistry
from passerby_hub.store import shapes
from passerby_hub.store.ageing import Moment
from passerby_hub.store.database import DATABASE_NAME, explaining, open_for_reading
from passerby_hub.store.persons import cameras_with_open_tracks
from passerby_shared.config.settings import Site
from passerby_shared.config.watcher import SiteWatcher
from passerby_shared.errors import PasserbyError
from passerby_shared.private import check_owner
from passerby_shared.process import allow_many_open_files
from passerby_shared.protocol.requests import Forget

# A batch ends at either of these. Larger ones share a commit and a scan; smaller ones wait less.
BATCH_REQUESTS = 512
BATCH_BYTES = 8 << 20
HOUSEKEEPING_SECONDS = 1.0
# The gallery ages and the store is swept this often, or sooner once this many messages have come.
SWEEP_SECONDS, SWEEP_MESSAGES = 5.0, 100
COUNTERS = (
    "messages",
    "sightings",
    "duplicate_messages",
    "forgotten_messages",
    "refused_messages",
    "refused_requests",
    "refused_keys",
)
T = TypeVar("T")


class HubServer:
    """`run` is for one thread. The methods of `Host` are for any other."""

    def __init__(self, site: Site, settings: SiteWatcher | None = None) -> None:
        self.settings = settings or SiteWatcher.fixed(site)
        check_owner(site.data)
        allow_many_open_files()
        self._counters = Counter(dict.fromkeys(COUNTERS, 0))
        with explaining(site.data / DATABASE_NAME), ExitStack() as stack:
            self._owner = owner = stack.enter_context(StoreOwner(site, serving=True))
            warm_up(owner.model)
            self._sockets = stack.enter_context(closing(Sockets(site, self._counters)))
            db = stack.enter_context(closing(open_for_reading(owner.database)))
            self._feed = EventFeed(db, self._sockets)
            self._registry = WorkerRegistry(cameras_with_open_tracks(db))
            self._registry.expect(camera.name for camera in site.camera)
            self._retention = Retention(db, site.keep, site.matching, Moment.now())
            self._handler = RequestHandler(
                owner, self._sockets, self._feed, self._registry, self._retention, self._counters
            )
            self._reloader = ModelReloader(site, owner, self._registry)
            self._wakeups, self._waker = map(stack.enter_context, socket.socketpair())
            self._opened = stack.pop_all()
        self._jobs: list[tuple[Callable[[Hub], object], Future]] = []
        self._jobs_lock = threading.Lock()
        self._stopped = False
        self._behind = False  # requests are waiting, so a worker's silence may be our own
        self._site = site
        self._configured: Site | None = None
        self._swept = -SWEEP_SECONDS, 0  # when, and after how many messages

    def run(self, stop: threading.Event) -> None:
        poller = zmq.Poller()
        for end in (*self._sockets.routers, self._wakeups):
            poller.register(end, zmq.POLLIN)
        housekeeping_due = 0.0
        try:
            while not stop.is_set():
                poller.poll(max(int((housekeeping_due - time.monotonic()) * 1000) + 1, 0))
                if self._configured is not self._site:
                    with suppress(StoreTrouble):
                        self._owner.run(self._configure)
                self._take_requests()
                if time.monotonic() >= housekeeping_due:
                    housekeeping_due = time.monotonic() + (
                        0 if self._housekeep() else HOUSEKEEPING_SECONDS
                    )
                self._handler.commit()
                self._do_jobs()
                self._publish()
        finally:
            with self._jobs_lock:
                self._stopped = True
            for _, result in self._jobs:
                result.set_exception(PasserbyError("the hub has stopped"))

    def call(self, job: Callable[[Hub, float], T]) -> T:
        result = Future[T]()
        with self._jobs_lock:
            if self._stopped:
                raise PasserbyError("the hub has stopped")
            if not self._jobs:
                self._waker.send(b"!")
            self._jobs.append((lambda hub: job(hub, time.time()), result))
        return result.result()

    def take_cameras(self, site: Site) -> None:
        """Takes up changed [[camera]] tables. Any other change needs a new server."""
        self._site = site

    def forget(self, person: int) -> Sequence[str]:
        return self.call(lambda hub, _: self._handler.forget(Forget(persons=(person,)), hub)).copies

    def wait(self, after: int, timeout: float) -> bool:
        return self._feed.wait(after, timeout)

    def cameras(self) -> Sequence[CameraHealth]:
        return self._registry.cameras()

    def still(self, camera: str) -> Still | None:
        return self._registry.still(camera)

    def counters(self) -> Mapping[str, float]:
        return dict(self._counters)

    def trouble(self) -> str:
        return self._owner.trouble

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def _take_requests(self) -> None:
        self._behind = False
        for router in self._sockets.routers:
            size = 0
            for count, (caller, data) in enumerate(self._sockets.receive(router), 1):
                self._handler.take(caller, data)
                if (size := size + len(data)) > BATCH_BYTES or count == BATCH_REQUESTS:
                    self._behind = True
                    break

    def _publish(self) -> None:
        try:
            self._feed.publish()
        except sqlite3.DatabaseError as error:
            self._owner.fail(error)

    def _do_jobs(self) -> None:
        with self._jobs_lock:
            jobs, self._jobs = self._jobs, []
            if jobs:
                self._wakeups.recv(1)
        for job, result in jobs:
            try:
                result.set_result(self._owner.run(job))
            except Exception as error:
                result.set_exception(error)

    def _housekeep(self) -> bool:
        """Reloads keys, runs timers and deletes old data. Returns whether work is left."""
        self._sockets.reload_keys()
        now, messages = time.monotonic(), self._counters["messages"]
        sweep = now - self._swept[0] >= SWEEP_SECONDS or messages - self._swept[1] >= SWEEP_MESSAGES
        with suppress(StoreTrouble):
            self._handler.commit(
                even_if_empty=self._owner.run(self._check_workers_and_model) or sweep
            )
            self._publish()
            if sweep and self._owner.run(self._sweep):
                return True
        if sweep:
            self._swept = now, messages
        return False

    def _check_workers_and_model(self, hub: Hub) -> bool:
        """Returns whether the matcher has queries waiting on a timer."""
        for camera in () if self._behind else self._registry.sweep():
            hub.close_camera(camera)
        self._reloader.poll(hub)
        return hub.has_timers

    def _configure(self, hub: Hub) -> None:
        site = self._site
        self._registry.expect(camera.name for camera in site.camera)
        shapes.configure(hub.db, site)
        self._configured = site

    def _sweep(self, hub: Hub) -> bool:
        return self._retention.sweep(hub, Moment.now(), bool(self._owner.trouble))
