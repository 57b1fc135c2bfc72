"""Reads a camera's packets in a thread of its own, so that their arrival is known under load."""

import queue
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

import av
from av.video.stream import VideoStream
from pydantic import SecretStr

from passerby_edge.live.clock import WorkerClock
from passerby_edge.live.connection import CameraDown, connect
from passerby_shared.settings import Camera

# Waking costs about as much as decoding a small frame, so packets gather in the socket for this
# long and are handled together. Longer saves more, and adds to the latency.
GATHER_SECONDS = 0.085
WAITED_SECONDS = 0.003  # a read that takes longer has emptied the socket
MAX_GATHERED = 8  # packets
MAX_QUEUED = 1000  # handfuls: more than lie between two key frames

Arrival = tuple[float, av.Packet]


class Reader:
    """One connection, until `close`."""

    def __init__(self, camera: Camera, source: SecretStr, clock: WorkerClock) -> None:
        self.newest_key = 0.0  # when that key frame arrived
        self.video: VideoStream  # there once a packet has come
        self._clock, self._closed = clock, threading.Event()
        self._handfuls = queue.SimpleQueue[list[Arrival] | Exception]()
        threading.Thread(target=self._run, args=(camera, source), daemon=True).start()

    def arrivals(self, stop: threading.Event) -> Iterator[Arrival]:
        """Ends when `stop` is set; raises CameraDown otherwise."""
        while not stop.is_set():
            with suppress(queue.Empty):
                if isinstance(handful := self._handfuls.get(timeout=0.5), Exception):
                    raise handful
                yield from handful

    def close(self) -> None:
        self._closed.set()

    def _run(self, camera: Camera, source: SecretStr) -> None:
        try:
            self.video = connect(camera, source)
        except Exception as error:
            self._handfuls.put(error)
            return
        try:
            cause = self._read()
        except (av.error.ExitError, TimeoutError):
            cause = "it has stalled: no data comes"
        except Exception as error:  # its own text would repeat the URL
            cause = f"its connection broke ({getattr(error, 'strerror', 'no cause')})"
        self._handfuls.put(CameraDown(cause))
        self._closed.wait()  # packets still point into the container
        with suppress(av.FFmpegError):
            self.video.container.close()

    def _read(self) -> str:
        """Returns why it ended."""
        container, tick = self.video.container, float(self.video.time_base or 0)
        assert isinstance(container, av.container.InputContainer)
        # JPEGs are chosen, and often timed, by their arrival, so they are taken as they come.
        context = self.video.codec_context
        pause = 0 if context.codec.intra_only else GATHER_SECONDS
        handful, asked, paused_at = list[Arrival](), self._clock.now(), 0.0
        for packet in container.demux(self.video):
            arrival = self._clock.now()
            if packet.size:
                handful.append((arrival, packet))
                self.newest_key = arrival if packet.is_keyframe else self.newest_key
            waited = arrival - asked > WAITED_SECONDS
            if waited or not pause or not packet.size or len(handful) == MAX_GATHERED:
                self._handfuls.put(handful)
                handful = []
            if self._closed.is_set() or self._handfuls.qsize() > MAX_QUEUED:
                return "this machine cannot decode it in time: use a smaller stream"
            # On a busy machine every read seems to wait. Pauses must not outrun the stream then.
            stamp = (packet.pts or 0) * tick
            due = waited and pause and stamp - paused_at > 1.4 * pause
            if due and not context.has_b_frames:  # reordering adds latency enough
                paused_at = stamp
                time.sleep(pause)
            asked = self._clock.now()
        return "it closed the connection"
