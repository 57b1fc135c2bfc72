"""A camera's state and counts, logged when they change."""

import logging
import time

from passerby_shared.protocol.requests import Health, as_cause

WINDOW_SECONDS = 4.0  # rates are measured over this
OVERLOADED_SHARE = 0.05  # of frames dropped
REMINDER_SECONDS = 600.0  # between two complaints of overload

log = logging.getLogger("passerby")


class HealthMonitor:
    """Written by the thread that steps the core, and read by the uplink's."""

    def __init__(self, camera: str) -> None:
        self.frames = self.dropped = 0
        self._camera = camera
        self._fault: str = "it is starting"
        self._window = (time.monotonic(), 0, 0)
        self._rate, self._overload = 0.0, ""
        self._reminded = -REMINDER_SECONDS

    def up(self, size: tuple[int, int]) -> None:
        if self._fault:
            log.info("%s: up, at %dx%d", self._camera, *size)
            self._fault = ""

    def down(self, cause: str) -> None:
        if cause != self._fault:
            log.warning("%s: down: %s", self._camera, cause)
            self._fault = cause

    def read(self, warning: str = "") -> Health:
        now, (since, frames, dropped) = time.monotonic(), self._window
        if now - since >= WINDOW_SECONDS:
            self._window = (now, self.frames, self.dropped)
            self._rate = (self.frames - frames) / (now - since)
            self._judge_load((self.dropped - dropped) / max(self.frames - frames, 1), now)
        return Health(
            up=not self._fault,
            cause=as_cause(self._fault or warning or self._overload),
            frames_per_second=round(self._rate, 1),
            dropped_frames=self.dropped,
        )

    def _judge_load(self, share: float, now: float) -> None:
        self._overload = ""
        if share > OVERLOADED_SHARE:
            self._overload = (
                f"overloaded, and dropping {min(share, 1):.0%} of frames: "
                "use a smaller stream, or fewer cameras on this machine"
            )
            if now - self._reminded > REMINDER_SECONDS:
                self._reminded = now
                log.warning("%s: %s", self._camera, self._overload)
