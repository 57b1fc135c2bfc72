"""Follows site.toml while a site runs."""

import logging
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

from passerby_shared.config.settings import Site
from passerby_shared.config.site_file import load_site
from passerby_shared.errors import PasserbyError
from passerby_shared.private import file_stamp

POLL_SECONDS = 0.25

log = logging.getLogger("passerby")


class SiteWatcher:
    """`site` is the last valid content of the file at `path`. Safe for any thread.

    `data` and `hub` are as for `load_site`. `adapt` is applied to each version, and may refuse it.
    """

    def __init__(
        self,
        path: Path | None,
        data: Path | None = None,
        hub: Mapping[str, object] | None = None,
        adapt: Callable[[Site], Site] = lambda site: site,
    ) -> None:
        self.path = path
        self.trouble = ""  # why the file as it is now was not taken
        self._load = lambda: adapt(load_site(path, data, hub))
        self._lock = threading.RLock()
        self._read = self._polled = file_stamp(path)
        self.site = self._load()

    @classmethod
    def fixed(cls, site: Site) -> Self:
        return cls(None, adapt=lambda _: site)

    def refresh(self) -> Site:
        """Reads the file now, if it has changed."""
        with self._lock:
            if (stamp := file_stamp(self.path)) != self._read:
                self._read = stamp
                try:
                    site = self._load()
                    if site.data != self.site.data:
                        raise PasserbyError("a new data folder takes a restart")
                    self.site, self.trouble = site, ""
                except PasserbyError as error:
                    self.revert(self.site, error)
            return self.site

    def poll(self) -> Site:
        """Call every POLL_SECONDS. A file that is still being written waits for the next call."""
        before, self._polled = self._polled, file_stamp(self.path)
        return self.refresh() if self._polled == before else self.site

    def revert(self, site: Site, error: Exception) -> None:
        """Goes back to `site` until the file changes again, as the newer settings do not work."""
        with self._lock:
            self.site, self.trouble = site, f"the old settings stay: {error}"
        log.error("%s has changed, but %s", self.path, self.trouble)
