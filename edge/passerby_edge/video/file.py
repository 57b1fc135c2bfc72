"""Reads a video file as frames with sound times."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from av.format import Flags
from av.video.stream import VideoStream

from passerby_edge.video.container import is_raw, opened, packets, read_header
from passerby_edge.video.decoding import (
    MAX_PIXELS,
    SKIPPING_RATE,
    UnusableVideo,
    check_size,
    economise,
    is_unreferenced,
    pixel_aspect,
    size_of,
)
from passerby_edge.video.frame_folder import FrameFolder
from passerby_edge.video.frames import Frame
from passerby_edge.video.recording import Header, Recording, clock_text
from passerby_edge.video.skipping import Wanted, spare
from passerby_edge.video.timestamps import MAX_WAITING, Clock, Reorderer, Stamp
from passerby_shared.errors import PasserbyError

MAX_LOST = 20_000  # frames in one place; past that it is a gap in the recording
HEAD_BYTES = 256  # of a packet, within which its first slice begins
TS_PACKET_SIZES = (188, 192, 204)
NO_PICTURE = (
    "no picture in it can be decoded: it is damaged or encrypted, "
    f"or its frames are over {MAX_PIXELS // 10**6} megapixels"
)


def open_recording(
    path: Path,
    start: float = 0.0,
    *,
    rate: float | None = None,
    pauses: bool = False,
    hardware: str | None = None,
) -> Recording:
    """A video file, or a folder of numbered frames.

    `rate` is the frame rate at which it was taken, if that is not the one that it states.
    `pauses` says that the recorder follows the wall clock, and may have stopped within the file.
    """
    if not path.exists():
        raise PasserbyError(f"cannot read {path}: there is no such file")
    if path.is_dir():
        return FrameFolder(path, start, rate)
    return VideoFile(path, start, rate, pauses, hardware)


class VideoFile(Recording):
    def __init__(
        self, path: Path, start: float, rate: float | None, pauses: bool, hardware: str | None
    ) -> None:
        super().__init__(path, start)
        self._rate, self._pauses, self._hardware = rate, pauses, hardware
        self._closing_faults: list[str] = []
        self._first_key: Stamp | None = None
        self._untimed = False  # frames are counted, and their timestamps ignored
        self._suspects = 0  # coming frames that may lie next to lost ones

    def header(self) -> Header:
        with opened(self.path, glance=self.path.suffix.lower() == ".mp4") as stream:
            if not all(size_of(stream)):  # its first key frame comes late, or never
                next(VideoFile(self.path, 0, self._rate, False, None).frames())
            header = read_header(stream)
        if not self._rate:
            return header
        seconds = header.seconds and header.seconds * header.rate / self._rate
        return replace(header, seconds=seconds, rate=self._rate)

    def _frames(self, every: bool, wanted: Wanted) -> Iterator[Frame]:
        with opened(self.path, self._hardware) as stream:
            header, aspect = read_header(stream), pixel_aspect(stream)
            form = stream.container.format
            rate = self._rate or header.rate
            if rate != header.rate:
                header = replace(header, seconds=None)
            self._untimed = rate != header.rate or is_raw(stream)
            resets = Flags.ts_discont in Flags(form.flags) and not self._untimed
            clock = Clock(1 / rate, resets, self._pauses)
            picture = None
            for picture in self._pictures(stream, clock, 0 if every else rate, wanted):
                check_size(picture.width, picture.height)
                yield Frame(self.start + clock.now, picture, aspect)
            if picture is None:
                raise UnusableVideo(NO_PICTURE)
            self._sum_up(clock, header, form.name)

    def faults(self) -> list[str]:
        return super().faults() + self._closing_faults

    def _pictures(
        self, stream: VideoStream, clock: Clock, rate: float, wanted: Wanted
    ) -> Iterator[av.VideoFrame]:
        """Decodes, and moves the clock to each picture before it is yielded."""
        context, tick, raw = stream.codec_context, float(stream.time_base or 0), self._untimed
        context.copy_opaque = True  # each picture then names the packet that it came from
        economise(context, rate)
        order = Reorderer(clock.step)
        sparse = stream.container.format.name == "mpeg"  # MPEG-PS need not stamp every frame

        def decode(packet: av.Packet | None) -> Iterator[av.VideoFrame]:
            try:
                pictures = context.decode(packet)
            except av.FFmpegError:
                pictures = []
                self._note_damage(clock.now, clock.now)
            for picture in pictures:
                if isinstance(stamp := picture.opaque, Stamp) and (due := order.shown(stamp)):
                    self._pass(due, clock, shown=True)
                    if picture.is_corrupt:
                        self._note_damage(clock.now, clock.now)
                    # Skipped after the fact, so that any container gives the same frames.
                    late = not order.exact and rate >= SKIPPING_RATE
                    if not (late and is_unreferenced(context.name, stamp.head, picture)):
                        yield picture
            self._pass(order.abandoned(flush=packet is None), clock, shown=False)

        def placed() -> Iterator[tuple[av.Packet, float, bool]]:
            for packet, after_loss in packets(stream):
                if packet.pts is None or raw or not (order.exact and self.times):
                    yield packet, math.inf, after_loss
                else:
                    yield packet, self.start + clock.foresee(packet.pts * tick), after_loss

        for packet, needed, after_loss in spare(placed(), context.codec, wanted):
            pts, dts = (None if raw or at is None else at * tick for at in (packet.pts, packet.dts))
            if (pts is None or sparse) and order.exact and context.has_b_frames:
                # Only the decoder knows where a B-frame belongs, so it must show them all.
                order.exact = False
                economise(context, 0)
            if after_loss:
                self._suspects = 2 * MAX_WAITING
            if packet.is_corrupt:
                self._note_damage(clock.now, clock.now)
            stamp = Stamp(0, -np.inf, True)
            if not packet.is_discard:  # before the start of an MP4's edit list
                head = b"" if order.exact else bytes(memoryview(packet)[:HEAD_BYTES])
                stamp = packet.opaque = order.add(pts, dts, packet.is_keyframe, head)
            if packet.is_keyframe:
                self._first_key = self._first_key or stamp
            if needed:
                yield from decode(packet)
        yield from decode(None)

    def _pass(self, stamps: list[Stamp], clock: Clock, shown: bool) -> None:
        """Frames count from the first that can be shown, as in players. Lost ones count too, so
        that those after them keep their numbers."""
        for stamp in stamps:
            now = clock.tick(stamp, near_loss=self._suspects > 0)
            if self._suspects and len(self.times) > 1:
                self._count_lost(now)
            self._suspects = max(self._suspects - 1, 0)
            decodable = self._first_key and stamp >= self._first_key
            if self.times or decodable or (shown and stamp is stamps[-1]):
                self.times.append(now)
            else:
                self._note_damage(0, now)

    def _count_lost(self, now: float) -> None:
        last, steps = self.times[-1], np.diff(self.times[-100:])
        usual = steps[steps < 1.5 * np.median(steps)].mean()
        if (intervals := round((now - last) / usual)) > 1:
            self._note_damage(last, now)
            if intervals <= MAX_LOST:
                self.times.extend(np.linspace(last, now, intervals + 1)[1:-1])

    def _sum_up(self, clock: Clock, header: Header, form: str) -> None:
        end, size = clock_text(clock.now), self.path.stat().st_size
        if clock.jumps:
            self._closing_faults.append(
                f"its clock jumps {len(clock.jumps)}x, first at {clock_text(clock.jumps[0])}: "
                "taken as one unbroken recording"
            )
        elif header.seconds and header.seconds > clock.now + 2 * clock.step + 1:
            self._closing_faults.append(f"cut off at {end} of {clock_text(header.seconds)}")
        elif form == "mpegts" and all(size % packet for packet in TS_PACKET_SIZES):
            self._closing_faults.append(f"cut off at {end}")
