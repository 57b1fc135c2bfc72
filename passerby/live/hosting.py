"""A hub with its page and outputs, and perhaps its cameras."""

import gc
import logging
import os
import shlex
import stat
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from passerby.browsing.serving import serve
from passerby.live.narration import is_news, narrate
from passerby.live.subscriber import Subscription
from passerby.live.supervisor import supervised
from passerby_hub.server.loop import HubServer
from passerby_shared.config.settings import Site
from passerby_shared.protocol.addresses import local_endpoints, network_endpoints

log = logging.getLogger("passerby")


def host(site: Site, stop: threading.Event, cameras: bool = False, matches: bool = False) -> None:
    """Runs until `stop` is set. The workers stop first, so the hub gets their last messages."""
    last = threading.Event()
    with HubServer(site) as server, ThreadPoolExecutor(1, "hub") as pool, ExitStack() as stack:
        loop = pool.submit(server.run, last)
        loop.add_done_callback(lambda _: stop.set())
        stack.callback(last.set)
        log.info("data is in %s", site.data)
        log.info("events are published at %s", local_endpoints(site.data).events)
        if site.hub.listen:
            log.info("keys are admitted at %s", network_endpoints(site.hub.listen).requests)
        page = serve(server, site.data, site.web, site.mqtt, site.webhook, site.embedder)
        _announce(stack.enter_context(page), site)
        # A full collection walks every person in the gallery, and stalls the hub meanwhile.
        gc.freeze()
        if matches:
            threading.Thread(
                target=_print_matches, args=(Subscription(site, quiet=True),), daemon=True
            ).start()
        if cameras:
            stack.enter_context(supervised(site, stop))
        stop.wait()
    loop.result()


def _announce(link: str, site: Site) -> None:
    """The link signs its holder in, so it is shown to a person or a program, and kept out of logs:
    files, the journal's socket, and the pipe of a container, whose page is never on loopback."""
    piped = stat.S_ISFIFO(os.fstat(1).st_mode) and site.web.on_loopback
    if not (piped or sys.stdout.isatty()):
        command = shlex.join(["passerby", "tokens", "link", "--data", str(site.data)])
        link = f"{link.partition('?')[0]} (to sign in: {command})"
    print(f"The page is at {link}", flush=True)


def _print_matches(events: Subscription) -> None:
    for event in filter(is_news, events):
        print(narrate(event), flush=True)
