"""A supervised worker. Importing this module loads the built-in networks and the kernels.

The fork server imports it once, and every worker forked from there shares that memory.
"""

import gc
import logging
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from passerby.live.process import prepare_process
from passerby.live.supervisor import BEAT_SECONDS, MISTAKE, STOPPED, uses_own_networks
from passerby_edge.worker import open_networks, run_worker
from passerby_shared.config.settings import CameraSettings, Site
from passerby_shared.errors import PasserbyError
from passerby_shared.garbage import collect_seldom

BUILT_IN_NETWORKS = open_networks(CameraSettings.model_validate({"name": "-", "url": "-"}))
collect_seldom()
gc.freeze()  # a collection writes to every object that it visits, and so would copy their pages


class Watchdog:
    """Tells the supervisor that the worker is alive, for as long as its frame loop keeps time."""

    def __init__(self, supervisor: Connection, stop: threading.Event) -> None:
        self._supervisor, self._stop, self._deadline = supervisor, stop, 0.0
        threading.Thread(target=self._run, daemon=True).start()

    def expect(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def _run(self) -> None:
        with suppress(OSError):
            while not self._supervisor.poll(BEAT_SECONDS):  # readable once its other end closes
                if time.monotonic() < self._deadline:
                    self._supervisor.send_bytes(b"")
        self._stop.set()


def main(settings: str, supervisor: Connection) -> None:
    stop = prepare_process()
    site = Site.model_validate_json(settings)
    [camera] = site.camera
    with suppress(OSError):  # for `ps` and `top`
        Path("/proc/self/comm").write_text(f"pb:{camera.name}", "utf-8")
    networks = None if uses_own_networks(camera) else BUILT_IN_NETWORKS
    try:
        run_worker(site, camera, stop, networks, Watchdog(supervisor, stop).expect)
    except (PasserbyError, OSError) as error:
        logging.getLogger("passerby").error("%s: %s", camera.name, error)
        sys.exit(MISTAKE)
    sys.exit(STOPPED if stop.is_set() else 0)
