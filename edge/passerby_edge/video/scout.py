"""A second, cheaper decoder, which checks an idle camera's packets for signs of someone."""

from contextlib import suppress
from typing import cast

import av
from av.video.codeccontext import VideoCodecContext

from passerby_edge.video.decoding import MAX_PIXELS

OPTIONS = {
    "max_pixels": str(2 * MAX_PIXELS),
    "skip_loop_filter": "all",  # a quarter to a third of the work
    "flags": "+output_corrupt",  # these two show a picture whose references are missing
    "flags2": "+showall",
}


class Scout:
    """Its pictures are never given to the core. A packet that it cannot decode gives none."""

    def __init__(self, stream: VideoCodecContext) -> None:
        self._decoder = cast(VideoCodecContext, av.CodecContext.create(stream.name, "r"))
        self._decoder.extradata, self._decoder.thread_count = stream.extradata, 1
        self._decoder.options = dict(OPTIONS)

    def read_parameters(self, key: av.Packet) -> None:
        """Takes in the parameter sets that come with a key frame, and decodes nothing."""
        self._decoder.skip_frame = "ALL"
        self.decode(key)
        self._decoder.skip_frame = "DEFAULT"
        self.restart()

    def decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        """Goes on from the last packet. None gives the pictures that were held back to reorder."""
        with suppress(av.FFmpegError):
            return self._decoder.decode(packet)
        return []

    def residual(self, packet: av.Packet) -> av.VideoFrame | None:
        """Decodes one predicted frame by itself. FFmpeg puts mid-grey in place of its missing
        references, so the picture is grey plus the residual: what prediction failed to explain."""
        self.restart()
        pictures = self.decode(packet) or self.decode(None)
        self.restart()
        return pictures[-1] if pictures else None

    def restart(self) -> None:
        self._decoder.flush_buffers()
