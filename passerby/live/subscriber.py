"""Events from a running hub, each once and in order."""

import logging
import math
import time
from collections import deque
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Self

from passerby_shared.config.settings import Site
from passerby_shared.config.site_file import load_site
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.client import PATIENCE_SECONDS, Client, HubAway
from passerby_shared.protocol.events import EVENT, Event
from passerby_shared.protocol.link import Events, Read

WAIT_SECONDS = 5.0  # the hub holds a request for this long while there is no event
RETRY_SECONDS = 0.2

log = logging.getLogger("passerby")


class Subscription:
    """An iterator of events. `cursor` and `store` together say where to go on from."""

    def __init__(
        self,
        site: Site,
        after: int | None = None,
        store: str | None = None,
        timeout: float | None = None,
        quiet: bool = False,
    ) -> None:
        if after is not None and not 0 <= after < 1 << 62:
            raise PasserbyError("after must be the seq of an event, or 0 for the very first")
        if store is not None and not 0 < len(store) <= 64:
            raise PasserbyError("store must be what an earlier subscription gave as its store")
        self.cursor, self.store = after, store
        self._client, self._timeout = Client(site), math.inf if timeout is None else timeout
        self._quiet = quiet  # about the hub being away
        self._events = deque[str]()
        self._away: HubAway | None = None
        with suppress(HubAway):  # "from now on" means from this call, if the hub is there
            self._fetch(wait=0, patience=1)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        deadline = time.monotonic() + self._timeout
        while not self._events:
            wait = min(max(deadline - time.monotonic(), 0), WAIT_SECONDS)
            try:
                self._fetch(wait, wait + min(PATIENCE_SECONDS, max(self._timeout, 1)))
                self._away = None
            except HubAway as away:
                if not (self._away or self._quiet):
                    log.warning("waiting, since %s", away)
                self._away = away
                time.sleep(RETRY_SECONDS)
            if not self._events and time.monotonic() >= deadline:
                raise self._away or StopIteration
        event = EVENT.validate_json(self._events.popleft())
        self.cursor = event.seq
        return event

    def close(self) -> None:
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if hasattr(self, "_client"):
            self.close()

    def _fetch(self, wait: float, patience: float) -> None:
        request = Read(after=self.cursor, store=self.store, wait=wait)
        reply = self._client.ask(request, Events, patience)
        self.store = reply.store
        self._events.extend(reply.events)
        if not reply.events:
            self.cursor = reply.cursor


def subscribe(
    hub: str | None = None,
    *,
    after: int | None = None,
    store: str | None = None,
    key: str | PathLike[str] | None = None,
    site: str | PathLike[str] | None = None,
    data: str | PathLike[str] | None = None,
    timeout: float | None = None,
) -> Subscription:
    """Every event from now on, or every one after the seq `after`, across restarts of the hub.

    With no arguments, the hub is this user's own on this machine; `site` or `data` names another
    one there. A `hub` on the network, "HOST:PORT", needs a subscriber's `key` file.

    Iteration ends after `timeout` seconds without an event, and by default never. PasserbyError
    is raised if the hub is away for that long, refuses the key, or cannot give every event after
    the cursor: they have expired, or it is not the `store` that the cursor came from.
    """
    site_file, folder, key_file = (Path(path) if path else None for path in (site, data, key))
    settings = load_site(site_file, folder, {"address": hub, "key": key_file})
    return Subscription(settings, after, store, timeout)
