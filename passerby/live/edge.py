"""Workers without a hub beside them."""

import threading
from collections.abc import Mapping
from pathlib import Path

from passerby.live.supervisor import supervised
from passerby_shared.config.settings import Site
from passerby_shared.config.site_file import check_site
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.client import Client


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


def watch_cameras(site: Site, stop: threading.Event) -> None:
    """One camera runs in this process, and several under a supervisor."""
    Client(site)  # a missing key is said once, not by every worker
    if len(site.camera) == 1:
        from passerby_edge.worker import run_worker  # a supervisor need not load the networks

        run_worker(site, site.camera[0], stop)
        return
    with supervised(site, stop) as threads:
        while any(thread.is_alive() for thread in threads) and not stop.wait(0.25):
            pass
