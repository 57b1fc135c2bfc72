"""A live camera's frames, timed by capture. What cannot be kept up with is dropped."""

import math
import threading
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
    economise,
    pixel_aspect,
)
from passerby_edge.video.frames import Frame
from passerby_edge.video.health import HealthMonitor
from passerby_edge.video.reader import Arrival, Reader
from passerby_edge.video.skipping import MOST_HELD, Wanted, spare
from passerby_shared.config.settings import CameraSettings

LATE_SECONDS = 0.3  # a frame that has waited this long is decoded, but not looked at
BEHIND_SECONDS = 1.0  # beyond this, decoding goes on at the newest key frame
KEY_FRAME_SECONDS = 90.0  # "smart" codecs send one a minute
BLANK_SECONDS = 5.0  # of data, after a key frame, that gives no picture
RATE_PACKETS = 64  # the frame rate is measured over this many
BURST_SECONDS = 0.06  # of decoding that may be put off until a look, and so add to its latency


def stream_frames(
    camera: CameraSettings,
    source: SecretStr,
    clock: WorkerClock,
    gauge: HealthMonitor,
    stop: threading.Event,
    wanted: Wanted,
) -> Iterator[Frame]:
    """The wanted frames of one connection. Ends when `stop` is set; raises CameraDown otherwise."""
    with closing(Reader(camera, source, clock)) as reader:
        arrivals = reader.arrivals(stop, wanted)
        if not (first := _first_key_frame(arrivals, gauge)):
            return
        try:
            current = _current(chain([first], arrivals), reader, clock, gauge)
            yield from _decoded(current, reader, clock, gauge, wanted)
        except UnusableVideo as error:
            raise CameraDown(str(error)) from None


def _first_key_frame(arrivals: Iterator[Arrival], gauge: HealthMonitor) -> Arrival | None:
    """H.265 would show grey before it."""
    began = None
    for arrival, packet in arrivals:
        if packet.is_keyframe:
            return arrival, packet
        began = began or arrival
        if arrival - began > KEY_FRAME_SECONDS:
            raise CameraDown("it sends data, but no key frame")
        if arrival - began > BLANK_SECONDS:
            gauge.down("it sends data; waiting for a key frame")
    return None


def _current(
    arrivals: Iterator[Arrival], reader: Reader, clock: WorkerClock, gauge: HealthMonitor
) -> Iterator[Arrival]:
    """Leaves out the packets that there is no time for, and has the decoder skip what it can."""
    context, counted_from = reader.video.codec_context, 0.0
    for count, (arrival, packet) in enumerate(arrivals):
        gauge.frames += 1
        if count % RATE_PACKETS == 0:
            if count and arrival > counted_from:
                economise(context, RATE_PACKETS * 1.05 / (arrival - counted_from))
            counted_from = arrival
        if reader.newest_key > arrival and clock.now() - arrival > BEHIND_SECONDS:
            gauge.dropped += 1
        else:
            yield arrival, packet


def _decoded(
    arrivals: Iterator[Arrival],
    reader: Reader,
    clock: WorkerClock,
    gauge: HealthMonitor,
    wanted: Wanted,
) -> Iterator[Frame]:
    video, stamps, blank_since = reader.video, StreamClock(), None
    # FFmpeg numbers a stream of JPEGs at 25 a second, whatever its pace.
    timed = video.container.format.name not in ("mpjpeg", "mjpeg", "jpeg_pipe")
    context, tick = video.codec_context, float(video.time_base or 0) * timed
    pace = BURST_SECONDS  # seconds to decode a packet, lately

    def placed() -> Iterator[tuple[av.Packet, float, float]]:
        for arrival, packet in arrivals:
            if tick and packet.pts is not None:
                stamps.hear(stamp := packet.pts * tick, arrival)
                yield packet, stamps.place(stamp), arrival
            else:
                yield packet, math.inf if timed else arrival, arrival

    packets = spare(placed(), context.codec, wanted, most=lambda: BURST_SECONDS / pace)
    for packet, needed, arrival in packets:
        if not needed:
            continue
        began = clock.now()
        try:
            pictures = [picture for picture in context.decode(packet) if not picture.is_corrupt]
        except av.FFmpegError:
            pictures = []
        pace += (clock.now() - began - pace) / MOST_HELD
        blank_since = None if pictures else blank_since or clock.now()
        if blank_since and clock.now() - blank_since > BLANK_SECONDS:
            raise CameraDown("what it sends cannot be decoded: check its codec and network")
        for picture in pictures:
            check_size(picture.width, picture.height)
            stamp = picture.pts * tick if tick and picture.pts is not None else None
            if (captured := stamps.capture_time(stamp, arrival)) < wanted():
                continue
            if clock.now() - arrival > LATE_SECONDS:
                gauge.dropped += 1
            else:
                yield Frame(captured, picture, pixel_aspect(video))
