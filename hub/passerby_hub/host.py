"""What the page and the outputs need from the program that holds the hub."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from passerby_hub.hub import Hub
from passerby_shared.config.watcher import SiteWatcher

T = TypeVar("T")


@dataclass(frozen=True)
class CameraHealth:
    name: str
    up: bool
    cause: str = ""  # why it is down, or a warning while it is up; free of secrets
    heard: float | None = None  # when its worker last spoke, in seconds since 1970
    frames_per_second: float | None = None
    dropped_frames: int = 0  # by a worker that could not keep up
    spool_bytes: int = 0  # waiting at the worker
    lost_messages: int = 0  # forced out of a full spool, or damaged in it
    clock_offset: float = 0  # seconds between the worker's clock and the hub's
    since: float | None = None  # when it went down
    finished: bool = False  # it is a file, and has ended


@dataclass(frozen=True)
class Still:
    time: float
    jpeg: bytes  # with its masks and boxes drawn in


class Host(Protocol):
    """Every method may be called from any thread."""

    settings: SiteWatcher

    def call(self, job: Callable[[Hub, float], T]) -> T:
        """Runs `job(hub, now)` with the hub to itself, then publishes any events that it stored."""

    def forget(self, person: int) -> Sequence[str]:
        """Erases a person for good. Returns a line for each copy that it could not reach."""

    def wait(self, after: int, timeout: float) -> object:
        """Returns once an event beyond seq `after` is stored, or when the seconds are up."""

    def cameras(self) -> Sequence[CameraHealth]: ...

    def still(self, camera: str) -> Still | None: ...

    def counters(self) -> Mapping[str, float]:
        """Totals since the start, named in snake case, such as "refused_messages"."""

    def trouble(self) -> str:
        """Why the hub cannot take messages, such as a full disk. Empty when all is well."""
