"""Reads a camera's packets in a thread of its own, so that their arrival is known under load."""

import math
import queue
import threading
import time
from collections.abc import Callable, Iterator

import av
from av.video.stream import VideoStream
from pydantic import SecretStr

from passerby_edge.transport.clock import WorkerClock
from passerby_edge.video.connection import STALL_SECONDS, CameraDown, connect
from passerby_shared.config.settings import CameraSettings

# A process that wakes finds its caches cold, which costs more than decoding a small frame. So
# packets gather until the next wanted frame should be among them: this long after its capture,
# and longer for each frame that the decoder holds back to reorder. More adds to the latency.
PATIENCE_SECONDS, REORDER_SECONDS, MOST_REORDERED = 0.08, 0.1, 2
HEAD_START = 0.002  # seconds, for reading before decoding starts
# They gather in the socket, so a stream that might overflow it is taken as it comes.
LONGEST_REST, SOCKET_BYTES = 0.5, 96_000
MAX_QUEUED = 4000  # packets: more than lie between two key frames
STALLED = "it has stalled: no data comes"

Arrival = tuple[float, av.Packet]


class Reader:
    """One connection, until `close`."""

    def __init__(self, camera: CameraSettings, source: SecretStr, clock: WorkerClock) -> None:
        self.newest_key = 0.0  # when that key frame arrived
        self.video: VideoStream  # there once a packet has come
        self._clock, self._closed = clock, threading.Event()
        self._arrivals = queue.SimpleQueue[Arrival | Exception]()
        self._light, self._resting_until = False, 0.0
        threading.Thread(target=self._run, args=(camera, source), daemon=True).start()

    def arrivals(self, stop: threading.Event, wanted: Callable[[], float]) -> Iterator[Arrival]:
        """Ends when `stop` is set; raises CameraDown otherwise."""
        heard = math.inf
        while not stop.is_set():
            if self._arrivals.empty():
                self._rest(wanted())
            try:
                arrival = self._arrivals.get(timeout=0.5)
            except queue.Empty:
                if self._clock.now() - heard > STALL_SECONDS:  # an HTTP read waits longer
                    raise CameraDown(STALLED) from None
                continue
            if isinstance(arrival, Exception):
                raise arrival
            heard = self._clock.now()
            yield arrival

    def close(self) -> None:
        self._closed.set()

    def _run(self, camera: CameraSettings, source: SecretStr) -> None:
        try:
            with connect(camera, source) as self.video:
                try:
                    cause = self._read()
                except (av.error.ExitError, TimeoutError):
                    cause = STALLED
                except Exception as error:  # its own text would repeat the URL
                    cause = f"its connection broke ({getattr(error, 'strerror', 'no cause')})"
                self._arrivals.put(CameraDown(cause))
                self._closed.wait()  # packets still point into the container
        except Exception as error:
            self._arrivals.put(error)

    def _rest(self, wanted: float) -> None:
        if self._light:
            now = self._clock.now()
            held = min(self.video.codec_context.reorder_depth, MOST_REORDERED)
            until = min(wanted + PATIENCE_SECONDS + REORDER_SECONDS * held, now + LONGEST_REST)
            if until > now:
                self._resting_until = until
                time.sleep(until + HEAD_START - now)

    def _read(self) -> str:
        """Returns why it ended."""
        container = self.video.container
        assert isinstance(container, av.container.InputContainer)
        # JPEGs are chosen, and often timed, by their arrival, so they are taken as they come.
        jpegs = self.video.codec_context.codec.intra_only
        last, key_bytes = 0.0, 0
        recent_bytes = 0.0  # fading over LONGEST_REST
        for packet in container.demux(self.video):
            arrival = self._clock.now()
            if size := packet.size:
                if packet.is_keyframe:
                    self.newest_key, key_bytes = arrival, size
                recent_bytes = recent_bytes * math.exp((last - arrival) / LONGEST_REST) + size
                last, self._light = arrival, not jpegs and key_bytes + recent_bytes < SOCKET_BYTES
                self._arrivals.put((arrival, packet))
            if self._closed.is_set() or self._arrivals.qsize() > MAX_QUEUED:
                return "this machine cannot decode it in time: use a smaller stream"
            if self._resting_until > arrival:
                time.sleep(self._resting_until - arrival)
        return "it closed the connection"
