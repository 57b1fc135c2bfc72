"""A replay's output folder, held as a hub in which time has stopped and nothing expires."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from passerby.browsing.folders import database_in
from passerby.browsing.playback import Playback
from passerby.replay.folder import discard_unfinished
from passerby.replay.manifest import Manifest
from passerby.replay.outputs import refresh
from passerby_hub.forgetting import erase
from passerby_hub.host import CameraHealth, Still
from passerby_hub.hub import Hub
from passerby_hub.server.store_owner import HubRunning, StoreOwner
from passerby_hub.store.log import span
from passerby_hub.store.queries.tracks import camera_names, latest_time
from passerby_shared.config.settings import MANIFEST, Site
from passerby_shared.config.watcher import SiteWatcher
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.requests import Forget

T = TypeVar("T")
OPEN_MARK = ".open"  # a killed process leaves it behind: the files may lack its last answer


class ReplayHost:
    """A `Host`. After each change to the store, a thread rewrites the replay's other files."""

    def __init__(self, owner: StoreOwner) -> None:
        self._owner, self._folder = owner, owner.database.parent
        self.settings = SiteWatcher.fixed(Site(data=self._folder))
        self._lock, self._changed = threading.Lock(), threading.Condition()
        self._writer, self._stale = ThreadPoolExecutor(1, "results"), threading.Event()
        self._seq, self._write_trouble = 0, ""
        self._cameras = _cameras(self._folder, self.call(lambda hub, _: camera_names(hub.db)))
        if (self._folder / OPEN_MARK).exists():
            self._rewrite()
        (self._folder / OPEN_MARK).touch(0o600)

    def call(self, job: Callable[[Hub, float], T]) -> T:
        def run(hub: Hub) -> T:
            changes = hub.db.total_changes
            result = job(hub, latest_time(hub.db) or 0.0)
            if hub.db.total_changes != changes and not self._stale.is_set():
                self._stale.set()
                self._writer.submit(self._rewrite)
            with self._changed:
                self._seq = span(hub.db)[1]
                self._changed.notify_all()
            return result

        with self._lock:
            return self._owner.run(run)

    def forget(self, person: int) -> Sequence[str]:
        receipt = self.call(lambda hub, now: erase(hub, Forget(persons=(person,)), now))
        copies = [*map(str, discard_unfinished(self._folder))]
        copies += self._writer.submit(self._rewrite).result()
        return [*receipt.unreached, *copies, "the footage that was replayed, and any exports"]

    def wait(self, after: int, timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self._seq > after, timeout)

    def cameras(self) -> Sequence[CameraHealth]:
        return self._cameras

    def still(self, camera: str) -> Still | None:
        has_footage = (self._folder / MANIFEST).exists()
        return Playback(self._folder).still(camera) if has_footage else None

    def counters(self) -> Mapping[str, float]:
        return {}

    def trouble(self) -> str:
        return self._owner.trouble or self._write_trouble

    def close(self) -> None:
        self._writer.shutdown()
        if self._write_trouble:
            self._rewrite()
        if not self._write_trouble:
            (self._folder / OPEN_MARK).unlink(missing_ok=True)

    def _rewrite(self) -> list[str]:
        """Returns the files that do not follow the store."""
        self._stale.clear()
        try:
            copies, self._write_trouble = list(map(str, refresh(self._folder))), ""
        except (OSError, PasserbyError) as error:  # on Windows, a CSV file open in a spreadsheet
            self._write_trouble = f"the report and the CSV files are out of date ({error})"
            return [self._write_trouble]
        return copies


def _cameras(folder: Path, stored: list[str]) -> list[CameraHealth]:
    """With those that saw nobody, and the replay's notes on why one cannot work well."""
    manifest = Manifest.load(folder / MANIFEST) if (folder / MANIFEST).exists() else None
    names, notes = (manifest.cameras, manifest.notes) if manifest else ({}, [])
    cameras = []
    for name in sorted({*stored, *names}):
        own = (note.removeprefix(f"{name}: ") for note in notes if note.startswith(f"{name}: "))
        cameras.append(CameraHealth(name, up=False, cause=" ".join(dict.fromkeys(own))))
    return cameras


@contextmanager
def open_replay(folder: Path) -> Iterator[ReplayHost]:
    database_in(folder)
    try:
        owner = StoreOwner(Site(data=folder))
    except HubRunning:
        raise PasserbyError(
            f"{folder} is open already: `passerby tokens link --data {folder}` signs you in there"
        ) from None
    with owner, closing(ReplayHost(owner)) as host:
        yield host
