"""Opens a video file, and reads its packets past any damage."""

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path

import av
from av.format import Flags
from av.video.stream import VideoStream

from passerby_edge.video.decoding import UnusableVideo, open_video
from passerby_edge.video.recording import USUAL_RATE, Header, Unreadable

# Not all that FFmpeg knows: it would draw a text file as video, and follow a playlist elsewhere.
FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,asf,flv,live_flv,dhav,ifv,ogg,mxf,nut,ivf,dv,gif,yuv4mpegpipe,"
    "hxvs,h264,hevc,obu,m4v,mpegvideo,mjpeg,mpjpeg,jpeg_pipe"
)
FASTEST_RATE = 300  # a faster stated rate is a time base in disguise
MAX_FAILED_READS = 1000  # in a row, before the rest of a file is given up
AVI_CHUNK_HEADER = 8
SEEK_MARGINS = (0, 2, 8, 32, 128)  # seconds
FRAMING_SHARE, FRAMING_BYTES = 1.125, 4096  # the most that a container adds to its packets' bytes


@contextmanager
def opened(path: Path, hardware: str | None = None, quick: bool = False) -> Iterator[VideoStream]:
    """Raises Unreadable, also for an UnusableVideo from the body. `quick` decodes no picture to
    learn about the stream: five times quicker, and as good for a full header, such as MP4's."""
    # Without "file:", a name with a colon is taken for a URL. Times that FFmpeg makes up
    # ("genpts") follow the order of decoding, which is wrong for B-frames.
    source = f"file:{path.absolute()}"
    options = {"format_whitelist": FORMATS, "protocol_whitelist": "file", "fflags": "-genpts"}
    try:
        if not path.stat().st_size:
            raise UnusableVideo("it is empty")
        with path.open("rb") as file:  # by their suffix, FFmpeg takes these for raw streams
            form = "hxvs" if file.read(4) in (b"HXVS", b"HXVT") else None
        try:
            probing = {"skip_frame": "all"} if quick else {}
            stream = open_video(
                source, hardware, format=form, container_options=options, options=probing
            )
        except av.FFmpegError as error:
            raise UnusableVideo(_why_not(path, error)) from None
        with stream.container:
            yield stream
    except UnusableVideo as error:
        raise Unreadable(path, error) from None
    except PermissionError as error:
        raise Unreadable(path, error.strerror) from None


def read_header(stream: VideoStream) -> Header:
    container = stream.container
    assert isinstance(container, av.container.InputContainer)
    tags = {key.lower(): value for key, value in (stream.metadata | container.metadata).items()}
    rates = [stream.average_rate, stream.guessed_rate]
    seconds = (container.duration or 0) / av.time_base
    if is_raw(stream):  # FFmpeg assumes 25 a second, and guesses a length from the bit rate
        rates, seconds = [stream.codec_context.framerate], 0
    elif stream.duration and stream.time_base:
        seconds = float(stream.duration * stream.time_base)
    elif "matroska" in container.format.name:  # it states where it ends, and the sound counts too
        if own := re.fullmatch(r"(\d+):(\d\d):(\d\d\.\d+)", tags.get("duration", "")):
            seconds = int(own[1]) * 3600 + int(own[2]) * 60 + float(own[3])
        start = (container.start_time or 0) / av.time_base
        seconds -= start if start < seconds else 0
    created = None
    with suppress(ValueError):
        created = datetime.fromisoformat(tags.get("creation_time", ""))
        created = created if created.tzinfo else created.replace(tzinfo=UTC)
    rate = next((float(rate) for rate in rates if rate and rate <= FASTEST_RATE), USUAL_RATE)
    title = tags.get("title", "").encode(errors="surrogateescape").decode(errors="replace")
    return Header(seconds if seconds > 0 else None, rate, created, title)


def is_raw(stream: VideoStream) -> bool:
    return Flags.no_timestamps in Flags(stream.container.format.flags)


def packets(stream: VideoStream) -> Iterator[tuple[av.Packet, bool]]:
    """The stream's packets, each with whether bytes before it were lost."""
    container, index = stream.container, stream.index
    assert isinstance(container, av.container.InputContainer)
    in_order = not container.format.name.startswith("mov")  # MP4 is read by its index
    counted = container.format.name == "avi"
    failures, lost, missed = 0, False, 0
    # Bytes delivered from each of the last few pictures on. A parser holds a picture back until it
    # has seen the next, so sound that lies after it in the file may come out before it.
    delivered, position = deque([0], maxlen=3), None
    while failures < MAX_FAILED_READS:
        try:
            for packet in container.demux():  # all streams, to account for every byte
                if packet.stream_index != index or not packet.size:
                    delivered[-1] += packet.size
                    continue
                if in_order and packet.pos is not None:
                    explained = sum(delivered) * FRAMING_SHARE + FRAMING_BYTES
                    lost = lost or (position is not None and packet.pos > position + explained)
                    position = packet.pos
                    delivered.append(0)
                delivered[-1] += packet.size
                if counted:
                    lost = missed != (missed := _missed_chunks(stream, packet, missed)) or lost
                if missed:
                    packet.pts, packet.dts = (at and at + missed for at in (packet.pts, packet.dts))
                yield packet, lost
                failures, lost = 0, packet.is_corrupt
            return
        except av.FFmpegError:
            failures, lost = failures + 1, True


def seek_to(stream: VideoStream, seconds: float) -> None:
    container = stream.container
    assert isinstance(container, av.container.InputContainer) and stream.time_base
    container.seek(int(seconds / float(stream.time_base)), stream=stream)


def key_frame_before(stream: VideoStream, seconds: float, first: float) -> float | None:
    """A timestamp after `first` to seek to, such that a key frame comes before `seconds` does.
    MPEG-TS and MPEG-PS have no index, so a seek in them lands on any frame."""
    tick = float(stream.time_base or 0)
    for margin in takewhile(lambda margin: seconds - margin > first, SEEK_MARGINS):
        try:
            seek_to(stream, seconds - margin)
        except av.FFmpegError:
            break
        for packet, _ in packets(stream):
            if (at := packet.dts if packet.pts is None else packet.pts) is None:
                continue
            if at * tick > seconds:
                break
            if packet.is_keyframe:
                return seconds - margin
    return None


def _missed_chunks(stream: VideoStream, packet: av.Packet, so_far: int) -> int:
    """AVI times a frame by counting those before it, so after damage only its index is right."""
    entries, chunk = stream.index_entries, (packet.pos or 0) - AVI_CHUNK_HEADER
    at = bisect_left(entries, chunk, key=lambda entry: entry.pos)
    if at == len(entries) or entries[at].pos != chunk or packet.dts is None:
        return so_far
    return entries[at].timestamp - packet.dts


def _why_not(path: Path, error: av.FFmpegError) -> str:
    with path.open("rb") as file:
        if file.read(8)[4:] == b"ftyp":
            return (
                "its MP4 index is missing or damaged, as when a recording is cut off: "
                "export it again, or rebuild the index with a tool such as untrunc"
            )
    if isinstance(error, OSError):
        return str(error.strerror)
    return "it is not a video in a format that we know: export it as MP4"
