"""The registry of workers: which one holds each camera's name, and its reported health."""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from passerby_hub.host import CameraHealth, Still
from passerby_shared.config.settings import MAX_CAMERAS
from passerby_shared.protocol.features import Signature
from passerby_shared.protocol.requests import Deliver, Health, Refusal

SILENT_SECONDS = 6.0  # three missed reports: the worker counts as gone, and its name as free
ABANDONED_SECONDS = 300.0  # its open tracks are ended
STILL_SECONDS = 600.0  # a still is shown for this long
WATCHED_SECONDS = 30.0  # after somebody asked for a still, more are sent
UNLISTED_SECONDS = 7 * 86400.0  # a camera that site.toml does not name is dropped

log = logging.getLogger("passerby")


@dataclass
class WorkerRecord:
    """What the hub knows of one camera's worker. Times are on the monotonic clock."""

    heard: float = field(default_factory=time.monotonic)
    answered: float = 0
    folder: str = ""  # the id of its spool folder; empty until a worker has reported
    session: str = ""  # empty while no worker holds the name
    signature: Signature | None = None
    replaced: str = ""  # the session before
    duplicates: dict[str, float] = field(default_factory=dict)  # session -> when it first asked
    health: Health = field(default_factory=lambda: Health(up=False, cause="no worker has reported"))
    last_up: float = field(default_factory=time.monotonic)
    still: Still | None = None
    still_heard: float = 0
    watched_until: float = 0
    missed: bool = False  # its silence has been logged
    abandoned: bool = False
    retired: bool = False  # taken out of site.toml, so it is dropped once its worker has gone

    @property
    def silence(self) -> float:
        """A worker says nothing while it waits for the hub."""
        return time.monotonic() - max(self.heard, self.answered)

    @property
    def alive(self) -> bool:
        return bool(self.session) and self.silence < SILENT_SECONDS


class WorkerRegistry:
    """Changed by the server's loop alone; any thread may read it."""

    def __init__(self, remembered: Iterable[str]) -> None:
        self._records = {name: WorkerRecord() for name in remembered}
        self._listed: set[str] = set()

    def expect(self, cameras: Iterable[str]) -> None:
        """Takes the cameras that site.toml names."""
        before, self._listed = self._listed, set(cameras)
        for name in before | self._listed:
            self._records.setdefault(name, WorkerRecord()).retired = name not in self._listed

    def refusal_for(self, delivery: Deliver) -> Refusal | None:
        """Why this worker may not speak for its camera."""
        record = self._records.get(delivery.camera)
        if record is None:
            full = len(self._records) >= MAX_CAMERAS
            return Refusal(reason=f"one hub takes at most {MAX_CAMERAS} cameras") if full else None
        # A restarted worker has the same folder. If the old one speaks again, it was a copy.
        restarted = _folder_of(delivery) == record.folder and delivery.session != record.replaced
        if not record.alive or delivery.session == record.session or restarted:
            return None
        # The holder may have just died, so the answer is final only once it has spoken again.
        since = record.duplicates.setdefault(delivery.session, time.monotonic())
        reason = f"another worker is running as {delivery.camera!r}: stop it, or use another name"
        return Refusal(reason=reason, final=record.heard > since)

    def report(self, delivery: Deliver) -> None:
        if not (record := self._records.get(delivery.camera)):
            record = self._records[delivery.camera] = WorkerRecord()
        if delivery.session != record.session:
            record.replaced, record.session = record.session, delivery.session
        record.heard = time.monotonic()
        if delivery.health.up or record.health.up or not record.folder:
            record.last_up = record.heard - delivery.health.down_seconds
        record.folder, record.signature = _folder_of(delivery), delivery.signature
        record.health = delivery.health
        record.missed = record.abandoned = False
        if delivery.still:
            record.still, record.still_heard = Still(time.time(), delivery.still), record.heard
        if delivery.leaving:
            record.session = ""
            if record.health.up:
                record.health = record.health.as_down("its worker stopped")

    def note_reply(self, camera: str) -> bool:
        """Notes that its worker gets a reply. Returns whether somebody is watching its stills."""
        if record := self._records.get(camera):
            record.answered = time.monotonic()
        return record is not None and record.heard < record.watched_until

    def mark_refused(self, camera: str, reason: str) -> None:
        """Shows why a camera that is expected has no worker."""
        if (record := self._records.get(camera)) and not record.alive:
            record.session, record.health = "", Health().as_down(reason)

    def sweep(self) -> list[str]:
        """Drops what is stale. Returns the cameras whose workers have just been given up on."""
        abandoned, now = [], time.monotonic()
        for name, record in list(self._records.items()):
            if record.duplicates and now - min(record.duplicates.values()) > 2 * SILENT_SECONDS:
                record.duplicates.clear()
            if record.still and now - record.still_heard > STILL_SECONDS:
                record.still = None
            if record.session and not (record.alive or record.missed):
                record.missed = True
                log.warning("%s: its worker does not answer", name)
            gone = record.retired and not record.alive
            if (gone or record.silence > ABANDONED_SECONDS) and not record.abandoned:
                record.abandoned = True
                abandoned.append(name)
            if gone or (record.silence > UNLISTED_SECONDS and name not in self._listed):
                del self._records[name]
        return abandoned

    def cameras(self) -> list[CameraHealth]:
        return [_health_of(name, record) for name, record in sorted(self._records.copy().items())]

    def still(self, camera: str) -> Still | None:
        if record := self._records.get(camera):
            record.watched_until = time.monotonic() + WATCHED_SECONDS
        return record.still if record else None

    def signatures(self) -> set[Signature]:
        """Of the workers that are running."""
        return {r.signature for r in self._records.copy().values() if r.signature and r.alive}

    def drop_stills(self) -> None:
        for record in self._records.values():
            record.still = None

    def with_backlog(self) -> list[str]:
        """Cameras whose spools may hold something."""
        return sorted(
            name
            for name, r in self._records.items()
            if r.health.spool_bytes or not (r.alive or (r.folder and not r.session))
        )


def _folder_of(delivery: Deliver) -> str:
    return delivery.spool.partition("-")[0] or delivery.spool


def _health_of(name: str, record: WorkerRecord) -> CameraHealth:
    health, heard = record.health, time.time() - (time.monotonic() - record.heard)
    if record.session and not record.alive:
        health = health.as_down("its worker does not answer")
    return CameraHealth(
        name,
        heard=heard if record.folder else None,
        since=None if health.up else heard - (record.heard - record.last_up),
        **health.model_dump(exclude={"down_seconds"}),
    )
