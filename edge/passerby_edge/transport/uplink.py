"""Takes a camera's messages to the hub, by way of the spool."""

import logging
import secrets
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from passerby_edge.transport.backlog import Backlog
from passerby_edge.transport.clock import WorkerClock, shifted
from passerby_edge.transport.spool import Entry
from passerby_edge.video.health import HealthMonitor
from passerby_shared.config.settings import Site
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.client import REPLY_SECONDS, Client, HubAway
from passerby_shared.protocol.features import Signature
from passerby_shared.protocol.messages import MAX_MESSAGE_BYTES, Body, Message, decode, encode
from passerby_shared.protocol.requests import MAX_STILL_BYTES, Acknowledgement, Deliver, Health

REPORT_SECONDS = 2.0  # an idle worker reports this often
RETRY_SECONDS = 0.2
SMALLEST_BUDGET = 1 << 16  # bytes in a delivery; it doubles while the link keeps up

log = logging.getLogger("passerby")


class Uplink:
    """Each delivery starts at the oldest unacknowledged message, so none can be passed over."""

    def __init__(
        self,
        site: Site,
        camera: str,
        signature: Signature,
        monitor: HealthMonitor,
        stop: threading.Event,
    ) -> None:
        self._news, self._closing = threading.Event(), threading.Event()
        self._client = Client(site, self._closing)
        self.backlog = Backlog(site.data, camera, signature, site.keep)
        self.clock = WorkerClock()
        self.watched = False  # somebody is looking at this camera's stills
        self.warning = ""  # why a camera that is up does not work well
        self.exit_cause = "its worker stopped"  # the cause that the hub shows after `close`
        self.finished = False  # the camera is a file, and has ended
        self._still = b""
        self._last_up = time.monotonic()
        self.failure: Exception | None = None  # why it has stopped, such as a final refusal
        self._camera, self._monitor, self._stop = camera, monitor, stop
        self._blank = Deliver(
            camera=camera,
            spool=self.backlog.spool,
            session=secrets.token_hex(8),
            signature=signature,
        )
        self.away = ""  # why the last delivery failed
        self._thread = threading.Thread(target=self._run, name="uplink", daemon=True)
        self._thread.start()

    def send(self, time: float, bodies: Sequence[Body]) -> None:
        """Spools bodies whose times are by `clock.now`, and returns without waiting."""
        settled = self.clock.settled
        offset = self.clock.offset if settled else 0
        for body in bodies:
            self.backlog.append(partial(self._encode, time, body, offset), not settled)
        self._news.set()

    def show(self, still: bytes) -> None:
        """A JPEG for the hub's page. It goes with the next delivery, and is never spooled."""
        self._still = still if len(still) <= MAX_STILL_BYTES else b""
        self._news.set()

    def close(self) -> None:
        """Delivers what is left if the hub is there, and gives up the camera's name."""
        self._closing.set()
        self._news.set()
        self._thread.join()
        if pending := self.backlog.pending:
            log.warning("%s: %d bytes stay spooled until its next start", self._camera, pending)
        self.backlog.close()

    def _encode(self, time: float, body: Body, offset: float, number: int) -> bytes:
        message = Message(
            camera=self._camera, spool=self.backlog.spool, number=number, time=time, body=body
        )
        return encode(shifted(message, offset))

    def _run(self) -> None:
        try:
            with self._client:
                self._deliver_until_closed()
                if not self.away:
                    self._sign_off()
        except Exception as error:
            self.failure = error
            self._stop.set()

    def _deliver_until_closed(self) -> None:
        budget = SMALLEST_BUDGET
        while not self._closing.is_set():
            self._news.clear()
            started = time.monotonic()
            try:
                self._deliver(budget)
            except HubAway as away:
                if not self.away:
                    log.warning("%s: spooling, since %s", self._camera, away)
                self.away = str(away)
                self._closing.wait(RETRY_SECONDS)
            slow = time.monotonic() - started > REPLY_SECONDS / 4
            budget = SMALLEST_BUDGET if slow else min(2 * budget, MAX_MESSAGE_BYTES)
            if self.away or slow:
                self.backlog.flush_and_expire()
            if not (self.away or self.backlog.pending):
                self._news.wait(REPORT_SECONDS)

    def _sign_off(self) -> None:
        deadline = time.monotonic() + 2
        with suppress(PasserbyError):
            while self.backlog.pending and time.monotonic() < deadline:
                self._deliver(MAX_MESSAGE_BYTES)
            self._deliver(0, leaving=True)

    def _deliver(self, budget: int, leaving: bool = False) -> None:
        batch = self.backlog.oldest(budget if self.clock.settled else 0)
        still, self._still = self._still, b""
        delivery = self._blank.model_copy(
            update={
                "spool": batch.spool,
                "messages": tuple((e.number, self._on_hub_clock(e)) for e in batch.entries),
                "health": self._health(sum(entry.size for entry in batch.entries), leaving),
                "still": still,
                "leaving": leaving,
            }
        )
        asked = self.clock.now()
        reply = self._client.ask(delivery, Acknowledgement)
        self.clock.hear(asked, reply.time, self.clock.now())
        self.watched = reply.watched
        self.backlog.acknowledge(batch, reply.taken)
        if self.away:
            log.info("%s: the hub is back", self._camera)
            self.away = ""

    def _health(self, in_flight: int, leaving: bool) -> Health:
        backlog, now = self.backlog, time.monotonic()
        health = self._monitor.read(backlog.trouble or self.warning)
        if health.up:
            self._last_up = now
        if leaving:
            health = health.as_down(self.exit_cause)
        return health.model_copy(
            update={
                "down_seconds": round(now - self._last_up, 1),
                "finished": self.finished,
                "spool_bytes": max(backlog.pending - in_flight, 0),
                "lost_messages": backlog.lost,
                "clock_offset": round(self.clock.wall_error, 3),
            }
        )

    def _on_hub_clock(self, entry: Entry) -> bytes:
        if not (entry.provisional and self.clock.offset):
            return entry.message
        return encode(shifted(decode(entry.message), self.clock.offset))
