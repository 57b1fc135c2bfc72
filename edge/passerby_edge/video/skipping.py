"""Frame skipping: decides which of a stream's packets are decoded.

Three savings apply in turn. An idle camera's packets are dropped (see `idle`). Decoding is put off
until a picture is wanted, and is never done if an IDR frame comes first. And the decoder skips
non-reference frames, as long as enough remain to track by.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from av.video.codeccontext import VideoCodecContext

from passerby_edge.video.background import Background, Core
from passerby_edge.video.frames import Frame
from passerby_edge.video.idle import REFRESH_SECONDS, IdleGate, Timed
from passerby_edge.video.nal import NalReader

SKIPPING_RATE = 15  # frames a second, from which non-reference frames are skipped
SKIPPED_SECONDS = 0.19  # after the last decoded frame, a non-reference frame is decoded after all
MOST_DEFERRED = 16  # packets; half of what a file's Reorderer keeps count of
LONGEST_WAIT = 1.0  # seconds. No sample is further off, unless the stream's clock has jumped
# Live, held packets add to the latency: these are the seconds of decoding that may be owed.
DEFERRED_DEBT, IDLE_DEBT = 0.06, 0.4
LEAST_REPEAT = 0.01  # seconds between two showings of one picture


class Skipper:
    """Serves one core, through all of its camera's files or connections. With no core, only
    non-reference frames are skipped."""

    def __init__(self, core: Core | None = None) -> None:
        self._core, self._background = core, Background(core) if core else None
        self._gate: IdleGate | None = None
        self._last: Frame | None = None
        self._dropped_until = -math.inf

    def wanted(self) -> float:
        """The capture time before which no frame is of use."""
        return self._core.wanted() if self._core else 0.0

    def due(self) -> float:
        """The capture time before which there is nothing to do with a packet."""
        return max(self.wanted(), self._gate.due if self._gate else 0.0)

    def select(
        self,
        packets: Iterable[Timed],
        stream: VideoCodecContext,
        rate: Callable[[], float],
        cost: Callable[[], float] = lambda: 1e-9,
    ) -> Iterator[Timed]:
        """The same packets in order, with the decoder set for each. Those `dropped` are not to be
        decoded, and the decoder must be drained and flushed where they begin. Every wanted picture
        then decodes as it would have.

        `rate` gives the frames a second, or 0 to have every frame; `cost` gives the seconds that
        a live packet takes to decode.
        """
        nal, self._gate, self._last = NalReader(stream.name, stream.extradata), None, None
        if self._background and nal.known and not stream.is_hwaccel:
            self._gate = IdleGate(self._background, stream, lambda: IDLE_DEBT / cost())
            packets = self._gate.filter(packets)
        if self._core and stream.codec.intra_only:
            packets = (
                timed._replace(dropped=True) if count and self._is_early(timed.time) else timed
                for count, timed in enumerate(packets)
            )
        elif self._core and nal.known:
            packets = self._defer(packets, nal, lambda: min(DEFERRED_DEBT / cost(), MOST_DEFERRED))
        decoded: deque[float] = deque([-math.inf], maxlen=MOST_DEFERRED)  # their times
        for timed in packets:
            if timed.dropped:
                self._dropped_until = timed.time if timed.time < math.inf else -math.inf
            else:
                time = timed.time
                unreferenced = (
                    nal.is_unreferenced(timed.packet) if nal.known else time < max(decoded)
                )
                skip = rate() >= SKIPPING_RATE
                if skip and unreferenced and time < math.inf:
                    skip = (
                        time - max((t for t in decoded if t < time), default=time) < SKIPPED_SECONDS
                    )
                if not (skip and unreferenced) and time < math.inf:
                    decoded.append(time)
                stream.skip_frame = "NONREF" if skip else "DEFAULT"
            yield timed

    def passes(self, frame: Frame) -> Frame:
        """Call with each decoded frame on its way to the core."""
        # A key frame that refreshes an idle core may be too early, and then comes as a repeat.
        if (background := self._background) and (
            frame.time >= min(self.wanted(), background.last_time + REFRESH_SECONDS)
        ):
            background.see(frame)
        self._last = frame
        return frame

    def repeats(self) -> Iterator[Frame]:
        """Call after a dropped packet, once the decoder is drained. It gives the last picture
        again for each sample that fell among the dropped, so that the core knows that the camera
        runs, and samples the same frames afterwards as if none had been dropped."""
        while self._core and self._last:
            if (time := max(self.wanted(), self._last.time + LEAST_REPEAT)) > self._dropped_until:
                return
            self._last = replace(self._last, time=time)
            yield self._last

    def _is_early(self, time: float) -> bool:
        return 0 < self.wanted() - time < LONGEST_WAIT

    def _defer(
        self, packets: Iterable[Timed], nal: NalReader, most: Callable[[], float]
    ) -> Iterator[Timed]:
        deferred: deque[Timed] = deque()
        furthest = math.inf
        for timed in packets:
            key = timed.packet.is_keyframe
            if deferred and (
                timed.dropped
                or (key and nal.is_entry(timed.packet, (t.packet for t in deferred), exact=True))
            ):
                yield from (early._replace(dropped=True) for early in deferred)
                deferred.clear()
            if timed.dropped:
                yield timed
                continue
            furthest = timed.time if key else max(furthest, timed.time)  # B-frames come late
            deferred.append(timed)
            room = most() if not key and self._is_early(furthest) else 0
            while len(deferred) > room:
                yield deferred.popleft()
        yield from deferred
