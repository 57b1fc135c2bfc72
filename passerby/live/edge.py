"""Workers without a hub beside them."""

import logging
import threading
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from passerby.live.supervisor import Supervisor
from passerby_edge.transport.orphans import manage_orphans
from passerby_shared.config.settings import Site
from passerby_shared.config.site_file import check_site
from passerby_shared.config.watcher import POLL_SECONDS, SiteWatcher
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.client import Client

log = logging.getLogger("passerby")


def choose_cameras(
    site: Site, url: str | None, name: str | None, options: Mapping[str, object]
) -> Site:
    """The site with one camera at `url`, or its own camera `name`, or all its own."""
    if url is not None:
        if not name and not Path(url).exists():
            raise PasserbyError(
                "a camera needs a name: add --name"
                if "://" in url or "@" in url or "${" in url
                else f"cannot read {url}: there is no such file"
            )
        tables = [{"name": name or Path(url).stem, "url": url}]
    else:
        tables = [c.model_dump(mode="json") for c in site.camera if name in (None, c.name)]
        if not tables:
            named = f" named {name!r}" if name else ""
            raise PasserbyError(f"the site has no camera{named}: add a [[camera]]")
    cameras = check_site({"camera": [{**table, **options} for table in tables]}).camera
    return site.model_copy(update={"camera": cameras})


def watch_cameras(settings: SiteWatcher, stop: threading.Event) -> None:
    """A camera from the command line runs in this process, and a file's under a supervisor."""
    site = settings.site
    Client(site)  # a missing key is said once, not by every worker
    if not settings.path:
        from passerby_edge.worker import run_worker  # a supervisor need not load the networks

        threading.Thread(target=manage_orphans, args=(lambda: site, stop), daemon=True).start()
        run_worker(site, site.camera[0], stop)
        return
    with closing(Supervisor(site)) as supervisor:
        while not (supervisor.finished or stop.wait(POLL_SECONDS)):
            if (site := settings.poll()) is supervisor.site:
                continue
            if error := supervisor.fault_in(site):
                settings.revert(supervisor.site, error)
            else:
                supervisor.site = site
                log.info("took up the changed %s", settings.path)
