"""A replay's output folder, held as a hub in which time has stopped and nothing expires."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from passerby.browsing.folders import database_in
from passerby.replay.folder import discard_unfinished
from passerby.replay.outputs import refresh
from passerby_hub.forgetting import erase
from passerby_hub.host import CameraHealth, Still
from passerby_hub.hub import Hub
from passerby_hub.server.store_owner import HubRunning, StoreOwner
from passerby_hub.store.log import span
from passerby_hub.store.queries.tracks import camera_names, latest_time
from passerby_shared.config.settings import Site
from passerby_shared.config.watcher import SiteWatcher
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.link import Forget

T = TypeVar("T")


class ReplayHost:
    """A `Host`."""

    def __init__(self, owner: StoreOwner) -> None:
        self._owner = owner
        self.settings = SiteWatcher.fixed(Site(data=owner.database.parent))
        self._turn, self._news = threading.Lock(), threading.Condition()
        self._seq, self._cameras = 0, list[CameraHealth]()
        self.call(lambda hub, _: None)
        self._written_seq = self._seq

    def call(self, job: Callable[[Hub, float], T]) -> T:
        def run(hub: Hub) -> T:
            result = job(hub, latest_time(hub.db) or 0.0)
            self._cameras = [CameraHealth(name, up=False) for name in camera_names(hub.db)]
            with self._news:
                self._seq = span(hub.db)[1]
                self._news.notify_all()
            return result

        with self._turn:
            return self._owner.run(run)

    def forget(self, person: int) -> Sequence[str]:
        receipt = self.call(lambda hub, now: erase(hub, Forget(persons=(person,)), now))
        copies = discard_unfinished(self._owner.database.parent) + self._rewrite()
        return [*receipt.unreached, *map(str, copies), "the footage that was replayed"]

    def wait(self, after: int, timeout: float) -> bool:
        with self._news:
            return self._news.wait_for(lambda: self._seq > after, timeout)

    def cameras(self) -> Sequence[CameraHealth]:
        return self._cameras

    def still(self, camera: str) -> Still | None:
        return None

    def counters(self) -> Mapping[str, float]:
        return {}

    def trouble(self) -> str:
        return self._owner.trouble

    def close(self) -> None:
        """Carries the operator's answers into the replay's other files."""
        if self._seq != self._written_seq:
            self._rewrite()

    def _rewrite(self) -> list[Path]:
        with self._turn:
            copies = refresh(self._owner.database.parent)
            self._written_seq = self._seq
        return copies


@contextmanager
def open_replay(folder: Path) -> Iterator[ReplayHost]:
    database_in(folder)
    try:
        owner = StoreOwner(Site(data=folder))
    except HubRunning:
        raise PasserbyError(
            f"{folder} is open already: `passerby tokens link --data {folder}` signs you in there"
        ) from None
    with owner, closing(ReplayHost(owner)) as recording:
        yield recording
