"""The hub's sockets, and who is let in through them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import zmq
from zmq.auth.thread import ThreadAuthenticator

from passerby_hub.server.allow_list import AllowList
from passerby_hub.server.flood_guard import FloodGuard
from passerby_shared.config.settings import MAX_CAMERAS, Site
from passerby_shared.errors import PasserbyError
from passerby_shared.private import private_folder
from passerby_shared.protocol.addresses import local_endpoints, network_endpoints
from passerby_shared.protocol.keys import Grant, Keyring
from passerby_shared.protocol.requests import MAX_REQUEST_BYTES, Envelope, encode_reply

LARGEST_FRAME = 4 * MAX_REQUEST_BYTES  # libzmq hangs up on a larger one without reading it
SUBSCRIPTION_BYTES = 1 << 16  # all that a plain subscriber may send
REQUESTS_QUEUED = 4  # for each peer, each way; clients have one in flight
EVENTS_QUEUED = 10_000  # for each plain subscriber; a slower one sees a gap in seq


@dataclass(frozen=True)
class Caller:
    socket: zmq.Socket
    route: tuple[bytes, ...]
    key: str | None  # None on the local socket

    def answer(self, request: Envelope, reply: Envelope) -> None:
        # libzmq learns that earlier replies have left only now and then, unless it is asked like
        # this. It would drop a quick client's reply as being over the high-water mark.
        self.socket.get(zmq.EVENTS)
        for hop in self.route:
            self.socket.send(hop, zmq.SNDMORE)
        self.socket.send(encode_reply(reply, request.version, request.id))


class Sockets:
    def __init__(self, site: Site, counters: Counter[str]) -> None:
        self._counters, self._keyring = counters, Keyring(site.keys_folder)
        self._allow_list = AllowList(self._keyring)
        self.routers: list[zmq.Socket] = []  # the local one first
        self._publishers: list[zmq.Socket] = []
        self._context = zmq.Context()
        self._authenticator: ThreadAuthenticator | None = None
        self._flood_guard: FloodGuard | None = None
        self._network = site.hub.listen and network_endpoints(site.hub.listen)
        local = local_endpoints(site.data)
        self._files = [Path(end.removeprefix("ipc://")) for end in (local.requests, local.events)]
        try:
            private_folder(self._files[0].parent)
            self.routers.append(self._bind(self._socket(zmq.ROUTER), local.requests))
            self._publishers.append(self._bind(self._socket(zmq.PUB), local.events))
            for file in self._files:
                file.chmod(0o600)
            if self._network:
                self._listen(self._network.requests, self._network.events)
        except BaseException:
            self.close()
            raise

    def receive(self, router: zmq.Socket) -> Iterator[tuple[Caller, bytes]]:
        """The requests that are waiting."""
        while True:
            try:
                route = [router.recv(zmq.NOBLOCK)]
            except zmq.Again:
                return
            frame = router.recv(copy=False)
            if frame.more and not len(frame):  # the delimiter that a REQ socket adds
                route.append(b"")
                frame = router.recv(copy=False)
            request = frame.bytes
            while frame.more:
                frame, request = router.recv(copy=False), b""
            key = None if router is self.routers[0] else str(frame.get("User-Id"))
            if key and self._flood_guard:
                self._flood_guard.note_message(frame)
            yield Caller(router, tuple(route), key), request

    def publish(self, event: str) -> None:
        for publisher in self._publishers:
            publisher.send_string(event)

    @property
    def grants(self) -> dict[str, Grant]:
        """By public key."""
        return self._allow_list.grants

    def reload_keys(self) -> None:
        if not self._network:
            return
        self._allow_list.refresh()
        if self._allow_list.take_lost_subscriber():
            # PUB checks a key only when it connects, and cannot hang up on one subscriber.
            while len(self._publishers) > 1:
                self._publishers.pop().close(0)
        if len(self._publishers) == 1:
            with suppress(PasserbyError):  # the port may take a moment to come free
                self._open_publisher(self._network.events)

    def callback(self, domain: str, key: bytes) -> bool:
        """pyzmq's authenticator asks this, in its own thread, of each new connection."""
        self._allow_list.refresh()  # it may have been enrolled this moment
        grant = self.grants.get(key.decode())
        if grant and (domain == "requests" or grant.role == "subscriber"):
            return True
        self._counters["refused_keys"] += 1
        return False

    def close(self) -> None:
        if self._flood_guard:
            self._flood_guard.close()
        # These close first: none may be left listening with nobody to check keys.
        for socket in self.routers + self._publishers:
            socket.close()
        if self._authenticator:
            self._authenticator.stop()
        self._context.destroy()
        for file in self._files:
            file.unlink(missing_ok=True)

    def _listen(self, requests: str, events: str) -> None:
        self._secret = self._keyring.hub_key().secret.encode()
        self._authenticator = ThreadAuthenticator(self._context)
        self._authenticator.start()
        self._flood_guard = FloodGuard()
        for domain in ("requests", "events"):
            self._authenticator.configure_curve_callback(domain, self)
        self._open_publisher(events)
        self.routers.append(self._bind(self._guard(self._socket(zmq.ROUTER), "requests"), requests))

    def _open_publisher(self, endpoint: str) -> None:
        self._publishers.append(self._bind(self._guard(self._socket(zmq.PUB), "events"), endpoint))

    def _socket(self, kind: int) -> zmq.Socket:
        socket = self._context.socket(kind)
        socket.linger, socket.backlog = 200, MAX_CAMERAS
        socket.maxmsgsize = LARGEST_FRAME if kind == zmq.ROUTER else 4096
        socket.rcvhwm = REQUESTS_QUEUED
        socket.sndhwm = REQUESTS_QUEUED if kind == zmq.ROUTER else EVENTS_QUEUED
        return socket

    def _guard(self, socket: zmq.Socket, domain: str) -> zmq.Socket:
        socket.curve_server, socket.curve_secretkey = True, self._secret
        socket.zap_domain = domain.encode()
        socket.handshake_ivl = 10_000  # milliseconds
        # A peer that lost power never says goodbye, and would hold its connection for ever.
        socket.tcp_keepalive, socket.tcp_keepalive_idle, socket.tcp_keepalive_intvl = 1, 30, 10
        assert self._flood_guard
        limit = 2 * LARGEST_FRAME if domain == "requests" else SUBSCRIPTION_BYTES
        self._flood_guard.watch(socket, limit)
        return socket

    @staticmethod
    def _bind(socket: zmq.Socket, endpoint: str) -> zmq.Socket:
        socket.ipv6 = "[" in endpoint
        try:
            socket.bind(endpoint.replace("tcp://localhost:", "tcp://127.0.0.1:"))
        except zmq.ZMQError as error:
            socket.close(0)
            raise PasserbyError(
                f"cannot listen at {endpoint} ({zmq.strerror(error.errno or 0)}): give hub.listen "
                "a free port, and 0.0.0.0 or an IP address of this machine"
            ) from None
        return socket
