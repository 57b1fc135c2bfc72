"""A live camera's frames, timed by capture. What cannot be kept up with is dropped."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import chain

import av
from pydantic import SecretStr

from passerby_edge.transport.clock import StreamClock, WorkerClock
from passerby_edge.video.connection import CameraDown
from passerby_edge.video.decoding import (
    UnusableVideo,
    check_size,
    pixel_aspect,
)
from passerby_edge.video.frames import Frame
from passerby_edge.video.health import HealthMonitor
from passerby_edge.video.idle import Timed
from passerby_edge.video.reader import Arrival, Reader
from passerby_edge.video.recording import USUAL_RATE
from passerby_edge.video.skipping import DEFERRED_DEBT, Skipper
from passerby_shared.config.settings import CameraSettings

LATE_SECONDS = 0.3  # a frame that has waited this long is decoded, but not passed on
BEHIND_SECONDS = 1.0  # beyond this, decoding goes on at the newest key frame
KEY_FRAME_SECONDS = 90.0  # "smart" codecs send one a minute
BLANK_SECONDS = 5.0  # of data, after a key frame, that gives no picture
RATE_PACKETS = 64  # the frame rate is measured over this many
HELD_SECONDS = 0.5  # a packet this far behind the newest was held while the camera was idle


def stream_frames(
    camera: CameraSettings,
    source: SecretStr,
    clock: WorkerClock,
    health: HealthMonitor,
    stop: threading.Event,
    skipper: Skipper,
) -> Iterator[Frame]:
    """The wanted frames of one connection. Ends when `stop` is set; raises CameraDown otherwise."""
    with closing(Reader(camera, source, clock)) as reader:
        arrivals = reader.arrivals(stop, skipper.due)
        if not (first := _first_key_frame(arrivals, health)):
            return
        try:
            yield from LiveDecoder(reader, clock, health, skipper).frames(chain([first], arrivals))
        except UnusableVideo as error:
            raise CameraDown(str(error)) from None


def _first_key_frame(arrivals: Iterator[Arrival], health: HealthMonitor) -> Arrival | None:
    """H.265 would show grey before it."""
    began = None
    for arrival, packet in arrivals:
        if packet.is_keyframe:
            return arrival, packet
        began = began or arrival
        if arrival - began > KEY_FRAME_SECONDS:
            raise CameraDown("it sends data, but no key frame")
        if arrival - began > BLANK_SECONDS:
            health.down("it sends data; waiting for a key frame")
    return None


class LiveDecoder:
    """Decodes one connection. Its frames are timed by capture."""

    def __init__(
        self, reader: Reader, clock: WorkerClock, health: HealthMonitor, skipper: Skipper
    ) -> None:
        self._reader, self._clock, self._health, self._skipper = reader, clock, health, skipper
        self._video, self._stamps = reader.video, StreamClock()
        # FFmpeg numbers a stream of JPEGs at 25 a second, whatever its pace.
        self._timed = self._video.container.format.name != "mpjpeg"
        self._tick = float(self._video.time_base or 0) * self._timed
        self._rate = 0.0  # frames a second
        self._cost = DEFERRED_DEBT  # CPU seconds to decode a predicted frame, lately
        self._newest = 0.0  # the arrival of the last packet that was read
        self._blanks = 0  # packets in a row that gave no picture

    def frames(self, arrivals: Iterator[Arrival]) -> Iterator[Frame]:
        context, skipper = self._video.codec_context, self._skipper
        packets = self._current(arrivals)
        decoding, excused = False, 0.0
        for packet, _, arrival, dropped in skipper.select(
            packets, context, lambda: self._rate, lambda: self._cost
        ):
            if dropped and not decoding:
                yield from skipper.repeats()
                continue
            pictures, decoding = self._decode(None if dropped else packet), not dropped
            if self._newest - arrival > HELD_SECONDS:  # it is late by our own choice
                excused = self._clock.now()
            for picture in pictures:
                check_size(picture.width, picture.height)
                stamp = picture.pts * self._tick if self._tick and picture.pts is not None else None
                if (captured := self._stamps.capture_time(stamp, arrival)) < skipper.wanted():
                    continue
                if self._clock.now() - max(self._newest, excused) > LATE_SECONDS:
                    self._health.dropped += 1
                else:
                    yield skipper.passes(Frame(captured, picture, pixel_aspect(self._video)))

    def _current(self, arrivals: Iterator[Arrival]) -> Iterator[Timed]:
        """Leaves out the packets that there is no time for, and measures the frame rate."""
        counted_from = 0.0
        for count, (arrival, packet) in enumerate(arrivals):
            self._health.frames += 1
            if count % RATE_PACKETS == 0:
                if count and arrival > counted_from:
                    self._rate = RATE_PACKETS * 1.05 / (arrival - counted_from)
                counted_from = arrival
            if self._reader.newest_key > arrival and self._clock.now() - arrival > BEHIND_SECONDS:
                self._health.dropped += 1
                continue
            self._newest = arrival
            if self._tick and packet.pts is not None:
                self._stamps.hear(stamp := packet.pts * self._tick, arrival)
                yield Timed(packet, self._stamps.place(stamp), arrival)
            else:
                yield Timed(packet, math.inf if self._timed else arrival, arrival)

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        """None drains the decoder, and leaves it ready for a key frame."""
        context, began = self._video.codec_context, time.thread_time()
        try:
            pictures = [picture for picture in context.decode(packet) if not picture.is_corrupt]
        except av.FFmpegError:
            pictures = []
        self._blanks = 0 if pictures or packet is None else self._blanks + 1
        if self._blanks > BLANK_SECONDS * (self._rate or USUAL_RATE):
            raise CameraDown("what it sends cannot be decoded: check its codec and network")
        if packet is None:
            context.flush_buffers()
        elif not packet.is_keyframe:
            self._cost += (time.thread_time() - began - self._cost) / 16
        return pictures
