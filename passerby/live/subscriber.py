"""Events from a running hub, each once and in order."""

import logging
import math
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Self

from anyio import lowlevel, to_thread

from passerby.paths import PathLike, as_path
from passerby_shared.config.settings import Site
from passerby_shared.config.site_file import load_site
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.client import REPLY_SECONDS, Client, HubAway
from passerby_shared.protocol.events import EVENT, Event
from passerby_shared.protocol.requests import Events, Read

WAIT_SECONDS = 5.0  # the hub holds a request for this long while there is no event
RETRY_SECONDS = 0.2

log = logging.getLogger("passerby")


class Subscription:
    """An iterator of events, for `for` or `async for`.

    Attributes:
        cursor: The seq of the last event taken: `after`, for a later subscription.
        store: Which store that seq is from.

    Example:
        async with passerby.subscribe() as events:
            async for event in events:
                print(event.type, event.person)
    """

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
        self._fetched = after  # the cursor after the events at hand
        self._timeout = math.inf if timeout is None else timeout
        self._quiet = quiet  # about the hub being away
        self._events = deque[str]()
        self._away: HubAway | None = None
        self._closed, self._socket_lock = threading.Event(), threading.Lock()
        self._client = Client(site, closing=self._closed)
        with suppress(HubAway):  # "from now on" means from this call, if the hub is there
            self._fetch(wait=0, timeout=1)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        deadline = time.monotonic() + self._timeout
        while not self._events and self._poll(deadline):
            pass
        if event := self._take():
            return event
        raise StopIteration

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        """Cancelling it loses no event: a thread only fetches them, and this task takes them."""
        deadline = time.monotonic() + self._timeout
        await lowlevel.checkpoint()
        while not self._events and await to_thread.run_sync(
            self._poll, deadline, abandon_on_cancel=True
        ):
            pass
        if event := self._take():
            return event
        raise StopAsyncIteration

    def close(self) -> None:
        """Ends the iteration within about a second. Any thread or signal handler may call it."""
        self._closed.set()
        if self._socket_lock.acquire(blocking=False):  # or else `_poll` closes it
            self._client.close()
            self._socket_lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if hasattr(self, "_client"):
            self.close()

    def _take(self) -> Event | None:
        if self._closed.is_set() or not self._events:
            return None
        event = EVENT.validate_json(self._events.popleft())
        if self.cursor and event.seq > self.cursor + 1:
            missing = self.cursor + 1, event.seq - 1
            log.warning("the hub's store was restored: events %d to %d do not exist", *missing)
        self.cursor = event.seq
        return event

    def _poll(self, deadline: float) -> bool:
        """Asks the hub once, unless events are at hand. Returns whether to go on."""
        try:
            with self._socket_lock:
                if not (self._events or self._closed.is_set()):
                    wait = min(max(deadline - time.monotonic(), 0), WAIT_SECONDS)
                    self._fetch(wait, wait + min(REPLY_SECONDS, max(self._timeout, 1)))
                    self._away = None
        except HubAway as away:
            if not (self._away or self._quiet or self._closed.is_set()):
                log.warning("waiting, since %s", away)
            self._away = away
            self._closed.wait(RETRY_SECONDS)
        if self._closed.is_set():
            self.close()
            return False
        late = time.monotonic() >= deadline
        if late and self._away and not self._events:
            raise self._away
        return not late

    def _fetch(self, wait: float, timeout: float) -> None:
        request = Read(after=self._fetched, store=self.store, wait=wait)
        reply = self._client.ask(request, Events, timeout)
        if self.cursor is None and not reply.events:
            self.cursor = reply.cursor
        self.store, self._fetched = reply.store, reply.cursor
        self._events.extend(reply.events)


def subscribe(
    hub: str | None = None,
    *,
    after: int | None = None,
    store: str | None = None,
    key: PathLike | None = None,
    site: PathLike | None = None,
    data: PathLike | None = None,
    timeout: float | None = None,
) -> Subscription:
    """Every event from now on, or every one after the seq `after`, across restarts of the hub.

    With no arguments, the hub is this user's own on this machine.

    Args:
        hub: "HOST:PORT" of a hub on the network, which needs a subscriber's `key` file.
        after: A subscription's `cursor`, or 0 for the very first event.
        store: That subscription's `store`. Any other is refused.
        site, data: A site.toml or a data folder, for another hub on this machine.
        timeout: Seconds without an event after which iteration ends. By default, never.

    Raises:
        PasserbyError: The hub is away for all of `timeout`, refuses the key, or cannot give every
            event after the cursor.

    Example:
        for event in passerby.subscribe():
            print(event.type, event.person)
    """
    site_file, folder, key_file = (as_path(path or None) for path in (site, data, key))
    settings = load_site(site_file, folder, {"address": hub, "key": key_file})
    return Subscription(settings, after, store, timeout)
