"""Hangs up on a peer that sends one endless message.

libzmq limits a frame, but gathers any number of them before it hands a message over, and keeps
every subscription. So a thread asks Linux how much each connection has received.
"""

import logging
import secrets
import socket
import struct
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

import zmq
from zmq.utils.monitor import recv_monitor_message

SHORTEST_PAUSE = 0.05  # seconds between two scans, and at least...
PAUSE_FACTOR = 50  # ...this many times as long as a scan takes
PING_BYTES_PER_SECOND = 100  # a peer's ZMTP heartbeats are in no message
_BYTES_RECEIVED = struct.Struct("=128xQ")  # of Linux's struct tcp_info
_EVENTS = zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED | zmq.EVENT_MONITOR_STOPPED

log = logging.getLogger("passerby")


@dataclass
class _Watched:
    monitor: zmq.Socket
    limit: int
    connections: dict[int, float] = field(default_factory=dict)  # descriptor -> bytes accounted for


class FloodGuard:
    def __init__(self) -> None:
        self._watched: list[_Watched] = []
        self._heard: set[int] = set()  # descriptors with a whole message since the last scan
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="flood guard", daemon=True)
        self._thread.start()

    def watch(self, listener: zmq.Socket, limit: int) -> None:
        """Call before it binds. A peer may send `limit` bytes beyond its last whole message."""
        if sys.platform != "linux":
            return
        address, monitor = f"inproc://{secrets.token_hex()}", listener.context.socket(zmq.PAIR)
        listener.monitor(address, _EVENTS)
        monitor.rcvhwm = 0  # libzmq would block on a full monitor
        monitor.connect(address)
        self._watched.append(_Watched(monitor, limit))

    def note_message(self, frame: zmq.Frame) -> None:
        self._heard.add(int(frame.get(zmq.SRCFD)))

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _run(self) -> None:
        pause = SHORTEST_PAUSE
        while not self._closed.wait(pause):
            started = time.thread_time()
            heard, self._heard = self._heard, set()
            for watched in self._watched.copy():
                self._follow(watched)
                self._scan(watched, heard, PING_BYTES_PER_SECOND * pause)
            pause = min(max(PAUSE_FACTOR * (time.thread_time() - started), SHORTEST_PAUSE), 1)

    def _follow(self, watched: _Watched) -> None:
        while watched.monitor.poll(0):
            event = recv_monitor_message(watched.monitor)
            if event["event"] == zmq.EVENT_ACCEPTED:
                watched.connections[int(event["value"])] = 0
            elif event["event"] == zmq.EVENT_DISCONNECTED:
                watched.connections.pop(int(event["value"]), None)
            else:
                watched.connections.clear()
                watched.monitor.close(0)
                self._watched.remove(watched)
                return

    @staticmethod
    def _scan(watched: _Watched, heard: set[int], ping_bytes: float) -> None:
        for descriptor, before in watched.connections.items():
            with suppress(OSError, struct.error):  # it has just closed
                connection = socket.socket(socket.AF_INET, socket.SOCK_STREAM, 0, descriptor)
                try:
                    info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 256)
                    [received] = _BYTES_RECEIVED.unpack_from(info)
                    accounted = received if descriptor in heard else before + ping_bytes
                    watched.connections[descriptor] = min(accounted, received)
                    if received - accounted > watched.limit:
                        peer = connection.getpeername()[0]
                        connection.shutdown(socket.SHUT_RDWR)
                        log.warning("hung up on %s, which sent far more than a message", peer)
                finally:
                    connection.detach()  # libzmq owns it
