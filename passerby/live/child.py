"""A supervised worker. Importing this module loads the built-in networks and the kernels.

The fork server imports it once, and every worker forked from there shares that memory.
"""

import gc
import logging
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from passerby.live.process import prepare_process
from passerby.live.supervisor import EXIT_MISCONFIGURED, EXIT_STOPPED, Watchdog, uses_own_networks
from passerby_edge.worker import open_networks, run_worker
from passerby_shared.config.settings import CameraSettings, Site
from passerby_shared.errors import PasserbyError
from passerby_shared.process import collect_seldom

BUILT_IN_NETWORKS = open_networks(CameraSettings.model_validate({"name": "-", "url": "-"}))
collect_seldom()
gc.freeze()  # a collection writes to every object that it visits, and so would copy their pages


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
        sys.exit(EXIT_MISCONFIGURED)
    sys.exit(EXIT_STOPPED if stop.is_set() else 0)
