"""Sends stored events to the PUB sockets, to readers with a cursor, to waiting threads."""

import sqlite3
import threading
import time

from passerby_hub.server.sockets import Caller, Sockets
from passerby_hub.store.log import CursorError, events_after, span, store_id
from passerby_shared.protocol.requests import Events, Read, Refusal


class EventFeed:
    def __init__(self, db: sqlite3.Connection, sockets: Sockets) -> None:
        self._db, self._sockets, self._store = db, sockets, store_id(db)
        self._published = span(db)[1]
        self._news = threading.Condition()
        self._waiting: dict[Caller, tuple[Read, float]] = {}

    def read(self, caller: Caller, request: Read) -> None:
        """Answers now, or keeps the request until there is an event or its wait is over."""
        if request.store not in (None, self._store):
            reason = f"the cursor is from store {request.store!r}, and this is {self._store!r}"
            caller.answer(request, Refusal(reason=reason))
        elif request.wait and self._is_caught_up(request.after):
            self._waiting[caller] = (request, time.monotonic() + request.wait)
        else:
            self._answer(caller, request)

    def publish(self) -> None:
        """Call after each commit, and every so often."""
        before = self._published
        lowest, highest = span(self._db)
        self._published = max(self._published, lowest)  # a tiny size cap can overtake it
        while self._published < highest and (events := events_after(self._db, self._published)):
            for _, event in events:
                self._sockets.publish(event)
            self._published = events[-1][0]
        if fresh := self._published > before:
            with self._news:
                self._news.notify_all()
        for caller, (request, deadline) in list(self._waiting.items()):
            if fresh or time.monotonic() >= deadline:
                del self._waiting[caller]
                if caller.key is None or caller.key in self._sockets.grants:
                    self._answer(caller, request)

    def wait(self, after: int, timeout: float) -> bool:
        with self._news:
            return self._news.wait_for(lambda: self._published > after, timeout)

    def _is_caught_up(self, after: int | None) -> bool:
        """After a restore, a valid cursor may lie beyond the last event."""
        try:
            return after is not None and not events_after(self._db, after, 1)
        except CursorError:
            return False

    def _answer(self, caller: Caller, request: Read) -> None:
        after = self._published if request.after is None else request.after
        try:
            rows = events_after(self._db, after)
        except CursorError as error:
            caller.answer(request, Refusal(reason=str(error)))
            return
        cursor, events = (rows[-1][0] if rows else after), tuple(event for _, event in rows)
        caller.answer(request, Events(store=self._store, cursor=cursor, events=events))
