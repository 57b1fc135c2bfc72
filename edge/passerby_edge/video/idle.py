"""Holds back an idle camera's packets, and drops them once it is sure that they show nobody.

Whoever is in view for a second must be found, so each second is cleared in one of two ways:

- by residuals. The largest predicted frame of each fraction of a second is decoded by itself. What
  moves leaves a residual, however small a share of the packet it takes.
- by pictures, where a residual is not blank or the stream is noisy. The group is decoded without
  deblocking as far as a picture each second needs, and the rest before the next key frame is not.

A key frame is compared with the core's last picture before the packets ahead of it are dropped. At
any sign, all that is held goes to the real decoder, so a track begins where it would have.
"""

import heapq
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import av
from av.video.codeccontext import VideoCodecContext

from passerby_edge.video.background import Background
from passerby_edge.video.nal import NalReader
from passerby_edge.video.scout import Scout

VISIT_SECONDS = 1.01  # the longest gap between two pictures, with room for 29.97 frames a second
PICTURE_SECONDS = 0.45  # between pictures that are compared, once they are decoded anyway
RESIDUAL_SECONDS = 0.3  # between residuals; shorter finds fainter people, and costs in proportion
KEY_CHECK_SECONDS = 6.0  # between key frames that are decoded while residuals are blank
REFRESH_SECONDS = 20.0  # between key frames that the core is given, for its stills and slow changes
LONGEST_STEP = 1.2  # between two packets' times: more is a jump or a pause
LEAST_RATE = 6  # frames a second; below it, checking costs as much as decoding
# Longer groups are not checked by pictures: without deblocking they drift, and at a sign all of the
# group would be decoded twice.
SHORT_GROUP_SECONDS = 5.0
LONGEST_GROUP_SECONDS = 100.0  # after this, no key frame is expected
MAX_HELD_BYTES = 64 << 20


class Timed(NamedTuple):
    packet: av.Packet
    time: float  # of its picture's capture; infinity if that is unknown
    note: Any = None  # the caller's
    dropped: bool = False


class IdleGate:
    """For one file or connection. `most` gives the number of packets that may be held."""

    def __init__(
        self, background: Background, stream: VideoCodecContext, most: Callable[[], float]
    ) -> None:
        self._background, self._stream, self._most = background, stream, most
        self._nal = NalReader(stream.name, stream.extradata)
        self._held: deque[Timed] = deque()
        self._released: list[Timed] = []
        self._held_bytes = self._count = 0
        self._now = self._key_time = -math.inf  # the latest picture's time, and the last key's
        self._step = 0.0  # mean seconds between frames
        self._key: av.Packet | None = None  # the last key frame, if decoding can begin at it
        self._group: list[Timed] = []  # the packets from it on, while the group is short
        self._holding = self._by_pictures = False
        self._has_parameters = False  # the decoder of residuals has read the group's key frame
        self._key_is_clear = False  # the decoder of pictures has shown nobody in it
        self._cleared = 0.0  # nobody has been missed up to this time
        self._window: list[av.Packet] = []  # the P-frames since the last residual
        self._fed = 0  # packets of the group that the scout has decoded in order
        self._unshown: list[float] = []  # a heap of the times of those that it has yet to show

    @property
    def due(self) -> float:
        """The capture time before which packets are only held."""
        if not self._holding:
            return -math.inf
        return self._cleared + (VISIT_SECONDS - 0.1 if self._by_pictures else RESIDUAL_SECONDS)

    def filter(self, packets: Iterable[Timed]) -> Iterator[Timed]:
        """The same packets in the same order, some of them `dropped`."""
        for timed in packets:
            self._holding = self._hold(timed) and not timed.dropped
            while self._held and not (self._holding and self._has_room()):
                self._release()
            if self._released:
                released, self._released = self._released, []
                yield from released
        dropped = self._holding and self._check(closing=True, ending=True)
        yield from self._released
        yield from (timed._replace(dropped=dropped) for timed in self._held)

    def _hold(self, timed: Timed) -> bool:
        """Adds a packet to those held. False if they must all be decoded now."""
        key, background = timed.packet.is_keyframe, self._background
        clear = not (key and self._holding) or self._check(closing=True)
        ahead = timed.time - self._now
        steady = self._follow(timed)
        if not (steady and background.still):
            return False
        if key:
            clear = clear and self._check_key_frame()
        elif self._key_is_near() and (self._holding or self._begin_holding()):
            if ahead > 0:  # a B-frame's residual is too faint
                self._window.append(timed.packet)
            clear = self._check()
        else:
            return False
        if not clear:
            background.wake(self._now)
        return clear

    def _follow(self, timed: Timed) -> bool:
        """Keeps count of time and of groups. False where packets cannot be held."""
        ahead = timed.time - self._now
        if steady := abs(ahead) < LONGEST_STEP:
            self._count += 1
            self._step += (max(ahead, 0) - self._step) / min(self._count, 100)
        self._now = max(timed.time, self._now) if steady else timed.time
        if timed.packet.is_keyframe:
            if 0 < (seconds := timed.time - self._key_time) < math.inf:
                self._background.key_seconds = seconds
            entry = self._nal.is_entry(timed.packet, (t.packet for t in self._held), exact=False)
            self._key = timed.packet if entry else None
            self._has_parameters = self._key_is_clear = False
            self._key_time, self._group = timed.time, [timed]
        elif self._group and self._now - self._key_time <= SHORT_GROUP_SECONDS:
            self._group.append(timed)
        else:
            self._group = []
        self._held.append(timed)
        self._held_bytes += timed.packet.size
        expecting = self._key is not None and self._now - self._key_time < LONGEST_GROUP_SECONDS
        return steady and expecting and 0 < self._step < 1 / LEAST_RATE

    def _key_is_near(self) -> bool:
        """Holding pays only if the next key frame comes before someone does, and before there is
        too much to hold. A camera is likely to stay quiet for about as long again."""
        age, interval = self._now - self._key_time, self._background.key_seconds
        remaining = interval - age if interval < math.inf else age
        quiet = self._background.quiet_seconds(self._now)
        return remaining <= min(2 * quiet, self._most() * self._step)

    def _begin_holding(self) -> bool:
        self._by_pictures = self._key_is_clear = False
        self._window, self._cleared = [], self._now
        return self._background.residuals_tell or self._can_use_pictures()

    def _check(self, closing: bool = False, ending: bool = False) -> bool:
        """Clears what is due. A `closing` group has no more packets; nor has an `ending` file."""
        if not self._by_pictures and (closing or self._now - self._cleared >= RESIDUAL_SECONDS):
            if self._background.residuals_tell and self._clear_residuals():
                return True
            self._by_pictures = self._can_use_pictures() and self._clear_key_frame()
            if not self._by_pictures:
                return False
        due = ending or self._now + self._step - self._cleared > VISIT_SECONDS
        return not (self._by_pictures and due) or self._clear_pictures()

    def _check_key_frame(self) -> bool:
        """Chooses how the new group is cleared, and compares its key frame if that is due."""
        background, pictures_before = self._background, self._holding and self._by_pictures
        self._by_pictures, self._window = not background.residuals_tell, []
        self._cleared, waited = self._now, self._now - self._held[0].time
        crowded = len(self._held) + background.key_seconds / self._step > self._most()
        due = waited >= KEY_CHECK_SECONDS or (waited and crowded)
        if (pictures_before or self._by_pictures or due) and not self._clear_key_frame():
            background.wake(self._now, unannounced=self._holding and not pictures_before)
            return False
        if len(self._held) == 1 and self._now - background.last_time >= REFRESH_SECONDS:
            self._release()
        return not self._by_pictures or self._can_use_pictures()

    def _can_use_pictures(self) -> bool:
        """Only where the real decoder has done next to nothing of a short group."""
        short = self._background.key_seconds <= SHORT_GROUP_SECONDS
        return short and 0 < len(self._group) <= len(self._held) + 4

    def _clear_residuals(self) -> bool:
        if self._key and not self._has_parameters:
            self._residuals.read_parameters(self._key)
            self._has_parameters = True
        largest = heapq.nlargest(2, self._window, key=lambda packet: packet.size)
        self._window, self._cleared = [], self._now
        return not largest or self._background.are_blank(map(self._residuals.residual, largest))

    def _clear_key_frame(self) -> bool:
        """If the group's key frame shows no change, drops what is held from before it."""
        if not self._key_is_clear:
            key, self._fed, self._unshown = self._group[0], 1, []
            self._scout.restart()
            if not (pictures := self._scout.decode(key.packet)):  # held back, to be reordered
                pictures, self._fed = self._scout.decode(None), 0
                self._scout.restart()
            if not pictures or self._background.shows_someone(pictures[0], key.time):
                return False
        self._cleared, self._key_is_clear = self._key_time, True
        while len(self._held) > len(self._group):
            self._release(dropped=True)
        return True

    def _clear_pictures(self) -> bool:
        """Decodes the group up to its newest packet. False at a sign, or if pictures stay out."""
        for timed in self._group[self._fed :]:
            self._fed += 1
            heapq.heappush(self._unshown, timed.time)
            for picture in self._scout.decode(timed.packet):
                time = heapq.heappop(self._unshown) if self._unshown else self._now
                if time - self._cleared >= PICTURE_SECONDS or self._fed == len(self._group):
                    if self._background.shows_someone(picture, time):
                        return False
                    self._cleared = time
        return bool(self._group) and self._now - self._cleared < VISIT_SECONDS / 2

    def _has_room(self) -> bool:
        return len(self._held) <= self._most() and self._held_bytes <= MAX_HELD_BYTES

    def _release(self, dropped: bool = False) -> None:
        timed = self._held.popleft()
        self._held_bytes -= timed.packet.size
        self._released.append(Timed(*timed[:3], True) if dropped else timed)

    @cached_property
    def _scout(self) -> Scout:
        return Scout(self._stream)

    @cached_property
    def _residuals(self) -> Scout:
        """A decoder of their own, so that the other can go on from a key frame that it checked."""
        return Scout(self._stream)
