"""Which worker speaks for each camera, and how it says the camera is doing."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from passerby_hub.host import CameraHealth, Still
from passerby_shared.config.settings import MAX_CAMERAS
from passerby_shared.protocol.features import Signature
from passerby_shared.protocol.link import Deliver, Health, Refusal

SILENT_SECONDS = 6.0  # three missed pulses: the worker counts as gone, and its name as free
ABANDONED_SECONDS = 300.0  # its open tracks are ended
STILL_SECONDS = 600.0  # a still is shown for this long
WATCHED_SECONDS = 30.0  # after somebody asked for a still, more are sent
UNLISTED_SECONDS = 7 * 86400.0  # a camera that site.toml does not name is dropped


@dataclass
class Post:
    heard: float = field(default_factory=time.monotonic)
    spool: str = ""
    session: str = ""  # empty while no worker holds it
    signature: Signature | None = None
    ousted: str = ""  # the session before
    rivals: dict[str, float] = field(default_factory=dict)  # session -> when it first asked
    health: Health = field(default_factory=lambda: Health(up=False, cause="no worker has reported"))
    still: Still | None = None
    still_heard: float = 0
    watched_until: float = 0
    abandoned: bool = False

    @property
    def silence(self) -> float:
        return time.monotonic() - self.heard

    @property
    def manned(self) -> bool:
        return bool(self.session) and self.silence < SILENT_SECONDS


class WorkerRegistry:
    """Changed by the server's loop alone; any thread may read it."""

    def __init__(self, listed: Iterable[str], remembered: Iterable[str]) -> None:
        self._listed = set(listed)
        self._posts = {name: Post() for name in (*self._listed, *remembered)}

    def objection(self, delivery: Deliver) -> Refusal | None:
        """Why this worker may not speak for its camera."""
        post = self._posts.get(delivery.camera)
        if post is None:
            full = len(self._posts) >= MAX_CAMERAS
            return Refusal(reason=f"one hub takes at most {MAX_CAMERAS} cameras") if full else None
        # A restarted worker has the same spool. If the old one speaks again, it was a copy.
        restarted = delivery.spool == post.spool and delivery.session != post.ousted
        if not post.manned or delivery.session == post.session or restarted:
            return None
        # The holder may have just died, so the answer is final only once it has spoken again.
        since = post.rivals.setdefault(delivery.session, time.monotonic())
        reason = f"another worker is running as {delivery.camera!r}: stop it, or use another name"
        return Refusal(reason=reason, final=post.heard > since)

    def hear(self, delivery: Deliver) -> bool:
        """Returns whether somebody is watching the camera's stills."""
        post = self._posts.get(delivery.camera) or self._posts.setdefault(delivery.camera, Post())
        if delivery.session != post.session:
            post.ousted, post.session, post.spool = post.session, delivery.session, delivery.spool
        post.signature = delivery.signature
        post.heard, post.health, post.abandoned = time.monotonic(), delivery.health, False
        if delivery.still:
            post.still, post.still_heard = Still(time.time(), delivery.still), post.heard
        if delivery.leaving:
            post.session = ""
            post.health = post.health.model_copy(
                update={"up": False, "cause": "its worker stopped"}
            )
        return post.heard < post.watched_until

    def turn_away(self, camera: str, reason: str) -> None:
        """Shows why a camera that is expected has no worker."""
        if (post := self._posts.get(camera)) and not post.manned:
            post.session, post.health = (
                "",
                Health().model_copy(update={"up": False, "cause": reason}),
            )

    def sweep(self) -> list[str]:
        """Drops what is stale. Returns the cameras whose workers have just been given up on."""
        abandoned = []
        for name, post in list(self._posts.items()):
            if post.rivals and time.monotonic() - min(post.rivals.values()) > 2 * SILENT_SECONDS:
                post.rivals.clear()
            if post.still and time.monotonic() - post.still_heard > STILL_SECONDS:
                post.still = None
            if post.silence > ABANDONED_SECONDS and not post.abandoned:
                post.abandoned = True
                abandoned.append(name)
            if post.silence > UNLISTED_SECONDS and name not in self._listed:
                del self._posts[name]
        return abandoned

    def cameras(self) -> list[CameraHealth]:
        return [_report(name, post) for name, post in sorted(self._posts.copy().items())]

    def still(self, camera: str) -> Still | None:
        if post := self._posts.get(camera):
            post.watched_until = time.monotonic() + WATCHED_SECONDS
        return post.still if post else None

    def signatures(self) -> set[Signature]:
        """Of the workers that are running."""
        return {p.signature for p in self._posts.copy().values() if p.signature and p.manned}

    def drop_stills(self) -> None:
        for post in self._posts.values():
            post.still = None

    def unemptied(self) -> list[str]:
        """Cameras whose spools may hold something."""
        return sorted(
            name
            for name, post in self._posts.items()
            if post.health.spool_bytes or not (post.manned or (post.spool and not post.session))
        )


def _report(name: str, post: Post) -> CameraHealth:
    fields = post.health.model_dump()
    if post.session and not post.manned:
        fields |= {"up": False, "cause": "its worker does not answer", "frames_per_second": 0}
    return CameraHealth(name, heard=time.time() - post.silence if post.spool else None, **fields)
