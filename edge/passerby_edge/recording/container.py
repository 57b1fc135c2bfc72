"""Opens a video file, and reads its packets past any damage."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.video.stream import VideoStream

from passerby_edge.decoding import UnusableVideo, open_video
from passerby_edge.recording.base import Unreadable

# Not all that FFmpeg knows: it would draw a text file as video, and follow a playlist elsewhere.
FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,asf,flv,live_flv,dhav,ifv,ogg,mxf,nut,ivf,dv,gif,yuv4mpegpipe,"
    "h264,hevc,obu,m4v,mpegvideo,mjpeg,mpjpeg,jpeg_pipe"
)
MAX_FAILED_READS = 1000  # in a row, before the rest of a file is given up
FRAMING_BYTES = 2048  # a container's own bytes between two packets, at most, plus an eighth


@contextmanager
def opened(path: Path, hardware: str | None = None) -> Iterator[VideoStream]:
    """Raises Unreadable, also for an UnusableVideo from the body."""
    # Without "file:", a name with a colon is taken for a URL. Times that FFmpeg makes up
    # ("genpts") follow the order of decoding, which is wrong for B-frames.
    source = f"file:{path.absolute()}"
    options = {"format_whitelist": FORMATS, "protocol_whitelist": "file", "fflags": "-genpts"}
    try:
        if not path.stat().st_size:
            raise UnusableVideo("it is empty")
        try:
            stream = open_video(source, hardware, container_options=options)
        except av.FFmpegError as error:
            raise UnusableVideo(_why_not(path, error)) from None
        with stream.container:
            yield stream
    except UnusableVideo as error:
        raise Unreadable(path, error) from None


def packets(stream: VideoStream) -> Iterator[tuple[av.Packet, bool]]:
    """The stream's packets, each with whether bytes before it were lost."""
    container, index = stream.container, stream.index
    assert isinstance(container, av.container.InputContainer)
    failures, lost = 0, False
    read_to, slack = None, FRAMING_BYTES
    while failures < MAX_FAILED_READS:
        try:
            for packet in container.demux():  # all streams, to account for every byte
                size, position = packet.size, packet.pos
                if not size:
                    continue
                if position is not None:
                    lost = lost or (read_to is not None and position > read_to + slack)
                    read_to, slack = position, FRAMING_BYTES
                if read_to is not None:
                    read_to, slack = read_to + size, slack + size // 8
                if packet.stream_index == index:
                    yield packet, lost
                    failures, lost = 0, packet.is_corrupt
            return
        except av.FFmpegError:
            failures, lost = failures + 1, True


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
