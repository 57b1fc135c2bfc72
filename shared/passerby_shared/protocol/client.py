"""A request-reply client of the hub, with one request in flight."""

import secrets
import threading
import time
from typing import Self, TypeVar

import zmq
from zmq.utils.monitor import recv_monitor_message

from passerby_shared.config.settings import Site
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.addresses import local_endpoints, network_endpoints
from passerby_shared.protocol.keys import read_client_key
from passerby_shared.protocol.messages import encode, unpack
from passerby_shared.protocol.requests import REPLY, Envelope, Refusal, Request

REPLY_SECONDS = 5.0  # after that the connection is made anew
CLOSING_SECONDS = 1.0
MAX_REPLY_BYTES = 16 << 20
_LINK_FAILURES = (
    zmq.EVENT_DISCONNECTED | zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
)
Expected = TypeVar("Expected", bound=Envelope)


class HubAway(PasserbyError):
    """No answer, or "not now". Asking again may work."""


class Refused(PasserbyError):
    """The hub said no, and would again."""


class Client:
    """For one thread at a time."""

    def __init__(self, site: Site, closing: threading.Event | None = None) -> None:
        """Once `closing` is set, no answer is awaited for longer than CLOSING_SECONDS."""
        self._closing = closing or threading.Event()
        address, key = site.hub.address, site.hub.key
        if address and not key:
            raise PasserbyError(
                f"the hub at {address} needs a key: make one there with `passerby keys add`, "
                "and give it as --key or as key under [hub]"
            )
        if key and not address:
            raise PasserbyError(
                "a key is for a hub on the network: give --hub, or address in [hub]"
            )
        self._key = read_client_key(key) if key else None
        endpoints = network_endpoints(address) if address else local_endpoints(site.data)
        self._endpoint = endpoints.requests
        self._hub = f"the hub at {address}" if address else f"the hub of {site.data}"
        self._open: tuple[zmq.Socket, zmq.Socket] | None = None
        self._last_id = 0

    def ask(
        self, request: Request, expected: type[Expected], timeout: float = REPLY_SECONDS
    ) -> Expected:
        self._last_id += 1
        request = request.model_copy(update={"id": self._last_id})
        try:
            reply = unpack(self._exchange(encode(request), timeout), REPLY, MAX_REPLY_BYTES)
        except BaseException:
            self.close()  # so a late reply is never taken for the next one
            raise
        if reply.version < request.version:
            raise HubAway(f"{self._hub} is of an earlier release: upgrade it, and restart it")
        if isinstance(reply, Refusal):
            raise (Refused if reply.final else HubAway)(f"{self._hub} says: {reply.reason}")
        if not isinstance(reply, expected) or reply.id != request.id:
            self.close()
            raise HubAway(f"{self._hub} answered another question")
        return reply

    def close(self) -> None:
        if self._open:
            socket, monitor = self._open
            socket.disable_monitor()
            monitor.close(0)
            socket.close(0)
            self._open = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _exchange(self, request: bytes, timeout: float) -> bytes:
        socket, monitor = self._open = self._open or self._connect()
        socket.send(request)
        asked = time.monotonic()
        watched = [(socket, zmq.POLLIN), (monitor, zmq.POLLIN)]
        while time.monotonic() - asked < (CLOSING_SECONDS if self._closing.is_set() else timeout):
            ready = dict(zmq.zmq_poll(watched, 250))
            if socket in ready:
                return socket.recv()
            if monitor in ready:
                if recv_monitor_message(monitor)["event"] == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
                    raise Refused(f"{self._hub} does not admit this key: see `passerby keys list`")
                doubt = ", or this key is for another hub" if self._key else ""
                raise HubAway(f"{self._hub} hung up: it has stopped{doubt}")
        raise HubAway(f"{self._hub} does not answer: is `passerby hub` running?")

    def _connect(self) -> tuple[zmq.Socket, zmq.Socket]:
        socket: zmq.Socket = zmq.Context.instance().socket(zmq.DEALER)
        socket.linger = 0
        socket.maxmsgsize = MAX_REPLY_BYTES
        socket.ipv6 = "[" in self._endpoint
        if self._key:
            socket.curve_serverkey = self._key.hub.encode()
            socket.curve_publickey = self._key.public.encode()
            socket.curve_secretkey = self._key.secret.encode()
        # libzmq frees an address some time after its socket closes, so none is used twice.
        monitor = socket.get_monitor_socket(_LINK_FAILURES, f"inproc://{secrets.token_hex()}")
        socket.connect(self._endpoint)
        return socket, monitor
