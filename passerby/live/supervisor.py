"""A process for each camera, started again whenever it dies, hangs or gets other settings."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from passerby_edge.transport.orphans import manage_orphans
from passerby_shared.config.drawing import HUB_KEYS
from passerby_shared.config.settings import CameraSettings, Site
from passerby_shared.config.sources import resolve
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.client import Client

EXIT_STOPPED = 4  # a worker was told to stop; 0 means that its file has ended
EXIT_MISCONFIGURED = 3  # starting again will not help until somebody acts
TICK_SECONDS = 0.25
FIRST_BACKOFF = 0.5  # seconds; it doubles while a worker keeps crashing
LONGEST_BACKOFF = 60.0
CRASH_LOOP_SECONDS = 10.0  # a worker that ends sooner than this keeps its backoff
HEARTBEAT_SECONDS = 2.0
# Without one for this long it is killed. On an overloaded machine, a sound worker may be late.
SILENT_SECONDS, SUSPENDED_SECONDS = 60.0, 10.0
OWN_NETWORKS_START_SECONDS = 900.0  # until the first, as a GPU may have to compile them
STOP_SECONDS = 15.0  # for a worker to end its tracks and deliver them

log = logging.getLogger("passerby")
if sys.platform == "linux":
    _PROCESSES = multiprocessing.get_context("forkserver")
else:  # macOS's system libraries do not survive a fork
    _PROCESSES = multiprocessing.get_context("spawn")


def uses_own_networks(camera: CameraSettings) -> bool:
    return bool(camera.detector or camera.embedder or camera.providers)


class Supervisor:
    """Runs the cameras of `site`, which may be replaced at any time, until `close`."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.finished = False  # every camera is a file, and has ended
        self._workers: dict[str, _Worker] = {}
        self._closing = threading.Event()
        os.environ["PYTHONSAFEPATH"] = "1"  # keeps the working directory off the import path
        multiprocessing.set_forkserver_preload(["passerby.live.child"])
        self._threads = [
            threading.Thread(target=self._run, name="supervisor"),
            threading.Thread(target=manage_orphans, args=(lambda: self.site, self._closing)),
        ]
        for thread in self._threads:
            thread.start()

    def fault_in(self, site: Site) -> PasserbyError | None:
        """Why a worker that these settings add or change could not start."""
        try:
            Client(site)
            for camera in (camera for camera in site.camera if camera not in self.site.camera):
                resolve(camera.url, camera.username, camera.password)
                for path in filter(None, (camera.detector, camera.embedder, camera.authority)):
                    if not path.exists():
                        raise PasserbyError(f"there is no file {path}")
        except PasserbyError as error:
            return error
        return None

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()

    def _run(self) -> None:
        # Ctrl-C reaches every process of a terminal. Workers inherit this mask, and wait for us.
        resource_tracker.ensure_running()  # which would undo it
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        site = None
        while not self._closing.is_set():
            if site is not self.site:
                site = self.site
                self._assign({camera.name: _worker_site(site, camera) for camera in site.camera})
            self._tick()
            self.finished = all(worker.finished for worker in self._workers.values())
        self._assign({})
        while self._workers:
            self._tick()

    def _assign(self, sites: dict[str, Site]) -> None:
        for name in {*self._workers, *sites}:
            self._workers.setdefault(name, _Worker(name)).assign(sites.get(name))

    def _tick(self) -> None:
        time.sleep(TICK_SECONDS)
        for name, worker in list(self._workers.items()):
            worker.tick()
            if not (worker.site or worker.process):
                del self._workers[name]


class _Worker:
    def __init__(self, name: str) -> None:
        self.site: Site | None = None  # what it should be running
        self.process: BaseProcess | None = None
        self.finished = False
        self._name = name
        self._pipe: Connection | None = None  # closing it tells the process to stop
        self._started = self._due = 0.0
        self._backoff = FIRST_BACKOFF
        # Seconds, counted by ticks, so that time in which we were suspended too is not held against
        # the worker.
        self._silence = self._timeout = 0.0

    def assign(self, site: Site | None) -> None:
        if site != self.site:
            self.site, self.finished, self._due, self._backoff = site, False, 0, FIRST_BACKOFF
            self._silence, self._timeout = 0, STOP_SECONDS
            self._close_pipe()

    def tick(self) -> None:
        if self.process and (status := self.process.exitcode) is not None:
            self.process.close()
            self.process = None
            if self._pipe:
                self._ended(status)
        if self.process:
            self._listen(self.process)
        elif self.site and not self.finished and time.monotonic() >= self._due:
            self._start(self.site)

    def _start(self, site: Site) -> None:
        own = uses_own_networks(site.camera[0])
        self._silence, self._timeout = 0, OWN_NETWORKS_START_SECONDS if own else SILENT_SECONDS
        self._started = time.monotonic()
        try:
            self._pipe, theirs = multiprocessing.Pipe()
            with theirs:  # the settings go through a pipe, where no other user can read them
                process = _PROCESSES.Process(target=_work, args=(site.model_dump_json(), theirs))
                process.start()
        except (OSError, EOFError) as error:
            log.error("%s: cannot start its worker: %s", self._name, error)
            self._ended(1)
        else:
            self.process, self._started = process, time.monotonic()

    def _listen(self, process: BaseProcess) -> None:
        self._silence += TICK_SECONDS
        with suppress(OSError, EOFError):  # it has died, and the next tick has its status
            while self._pipe and self._pipe.poll():
                self._pipe.recv_bytes()
                self._silence, self._timeout = 0, SILENT_SECONDS
        suspended = self._silence > SUSPENDED_SECONDS and _is_suspended(process)
        if suspended or self._silence > self._timeout:
            log.error("%s: its worker hangs or was suspended; killing it", self._name)
            self._silence = 0
            process.kill()

    def _ended(self, status: int) -> None:
        self._close_pipe()
        if status == 0:
            log.info("%s: its file has ended", self._name)
            self.finished = True
            return
        if status == EXIT_MISCONFIGURED:
            self._backoff = LONGEST_BACKOFF
        elif time.monotonic() - self._started > CRASH_LOOP_SECONDS:
            self._backoff = FIRST_BACKOFF
        log.warning(
            "%s: its worker ended (%d); starting it in %.1f s", self._name, status, self._backoff
        )
        self._due = time.monotonic() + self._backoff
        self._backoff = min(2 * self._backoff, LONGEST_BACKOFF)

    def _close_pipe(self) -> None:
        if self._pipe:
            self._pipe.close()
            self._pipe = None


class Watchdog:
    """The worker's end of the pipe: sends heartbeats for as long as its frame loop does."""

    def __init__(self, supervisor: Connection, stop: threading.Event) -> None:
        self._supervisor, self._stop, self._deadline = supervisor, stop, 0.0
        threading.Thread(target=self._run, daemon=True).start()

    def expect(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def _run(self) -> None:
        with suppress(OSError):
            while not self._supervisor.poll(HEARTBEAT_SECONDS):  # true once its other end closes
                if time.monotonic() < self._deadline:
                    self._supervisor.send_bytes(b"")
        self._stop.set()


def _is_suspended(process: BaseProcess) -> bool:
    with suppress(OSError):  # only Linux tells
        return Path(f"/proc/{process.pid}/stat").read_bytes().rpartition(b") ")[2][:1] == b"T"
    return False


def _worker_site(site: Site, camera: CameraSettings) -> Site:
    """Only what a worker reads, so that no other change restarts it."""
    return Site.model_validate(
        {
            "data": site.data,
            "camera": [camera.model_dump(exclude=set(HUB_KEYS))],
            "hub": site.hub.model_dump(include={"address", "key"}),
            "keep": site.keep.model_dump(include={"spool_hours", "spool_megabytes"}),
        }
    )


def _work(settings: str, supervisor: Connection) -> None:
    from passerby.live.child import main  # the supervisor's process never loads the networks

    main(settings, supervisor)
