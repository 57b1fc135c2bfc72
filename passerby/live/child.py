"""A supervised worker. Its settings come on standard input, where no other user can read them."""

import logging
import os
import sys
import threading

from passerby.live.process import prepare_process
from passerby_shared.garbage import collect_seldom

STOPPED = 4  # the exit status when it was told to stop; 0 means that its file has ended
MISTAKE = 3  # the exit status when starting again will not help until somebody acts


def main() -> None:
    stop = prepare_process()
    collect_seldom()
    from passerby_edge.worker import run_worker
    from passerby_shared.config.settings import Site
    from passerby_shared.errors import PasserbyError

    site = Site.model_validate_json(sys.stdin.buffer.readline())
    [camera] = site.camera

    def follow_parent() -> None:
        os.read(sys.stdin.fileno(), 1)  # returns when the supervisor is gone, however it went
        stop.set()

    threading.Thread(target=follow_parent, daemon=True).start()
    try:
        run_worker(site, camera, stop)
    except (PasserbyError, OSError) as error:
        logging.getLogger("passerby").error("%s: %s", camera.name, error)
        sys.exit(MISTAKE)
    sys.exit(STOPPED if stop.is_set() else 0)


if __name__ == "__main__":
    main()
