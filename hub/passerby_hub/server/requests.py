"""Decides what each request may do, and answers it."""

import logging
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial

from passerby_hub.hub import Hub
from passerby_hub.server.feed import Feed
from passerby_hub.server.intake import Intake
from passerby_hub.server.sockets import Caller, Sockets
from passerby_hub.server.store_owner import StoreOwner, StoreTrouble
from passerby_hub.server.workers import WorkerRegistry
from passerby_hub.store.ageing import Moment
from passerby_hub.store.erasure import erase, erasures_of
from passerby_hub.store.retention import Retention
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.link import (
    MAX_REQUEST_BYTES,
    REQUEST,
    Acknowledgement,
    Check,
    Deliver,
    Forget,
    Read,
    Receipt,
    Refusal,
    Request,
)
from passerby_shared.protocol.messages import BadMessage, unpack

COMPLAINT_SECONDS = 5.0  # between two refusals in the log; all are counted

log = logging.getLogger("passerby")


class RequestHandler:
    def __init__(
        self,
        owner: StoreOwner,
        sockets: Sockets,
        feed: Feed,
        registry: WorkerRegistry,
        retention: Retention,
        counters: Counter[str],
    ) -> None:
        self._owner, self._sockets, self._feed = owner, sockets, feed
        self._registry, self._retention, self._counters = registry, retention, counters
        self._intake = Intake(counters, self._complain)
        self._intake.honour(owner.run(lambda hub: erasures_of(hub.db)))
        self._batch: list[tuple[Caller, Deliver, bool]] = []
        self._complained = -COMPLAINT_SECONDS

    def take(self, caller: Caller, data: bytes) -> None:
        """Answers at once, unless the request brings messages: those wait for `commit`."""
        try:
            request = unpack(data, REQUEST, MAX_REQUEST_BYTES)
        except BadMessage as error:
            self._refuse(caller, Refusal(reason=str(error)))
            return
        if refusal := self._objection(caller, request):
            self._refuse(caller, refusal.model_copy(update={"id": request.id}))
            return
        match request:
            case Deliver():
                watched = self._registry.hear(request)
                if request.messages:
                    self._batch.append((caller, request, watched))
                else:
                    caller.answer(Acknowledgement(id=request.id, time=time.time(), watched=watched))
            case Read():
                self._feed.read(caller, request)
            case Check():
                caller.answer(Acknowledgement(id=request.id, time=time.time()))
            case Forget():
                try:
                    receipt = self._owner.run(partial(self.forget, request))
                    caller.answer(receipt.model_copy(update={"id": request.id}))
                except PasserbyError as error:
                    caller.answer(Refusal(id=request.id, reason=str(error)))

    def commit(self, even_if_empty: bool = False) -> None:
        """Stores the waiting deliveries, and only then acknowledges them. An empty batch still
        ages the gallery."""
        if not (self._batch or even_if_empty):
            return
        batch, self._batch = self._batch, []
        try:
            self._store([delivery for _, delivery, _ in batch])
        except StoreTrouble as trouble:
            for caller, delivery, _ in batch:
                caller.answer(Refusal(id=delivery.id, reason=str(trouble), final=False))
        else:
            for caller, delivery, watched in batch:
                caller.answer(Acknowledgement(id=delivery.id, time=time.time(), watched=watched))

    def forget(self, request: Forget, hub: Hub) -> Receipt:
        receipt = erase(hub, request, time.time())
        self._intake.honour(erasures_of(hub.db))
        self._retention.doubt_journal()
        self._registry.drop_stills()
        return receipt.model_copy(update={"spools": tuple(self._registry.unemptied())})

    def _store(self, deliveries: Sequence[Deliver]) -> None:
        """A batch that the matcher fails on is halved, until the one message to blame is left."""

        def job(hub: Hub) -> None:
            self._intake.store(hub, deliveries, self._retention.gallery_time(hub.db, Moment.now()))

        try:
            self._owner.store(job)
        except StoreTrouble:
            raise
        except Exception:
            items = [(delivery, entry) for delivery in deliveries for entry in delivery.messages]
            if len(items) > 1:
                for half in items[: len(items) // 2], items[len(items) // 2 :]:
                    self._store([d.model_copy(update={"messages": (entry,)}) for d, entry in half])
                return
            log.exception("the matcher failed, and goes on from its last commit")
            for delivery, (number, message) in items:
                if not message:
                    raise
                # An empty message is refused like any malformed one, and moves the cursor.
                self._store([delivery.model_copy(update={"messages": ((number, b""),)})])

    def _objection(self, caller: Caller, request: Request) -> Refusal | None:
        if reason := self._forbidden(caller, request):
            return Refusal(reason=reason)
        if not isinstance(request, Deliver | Check):
            return None
        if request.signature and (misfit := self._owner.model.refusal(request.signature)):
            if isinstance(request, Deliver):
                self._registry.turn_away(request.camera, misfit)
            return Refusal(reason=misfit)
        if isinstance(request, Deliver):
            return self._registry.objection(request)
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

    def _refuse(self, caller: Caller, refusal: Refusal) -> None:
        if refusal.final:
            self._counters["refused_requests"] += 1
            self._complain(f"refused a request: {refusal.reason}")
        caller.answer(refusal)

    def _complain(self, complaint: str) -> None:
        if time.monotonic() - self._complained >= COMPLAINT_SECONDS:
            self._complained = time.monotonic()
            log.warning("%s", complaint)
