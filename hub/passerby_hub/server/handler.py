"""Decides what each request may do, and answers it."""

import logging
import sqlite3
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from passerby_hub.forgetting import erase
from passerby_hub.hub import Hub
from passerby_hub.retention import Retention
from passerby_hub.server.feed import EventFeed
from passerby_hub.server.intake import Delivered, Intake
from passerby_hub.server.sockets import Caller, Sockets
from passerby_hub.server.store_owner import StoreOwner, StoreTrouble
from passerby_hub.server.workers import WorkerRegistry
from passerby_hub.store.ageing import Moment
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.messages import BadMessage, NewerVersion, unpack
from passerby_shared.protocol.requests import (
    MAX_REQUEST_BYTES,
    REQUEST,
    Acknowledgement,
    Check,
    Deliver,
    Envelope,
    Forget,
    Read,
    Receipt,
    Refusal,
    Request,
)

WARNING_SECONDS = 5.0  # between two refusals in the log; all are counted

log = logging.getLogger("passerby")


class RequestHandler:
    def __init__(
        self,
        owner: StoreOwner,
        sockets: Sockets,
        feed: EventFeed,
        registry: WorkerRegistry,
        retention: Retention,
        counters: Counter[str],
    ) -> None:
        self._owner, self._sockets, self._feed = owner, sockets, feed
        self._registry, self._retention, self._counters = registry, retention, counters
        self._intake = Intake(counters, self._warn)
        owner.run(self._intake.load_erasures)
        self._waiting: list[tuple[Caller, Deliver]] = []  # for their acknowledgement
        self._batch: list[Delivered] = []
        self._warned = -WARNING_SECONDS

    def take(self, caller: Caller, data: bytes) -> None:
        """Answers at once, unless the request is a delivery: that waits for `commit`."""
        try:
            request = unpack(data, REQUEST, MAX_REQUEST_BYTES)
        except BadMessage as error:
            self._refuse_unread(caller, Envelope(version=error.version), error)
            return
        if refusal := self._refusal_for(caller, request):
            if refusal.final:
                self._count_refusal(refusal.reason)
            caller.answer(request, refusal)
            return
        match request:
            case Deliver():
                self._take_delivery(caller, request)
            case Read():
                try:
                    self._feed.read(caller, request)
                except sqlite3.DatabaseError as error:
                    caller.answer(
                        request, Refusal(reason=str(self._owner.fail(error)), final=False)
                    )
            case Check():
                caller.answer(request, Acknowledgement(time=time.time()))
            case Forget():
                try:
                    caller.answer(request, self._owner.run(partial(self.forget, request)))
                except PasserbyError as error:
                    caller.answer(request, Refusal(reason=str(error)))

    def commit(self, even_if_empty: bool = False) -> None:
        """Stores the waiting deliveries, and only then acknowledges them. An empty batch still
        ages the gallery."""
        waiting, batch, self._waiting, self._batch = self._waiting, self._batch, [], []
        refusal = None
        try:
            if batch or even_if_empty:
                self._store(batch)
        except StoreTrouble as trouble:
            refusal = Refusal(reason=str(trouble), final=False)
        sources, cursors = [(d.camera, d.spool) for _, d in waiting], {}
        if sources:
            with suppress(StoreTrouble):
                cursors = self._owner.run(lambda hub: {s: hub.cursor(*s) for s in sources})
        for (caller, delivery), source in zip(waiting, sources, strict=True):
            watched, taken = self._registry.note_reply(delivery.camera), cursors.get(source, 0)
            if refusal and delivery.messages:
                caller.answer(delivery, refusal)
                continue
            caller.answer(delivery, Acknowledgement(time=time.time(), watched=watched, taken=taken))

    def forget(self, request: Forget, hub: Hub) -> Receipt:
        receipt = erase(hub, request, time.time())
        self._intake.load_erasures(hub)
        self._retention.mark_journal_stale()
        self._registry.drop_stills()
        return receipt.model_copy(update={"spools": tuple(self._registry.with_backlog())})

    def _take_delivery(self, caller: Caller, delivery: Deliver) -> None:
        self._registry.report(delivery)
        try:
            self._batch += self._intake.unpack(delivery)
        except NewerVersion as error:
            self._refuse_unread(caller, delivery, error)
        else:
            self._waiting.append((caller, delivery))

    def _store(self, batch: Sequence[Delivered]) -> None:
        """A batch that the matcher fails on is halved, until the one message to blame is left."""

        def job(hub: Hub) -> None:
            self._intake.store(hub, batch, self._retention.gallery_time(hub.db, Moment.now()))

        try:
            self._owner.store(job)
        except StoreTrouble:
            raise
        except Exception:
            if len(batch) > 1:
                self._store(batch[: len(batch) // 2])
                self._store(batch[len(batch) // 2 :])
                return
            log.exception("the matcher failed, and goes on from its last commit")
            for delivered in batch:
                if not delivered.message:
                    raise
                self._store([delivered._replace(message=None)])

    def _refusal_for(self, caller: Caller, request: Request) -> Refusal | None:
        if reason := self._forbidden(caller, request):
            return Refusal(reason=reason)
        if not isinstance(request, Deliver | Check):
            return None
        if request.signature and (mismatch := self._owner.model.refusal(request.signature)):
            if isinstance(request, Deliver):
                self._registry.mark_refused(request.camera, mismatch)
            return Refusal(reason=mismatch)
        if isinstance(request, Deliver):
            return self._registry.refusal_for(request)
        return Refusal(reason=self._owner.trouble, final=False) if self._owner.trouble else None

    def _forbidden(self, caller: Caller, request: Request) -> str:
        if caller.key is None:
            return ""
        if not (grant := self._sockets.grants.get(caller.key)):
            return "this key has been revoked"
        match request:
            case Deliver(camera=camera) | Check(camera=str(camera)) if camera not in grant.cameras:
                return f"the key {grant.name!r} may not speak for camera {camera!r}"
            case Read() if grant.role != "subscriber":
                return f"the key {grant.name!r} is a worker's, and may not read events"
            case Forget():
                return "only the hub's own user can forget, on its machine"
        return ""

    def _refuse_unread(self, caller: Caller, request: Envelope, error: BadMessage) -> None:
        """What a later release sent is refused only until this hub is upgraded."""
        self._count_refusal(str(error))
        final = not isinstance(error, NewerVersion)
        caller.answer(request, Refusal(reason=str(error), final=final))

    def _count_refusal(self, reason: str) -> None:
        self._counters["refused_requests"] += 1
        self._warn(f"refused a request: {reason}")

    def _warn(self, text: str) -> None:
        if time.monotonic() - self._warned >= WARNING_SECONDS:
            self._warned = time.monotonic()
            log.warning("%s", text)
