"""What every long-running passerby process does first."""

import logging
import os
import signal
import threading
import time

from passerby_shared.process import require_unix, use_one_thread


def prepare_process() -> threading.Event:
    """Returns an event that Ctrl-C or SIGTERM sets. Call it before numpy is imported."""
    require_unix()
    os.umask(0o077)
    use_one_thread()
    handler = logging.StreamHandler()
    handler.formatter = logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
    handler.formatter.converter = time.gmtime
    log = logging.getLogger("passerby")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From another thread, as the interrupted one may be holding the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop
