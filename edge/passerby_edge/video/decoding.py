"""Opens a source's video stream for decoding, on one thread or on a device."""

import math
from typing import Any

import av
from av.codec.hwaccel import HWAccel
from av.stream import Disposition
from av.video.stream import VideoStream

from passerby_shared.errors import PasserbyError

MAX_PIXELS = 40_000_000  # above 8K, and above a 32-megapixel panorama
MIN_SIDE = 16


class UnusableVideo(PasserbyError):
    """A source opened, but cannot be used. The text is a clause that does not name the source."""


def open_video(source: Any, hardware: str | None = None, **settings: Any) -> VideoStream:
    """The main video stream of a URL or a file object, set to decode on one thread.

    Close its `container`. `settings` go to `av.open`, whose errors pass through.
    """
    accelerator = _accelerator(hardware) if hardware else None
    # FFmpeg decodes a frame or two to learn a stream's size; this stops it before it allocates.
    options = {"max_pixels": str(2 * MAX_PIXELS), **settings.pop("options", {})}
    container = av.open(source, "r", options=options, hwaccel=accelerator, **settings)
    try:
        stream = _main_stream(container.streams.video)
        if hardware and not stream.codec_context.is_hwaccel:
            raise UnusableVideo(f"{hardware} cannot decode its {stream.name}: leave hardware out")
    except UnusableVideo:
        container.close()
        raise
    stream.codec_context.thread_count = 1
    # Deblocking B-frames is a tenth of the work, and next to nothing is predicted from them.
    stream.codec_context.options = {"max_pixels": str(2 * MAX_PIXELS), "skip_loop_filter": "bidir"}
    return stream


def size_of(stream: VideoStream) -> tuple[int, int]:
    """Width and height; 0 while the stream's first key frame is still to come."""
    return stream.codec_context.width, stream.codec_context.height


def pixel_aspect(stream: VideoStream) -> float:
    """A stored pixel's width over its height. A value that no camera has counts as 1."""
    aspect = float(stream.sample_aspect_ratio or 1)
    return aspect if 1 / 4 <= aspect <= 4 else 1.0


def check_size(width: int, height: int) -> None:
    """A stream may change its size at any key frame, so check each new one."""
    if width * height > MAX_PIXELS:
        raise UnusableVideo(
            f"its frames of {width}x{height} are over {MAX_PIXELS // 10**6} megapixels: "
            "scale it down"
        )
    if min(width, height) < MIN_SIDE:
        raise UnusableVideo(f"its frames of {width}x{height} are too small to show anyone")


def _main_stream(streams: tuple[VideoStream, ...]) -> VideoStream:
    moving = [stream for stream in streams if not stream.disposition & Disposition.attached_pic]
    if not moving:
        raise UnusableVideo("it holds no video")
    known = [stream for stream in moving if stream.codec_context is not None]
    if not known:
        raise UnusableVideo("its codec is unknown or encrypted: export it as H.264 or H.265")
    # Matroska and AVI can hold cover art as a plain stream of one JPEG or PNG.
    stream = max(known, key=lambda s: (s.name not in ("mjpeg", "png"), math.prod(size_of(s))))
    if all(size_of(stream)):
        check_size(*size_of(stream))
    return stream


def _accelerator(name: str) -> HWAccel:
    # Not hwdevices_available(): some of its devices only encode, or need a decoder of their own.
    configs = av.Codec("h264").hardware_configs
    usable = {config.device_type.name for config in configs if config.is_supported}
    if name not in usable:
        raise PasserbyError(
            f"this build of PyAV cannot decode on {name!r} "
            f"(it can on: {', '.join(sorted(usable)) or 'none'}): leave hardware out, "
            "or build PyAV against an FFmpeg that has it"
        )
    accelerator = HWAccel(name)
    try:  # opens the device now, so that its absence is not mistaken for a fault of the source
        av.CodecContext.create("h264", "r", accelerator)
    except av.FFmpegError as error:
        raise PasserbyError(
            f"no {name} device can be opened ({error.strerror}): install its driver, "
            "or leave hardware out"
        ) from None
    return accelerator
