"""Reads a video file as frames with sound times."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from av.format import Flags
from av.video.frame import PictureType
from av.video.stream import VideoStream

from passerby_edge.video.container import (
    is_raw,
    key_frame_before,
    opened,
    packets,
    read_header,
    seek_to,
)
from passerby_edge.video.decoding import (
    MAX_PIXELS,
    UnusableVideo,
    check_size,
    pixel_aspect,
    size_of,
)
from passerby_edge.video.frame_folder import FrameFolder
from passerby_edge.video.frames import Frame
from passerby_edge.video.idle import Timed
from passerby_edge.video.nal import NalReader
from passerby_edge.video.recording import Header, Recording, clock_text
from passerby_edge.video.skipping import SKIPPED_SECONDS, SKIPPING_RATE, Skipper
from passerby_edge.video.timestamps import LONGEST_STEP, MAX_WAITING, Clock, Reorderer, Stamp
from passerby_shared.errors import PasserbyError

MAX_LOST = 20_000  # frames in one place; past that it is a gap in the recording
SEEK_SECONDS = 5.0  # into a file, from which seeking is quicker than reading on
MAX_GROUP = 4000  # packets: more than lie between two key frames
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
        self._stopped = False  # before the end of the file, as asked
        self._suspects = 0  # coming frames that may lie next to lost ones

    def header(self) -> Header:
        with opened(self.path, quick=self.path.suffix.lower() == ".mp4") as stream:
            if not all(size_of(stream)):  # its first key frame comes late, or never
                next(VideoFile(self.path, 0, self._rate, False, None).frames())
            header = read_header(stream)
        if not self._rate:
            return header
        seconds = header.seconds and header.seconds * header.rate / self._rate
        return replace(header, seconds=seconds, rate=self._rate)

    def _frames(self, every: bool, skipper: Skipper, seek: bool) -> Iterator[Frame]:
        since = self._span[0]
        entry = (
            self._find_entry(since) if seek and since > SEEK_SECONDS and self.can_seek() else None
        )
        with opened(self.path, self._hardware) as stream:
            header, aspect = read_header(stream), pixel_aspect(stream)
            clock = self._clock(stream, header, entry[0] if entry else None)
            if entry:
                seek_to(stream, entry[1])
            picture, rate = None, 0 if every else self._rate or header.rate
            for shown in self._pictures(stream, clock, rate, skipper):
                if shown is None:
                    yield from skipper.repeats()
                    continue
                picture = shown
                check_size(picture.width, picture.height)
                if clock.now >= since:
                    yield skipper.passes(Frame(self.start + clock.now, picture, aspect))
            if picture is None and since <= 0:
                raise UnusableVideo(NO_PICTURE)
            self._sum_up(clock, header, stream.container.format.name)

    def can_seek(self) -> bool:
        with opened(self.path) as stream:
            # AVI does not time B-frames, so those that a seek loses would put the count out.
            counted = stream.container.format.name == "avi" and stream.codec_context.has_b_frames
            return not (counted or self._ignores_timestamps(stream))

    def faults(self) -> list[str]:
        return super().faults() + self._closing_faults

    def _ignores_timestamps(self, stream: VideoStream) -> bool:
        return is_raw(stream) or self._rate not in (None, read_header(stream).rate)

    def _clock(self, stream: VideoStream, header: Header, origin: float | None) -> Clock:
        rate = self._rate or header.rate
        self._untimed = self._ignores_timestamps(stream)
        resets = Flags.ts_discont in Flags(stream.container.format.flags) and not self._untimed
        return Clock(1 / rate, resets, self._pauses, origin)

    def _find_entry(self, since: float) -> tuple[float, float] | None:
        """The first frame's timestamp, and one to seek to for a key frame before `since`."""
        first = VideoFile(self.path, 0, self._rate, self._pauses, None)
        with opened(self.path) as stream:
            clock = first._clock(stream, read_header(stream), None)
            next(first._pictures(stream, clock, 0, Skipper()), None)
            if clock.origin is None:
                return None
            target = key_frame_before(stream, clock.origin + since, clock.origin)
            return None if target is None else (clock.origin, target)

    def _pictures(
        self, stream: VideoStream, clock: Clock, rate: float, skipper: Skipper
    ) -> Iterator[av.VideoFrame | None]:
        """Decodes, and moves the clock to each picture before it is yielded. None stands for a
        dropped packet. With a `rate` of 0, no frame is skipped for being unreferenced."""
        context, tick = stream.codec_context, float(stream.time_base or 0)
        context.copy_opaque = True  # each picture then names the packet that it came from
        order, nal = Reorderer(clock.step), NalReader(context.name, context.extradata)
        sparse = stream.container.format.name == "mpeg"  # MPEG-PS need not stamp every frame
        last_shown, decoding, undrained = -math.inf, False, 0

        def decode(packet: av.Packet | None) -> Iterator[av.VideoFrame]:
            nonlocal last_shown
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
                    b_frame = picture.pict_type == PictureType.B
                    skippable = stamp.unreferenced if nal.known else b_frame
                    if not (late and skippable and clock.now - last_shown < SKIPPED_SECONDS):
                        last_shown = clock.now
                        yield picture
            self._pass(order.abandoned(flush=False), clock, shown=False)

        def placed() -> Iterator[Timed]:
            seconds = math.inf
            for count, (packet, after_loss) in enumerate(packets(stream)):
                if packet.pts is None or sparse or self._untimed:
                    # Only the decoder knows where a B-frame belongs, so it must show them all.
                    order.exact = order.exact and not context.has_b_frames
                if self._untimed:
                    seconds = count * clock.step
                else:
                    seconds = seconds + clock.step if packet.pts is None else packet.pts * tick
                elapsed = clock.foresee(seconds) if order.exact and seconds < math.inf else math.inf
                if clock.now > self._span[1] or self._span[1] + LONGEST_STEP < elapsed < math.inf:
                    self._stopped = True
                    return
                yield Timed(packet, self.start + elapsed, after_loss)

        timed = _from_key_frame(placed(), self.start + self._span[0])
        for packet, _, after_loss, dropped in skipper.select(
            timed, context, lambda: rate * order.exact
        ):
            # Drains once the dropped B-frames that come before its pictures have been counted.
            if undrained and (undrained == MAX_WAITING // 2 or not dropped):
                yield from decode(None)
                context.flush_buffers()
                undrained = 0
                yield from () if dropped else (None,)
            undrained += dropped and (decoding or undrained > 0)
            decoding = not dropped
            pts, dts = (
                None if self._untimed or at is None else at * tick
                for at in (packet.pts, packet.dts)
            )
            if after_loss:
                self._suspects = 2 * MAX_WAITING
            if packet.is_corrupt:
                self._note_damage(clock.now, clock.now)
            stamp, key = Stamp(0, -np.inf, True), packet.is_keyframe
            if not packet.is_discard:  # before the start of an MP4's edit list
                unreferenced = not order.exact and nal.is_unreferenced(packet)
                position = packet.pos if key and packet.pos is not None else -1
                stamp = order.add(pts, dts, key, unreferenced, position)
            if key:
                self._first_key = self._first_key or stamp
            if decoding:
                packet.opaque = None if packet.is_discard else stamp
                yield from decode(packet)
            elif not undrained:
                self._pass(order.abandoned(flush=False), clock, shown=False)
                yield None
        yield from decode(None)
        self._pass(order.abandoned(flush=True), clock, shown=False)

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
                if stamp.position >= 0:
                    self.landmarks[stamp.position] = now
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
        elif self._stopped:
            return
        elif (
            not self._untimed and header.seconds and header.seconds > clock.now + 2 * clock.step + 1
        ):
            self._closing_faults.append(f"cut off at {end} of {clock_text(header.seconds)}")
        elif form == "mpegts" and all(size % packet for packet in TS_PACKET_SIZES):
            self._closing_faults.append(f"cut off at {end}")


def _from_key_frame(packets: Iterator[Timed], since: float) -> Iterator[Timed]:
    """Drops the groups that end before `since`."""
    group: list[Timed] = []
    for timed in packets if since > -math.inf else ():
        if timed.packet.is_keyframe and timed.time <= since:
            yield from (early._replace(dropped=True) for early in group)
            group = []
        group.append(timed)
        if timed.time > since or len(group) > MAX_GROUP:
            yield from group
            group = []
    yield from group
    yield from packets
