"""A process for each camera, started again whenever it dies."""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from passerby.live import child
from passerby_shared.config.settings import CameraSettings, Site

FIRST_PAUSE = 0.5  # seconds; it doubles while a worker keeps dying young
LONGEST_PAUSE = 60.0
YOUNG_SECONDS = 10.0
PARTING_SECONDS = 10.0  # for a worker to end its tracks and deliver them

log = logging.getLogger("passerby")


@contextmanager
def supervised(site: Site, stop: threading.Event) -> Iterator[list[threading.Thread]]:
    """Gives a thread for each camera, which ends early only if its camera is a file."""
    threads = [
        threading.Thread(target=_keep_running, args=(site, camera, stop)) for camera in site.camera
    ]
    for thread in threads:
        thread.start()
    try:
        yield threads
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def _keep_running(site: Site, camera: CameraSettings, stop: threading.Event) -> None:
    own = site.model_copy(update={"camera": (camera,)})
    settings = own.model_dump_json(include={"data", "camera", "hub", "keep"}).encode() + b"\n"
    pause = FIRST_PAUSE
    while not stop.is_set():
        started = time.monotonic()
        try:
            status = _run_once(settings, stop)
        except OSError as error:
            log.error("%s: cannot start its worker: %s", camera.name, error)
            status = child.MISTAKE
        if status == 0 and not stop.is_set():
            log.info("%s: its file has ended", camera.name)
        if status == 0 or stop.is_set():
            return
        if status == child.MISTAKE:
            pause = LONGEST_PAUSE
        elif time.monotonic() - started > YOUNG_SECONDS:
            pause = FIRST_PAUSE
        log.warning("%s: its worker ended (%d); starting it in %.1f s", camera.name, status, pause)
        stop.wait(pause)
        pause = min(2 * pause, LONGEST_PAUSE)


def _run_once(settings: bytes, stop: threading.Event) -> int:
    # -P keeps the working directory off the import path.
    command = [sys.executable, "-P", "-m", child.__name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as worker:
        assert worker.stdin
        with suppress(BrokenPipeError):
            worker.stdin.write(settings)
        while worker.poll() is None and not stop.wait(0.25):
            pass
        worker.stdin.close()
        try:
            return worker.wait(PARTING_SECONDS)
        except subprocess.TimeoutExpired:
            worker.kill()
            return worker.wait()
