"""A live camera's frames, timed by capture. What cannot be kept up with is dropped."""

import queue
import threading
from collections.abc import Iterator
from contextlib import suppress

import av
from av.video.stream import VideoStream
from pydantic import SecretStr

from passerby_edge.decoding import (
    SKIPPING_RATE,
    UnusableVideo,
    check_size,
    economise,
    pixel_aspect,
)
from passerby_edge.frames import Frame
from passerby_edge.live.clock import StreamClock, WorkerClock
from passerby_edge.live.connection import CameraDown, connect
from passerby_edge.live.gauge import Gauge
from passerby_shared.settings import Camera

LATE_SECONDS = 0.3  # a frame that has waited this long is decoded, but not looked at
BEHIND_SECONDS = 1.0  # beyond this, decoding goes on at the newest key frame
KEY_FRAME_SECONDS = 90.0  # "smart" codecs send one a minute
BLANK_SECONDS = 5.0  # of data, after a key frame, that gives no picture
MAX_QUEUED = 4000  # packets: more than lie between two key frames
RATE_PACKETS = 32  # the frame rate is measured over this many


class Stream:
    """One connection. A thread of its own reads it, so that every packet's arrival is known."""

    def __init__(self, camera: Camera, source: SecretStr, clock: WorkerClock, gauge: Gauge) -> None:
        self._camera, self._source, self._clock, self._gauge = camera, source, clock, gauge
        self._packets = queue.SimpleQueue[tuple[float, av.Packet] | Exception]()
        self._done = threading.Event()
        self._newest_key = 0.0  # when it arrived
        self._video: VideoStream

    def frames(self, stop: threading.Event) -> Iterator[Frame]:
        """Ends when `stop` is set; raises CameraDown otherwise."""
        threading.Thread(target=self._read, name="camera", daemon=True).start()
        try:
            yield from self._decode(self._timely(self._arrivals(stop)))
        except UnusableVideo as error:
            raise CameraDown(str(error)) from None
        finally:
            self._done.set()

    def _read(self) -> None:
        try:
            self._video = video = connect(self._camera, self._source)
        except Exception as error:
            self._packets.put(error)
            return
        assert isinstance(video.container, av.container.InputContainer)
        fault: Exception = CameraDown("it closed the connection")
        try:
            for packet in video.container.demux(video):
                if self._done.is_set() or self._packets.qsize() > MAX_QUEUED:
                    fault = CameraDown(
                        "this machine cannot decode it in time: use a smaller stream"
                    )
                    break
                if packet.size:
                    arrival = self._clock.now()
                    self._newest_key = arrival if packet.is_keyframe else self._newest_key
                    self._packets.put((arrival, packet))
        except (av.error.ExitError, TimeoutError):
            fault = CameraDown("it has stalled: no data comes")
        except Exception as error:  # its own text would repeat the URL
            fault = CameraDown(f"its connection broke ({getattr(error, 'strerror', 'no cause')})")
        self._packets.put(fault)
        self._done.wait()  # packets still point into the container
        with suppress(av.FFmpegError):
            video.container.close()

    def _arrivals(self, stop: threading.Event) -> Iterator[tuple[float, av.Packet]]:
        while not stop.is_set():
            try:
                item = self._packets.get(timeout=0.25)
            except queue.Empty:
                continue
            if isinstance(item, Exception):
                raise item
            yield item

    def _timely(
        self, arrivals: Iterator[tuple[float, av.Packet]]
    ) -> Iterator[tuple[float, av.Packet]]:
        """Begins at a key frame, as H.265 would show grey before one, and skips to stay current."""
        began, keyed, counted_from, last = None, False, 0.0, 0.0
        for count, (arrival, packet) in enumerate(arrivals):
            context = self._video.codec_context
            self._gauge.frames += 1
            if count % RATE_PACKETS == 0:
                if count and arrival > counted_from:
                    economise(context, RATE_PACKETS * 1.05 / (arrival - counted_from))
                counted_from = arrival
            if not (keyed := keyed or packet.is_keyframe):
                began = began or arrival
                if arrival - began > KEY_FRAME_SECONDS:
                    raise CameraDown("it sends data, but no key frame")
                if arrival - began > BLANK_SECONDS:
                    self._gauge.down("it sends data; waiting for a key frame")
            elif self._newest_key > arrival and self._clock.now() - arrival > BEHIND_SECONDS:
                self._gauge.dropped += 1
            elif not context.codec.intra_only or arrival - last >= 1 / SKIPPING_RATE:
                last = arrival
                yield arrival, packet

    def _decode(self, packets: Iterator[tuple[float, av.Packet]]) -> Iterator[Frame]:
        clock, blank_since = StreamClock(), None
        for arrival, packet in packets:
            video = self._video
            # FFmpeg numbers a stream of JPEGs at 25 a second, whatever its pace.
            timed = video.container.format.name not in ("mpjpeg", "mjpeg", "jpeg_pipe")
            tick = float(video.time_base or 0) if timed else 0
            if tick and packet.pts is not None:
                clock.hear(packet.pts * tick, arrival)
            try:
                pictures = [p for p in video.codec_context.decode(packet) if not p.is_corrupt]
            except av.FFmpegError:
                pictures = []
            blank_since = None if pictures else blank_since or self._clock.now()
            if blank_since and self._clock.now() - blank_since > BLANK_SECONDS:
                raise CameraDown("what it sends cannot be decoded: check its codec and network")
            for picture in pictures:
                check_size(picture.width, picture.height)
                if self._clock.now() - arrival > LATE_SECONDS:
                    self._gauge.dropped += 1
                    continue
                stamp = picture.pts * tick if tick and picture.pts is not None else None
                yield Frame(clock.capture_time(stamp, arrival), picture, pixel_aspect(video))
