"""Turns a stream's packets into pictures, with no more work than tracking needs."""

from collections.abc import Iterator

import av
from av.video.stream import VideoStream

# Encoders leave up to three frames in a row unreferenced. At this rate and above, those can go
# undecoded and enough remain to track by.
SKIPPING_RATE = 15


def economise(stream: VideoStream) -> None:
    """Call before the first packet is decoded."""
    stream.codec_context.thread_count = 1
    if (stream.average_rate or stream.guessed_rate or 0) >= SKIPPING_RATE:
        stream.codec_context.skip_frame = "NONREF"


def pictures(stream: VideoStream) -> Iterator[av.VideoFrame]:
    economise(stream)
    for packet in stream.container.demux(stream):
        yield from stream.decode(packet)
