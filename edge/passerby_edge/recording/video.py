"""A video file."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import Path

import av
from av.format import Flags
from av.video.stream import VideoStream

from passerby_edge.decoding import MAX_PIXELS, UnusableVideo, check_size, economise, pixel_aspect
from passerby_edge.frames import Frame
from passerby_edge.recording.base import USUAL_RATE, Header, Recording, clock_text
from passerby_edge.recording.container import opened, packets
from passerby_edge.recording.stamps import Clock, Reorderer, Stamp

# The longest leap of the timestamps that is believed without other evidence. MPEG-TS and MPEG-PS
# allow a clock to be reset, and FFmpeg closes leaps in them from the same 10 s on. Elsewhere, a
# leap is more often an encoder that dropped frames while nothing moved.
STREAM_PATIENCE = 10.0
FILE_PATIENCE = 600.0
FASTEST_RATE = 300  # a faster stated rate is a time base in disguise
MAX_FILLED = 100_000  # lost frames that are counted at one place
NO_PICTURE = (
    "no picture in it can be decoded: it is damaged or encrypted, "
    f"or its frames are over {MAX_PIXELS // 10**6} megapixels"
)


class VideoFile(Recording):
    def __init__(
        self, path: Path, start: float, rate: float | None, pauses: bool, hardware: str | None
    ) -> None:
        super().__init__(path, start)
        self._rate, self._pauses, self._hardware = rate, pauses, hardware
        self._closing_faults: list[str] = []

    def header(self) -> Header:
        with opened(self.path, self._hardware) as stream:
            return self._header(stream)

    def frames(self, every: bool = False) -> Iterator[Frame]:
        with opened(self.path, self._hardware) as stream:
            header, aspect = self._header(stream), pixel_aspect(stream)
            resets = Flags.ts_discont in Flags(stream.container.format.flags)
            patience = STREAM_PATIENCE if resets else FILE_PATIENCE
            clock = Clock(1 / header.rate, patience, self._pauses)
            for picture in self._pictures(stream, clock, 0 if every else header.rate):
                check_size(picture.width, picture.height)
                yield Frame(self.start + clock.now, picture, aspect)
            if not self.times:
                raise UnusableVideo(NO_PICTURE)
        if clock.jumps:
            self._closing_faults.append(
                f"its clock jumps {len(clock.jumps)}x, first at {clock_text(clock.jumps[0])}: "
                "taken as one unbroken recording"
            )
        elif header.seconds and header.seconds > clock.now + 2 * clock.step + 1:
            self._closing_faults.append(
                f"cut off at {clock_text(clock.now)} of {clock_text(header.seconds)}"
            )

    def faults(self) -> list[str]:
        return super().faults() + self._closing_faults

    def _header(self, stream: VideoStream) -> Header:
        container = stream.container
        assert isinstance(container, av.container.InputContainer)
        rates: list[Fraction | float | None] = [stream.average_rate, stream.guessed_rate]
        seconds = container.duration and container.duration / av.time_base
        if stream.duration and stream.time_base:
            seconds = float(stream.duration * stream.time_base)
        if _is_raw(stream):  # FFmpeg assumes 25 a second, and guesses a length from the bit rate
            rates, seconds = [self._rate, stream.codec_context.framerate], None
        rate = next((float(rate) for rate in rates if rate and rate <= FASTEST_RATE), USUAL_RATE)
        tags = {key.lower(): value for key, value in (stream.metadata | container.metadata).items()}
        created = None
        with suppress(ValueError):
            created = datetime.fromisoformat(tags.get("creation_time", ""))
            created = created if created.tzinfo else created.replace(tzinfo=UTC)
        return Header(
            seconds if seconds and seconds > 0 else None, rate, created, tags.get("title", "")
        )

    def _pictures(self, stream: VideoStream, clock: Clock, rate: float) -> Iterator[av.VideoFrame]:
        """Decodes, and moves the clock to each picture before it is yielded."""
        context, tick, raw = stream.codec_context, float(stream.time_base or 0), _is_raw(stream)
        context.copy_opaque = True  # each picture then names the packet that it came from
        economise(context, rate)
        order = Reorderer(clock.step)

        def decode(packet: av.Packet | None) -> Iterator[av.VideoFrame]:
            try:
                pictures = context.decode(packet)
            except av.FFmpegError:
                pictures = []
                self._note_damage(clock.now, clock.now)
            for picture in pictures:
                if isinstance(stamp := picture.opaque, Stamp) and (due := order.shown(stamp)):
                    self._pass(due[:-1], clock, counted=bool(self.times))
                    self._pass(due[-1:], clock, counted=True)
                    if picture.is_corrupt:
                        self._note_damage(clock.now, clock.now)
                    yield picture
            self._pass(order.abandoned(flush=packet is None), clock, counted=bool(self.times))

        for packet, after_loss in packets(stream):
            pts, dts = (None if raw or at is None else at * tick for at in (packet.pts, packet.dts))
            if pts is None and order.exact and context.has_b_frames:
                # Only the decoder knows where a B-frame belongs, so it must show them all.
                order.exact = False
                economise(context, 0)
            if packet.is_corrupt:
                self._note_damage(clock.now, clock.now)
            if not packet.is_discard:  # before the start of an MP4's edit list
                packet.opaque = order.add(pts, dts, packet.is_keyframe, after_loss)
            yield from decode(packet)
        yield from decode(None)

    def _pass(self, stamps: list[Stamp], clock: Clock, counted: bool) -> None:
        """Frames are counted from the first that can be shown. Lost ones count too, so that
        those after them keep their numbers."""
        for stamp in stamps:
            before, step = clock.now, clock.step
            now = clock.tick(stamp)
            if not counted:
                self._note_damage(0, now)
                continue
            if stamp.after_loss and self.times and (lost := round((now - before) / step) - 1) > 0:
                self._note_damage(before, now)
                self.times.extend(before + step * (1 + n) for n in range(min(lost, MAX_FILLED)))
            self.times.append(now)


def _is_raw(stream: VideoStream) -> bool:
    return Flags.no_timestamps in Flags(stream.container.format.flags)
