"""A hub with its page and outputs, and perhaps its cameras, kept in step with site.toml."""

import gc
import logging
import os
import shlex
import stat
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

from passerby.browsing.serving import serve
from passerby.live.narration import is_news, narrate
from passerby.live.subscriber import Subscription
from passerby.live.supervisor import Supervisor
from passerby_hub.server.loop import HubServer
from passerby_shared.config.settings import Site
from passerby_shared.config.watcher import POLL_SECONDS, SiteWatcher
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.addresses import local_endpoints, network_endpoints

log = logging.getLogger("passerby")


def host(
    settings: SiteWatcher,
    stop: threading.Event,
    cameras: bool = False,
    matches: bool = False,
    link_to_pipe: bool = False,
) -> None:
    """Runs until `stop` is set. The workers stop first, so the hub gets their last messages."""

    def start(site: Site) -> HubServer:
        server, link = hub.enter_context(_running_hub(site, settings, stop))
        _announce(link, site, link_to_pipe)
        return server

    def restart(new: Site, old: Site) -> HubServer:
        """Workers spool meanwhile, and subscribers and outputs go on from their cursors."""
        hub.close()
        try:
            return start(new)
        except (PasserbyError, OSError) as error:
            settings.revert(old, error)
            return start(old)

    with ExitStack() as hub, ExitStack() as workers:
        site = settings.site
        server = start(site)
        if matches:
            events = Subscription(site, quiet=True)
            threading.Thread(target=_print_matches, args=(events, settings), daemon=True).start()
        supervisor = workers.enter_context(closing(Supervisor(site))) if cameras else None
        while not stop.wait(POLL_SECONDS):
            if (new := settings.poll()) is site:
                continue
            if supervisor and (error := supervisor.fault_in(new)):
                settings.revert(site, error)
            elif _hub_settings(new) != _hub_settings(site):
                server = restart(new, site)
            if settings.site is not site:
                site = new
                server.take_cameras(site)
                if supervisor:
                    supervisor.site = site
                log.info("took up the changed %s", settings.path)


@contextmanager
def _running_hub(
    site: Site, settings: SiteWatcher, stop: threading.Event
) -> Iterator[tuple[HubServer, str]]:
    """Yields the server and a link to its page. Sets `stop` if the server fails."""
    closed = threading.Event()
    with HubServer(site, settings) as server, ThreadPoolExecutor(1, "hub") as pool:
        loop = pool.submit(server.run, closed)
        loop.add_done_callback(lambda _: None if closed.is_set() else stop.set())
        try:
            log.info("data is in %s", site.data)
            log.info("events are published at %s", local_endpoints(site.data).events)
            if site.hub.listen:
                log.info("keys are admitted at %s", network_endpoints(site.hub.listen).requests)
            with serve(server, site.data, site.web, site.mqtt, site.webhook, site.embedder) as link:
                # A full collection walks every person in the gallery, and stalls the hub meanwhile.
                gc.freeze()
                yield server, link
        finally:
            closed.set()
            gc.unfreeze()
    loop.result()


def _hub_settings(site: Site) -> object:
    """What a hub reads only when it starts."""
    return site.model_copy(update={"camera": ()}), site.embedder


def _announce(link: str, site: Site, to_pipe: bool) -> None:
    """The link signs its holder in, so it is shown at a terminal and kept out of logs."""
    if not (sys.stdout.isatty() or (to_pipe and stat.S_ISFIFO(os.fstat(1).st_mode))):
        command = shlex.join(["passerby", "tokens", "link", "--data", str(site.data)])
        link = f"{link.partition('?')[0]} (to sign in: {command})"
    print(f"The page is at {link}", flush=True)


def _print_matches(events: Subscription, settings: SiteWatcher) -> None:
    for event in filter(is_news, events):
        print(narrate(event, settings.site.zone), flush=True)
