"""The faults: each public method is one kind."""

import os
import random
import shutil
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from bench.faults.site import DISK_SIZE, FaultSite, Service, partitioned, run, suspended
from bench.processes import PASSERBY, until
from passerby_edge.transport.backlog import spool_folder
from passerby_edge.transport.segment import Segment
from passerby_edge.transport.spool import HEADER
from passerby_shared.protocol.messages import decode


class Faults:
    def __init__(self, site: FaultSite, dice: random.Random) -> None:
        self._site, self._dice = site, dice
        # Sightings that a fault itself destroyed, by spool id and track.
        self.rolled_back, self.damaged = Counter(), Counter()
        self.flipped_bits = 0
        self.recoveries = []  # seconds from the RTSP server's return to the last camera's

    def kill_hub(self):
        self._restart(self._site.hub)

    def kill_subscriber(self):
        self._restart(self._site.subscriber)

    def kill_supervisor(self):
        self._site.workers()
        self._restart(self._site.edge)

    def kill_worker(self):
        with suppress(ProcessLookupError):
            os.kill(self._site.workers()[self._camera()], signal.SIGKILL)

    def kill_rtsp_server(self):
        site = self._site
        site.workers()
        site.server.kill()
        self._sleep(0.2, 3)
        before = site.ups()
        site.server.revive()
        back = time.monotonic()
        until(lambda: (site.ups() - before).keys() == before.keys(), 300, 0.1)
        self.recoveries.append(time.monotonic() - back)

    def partition(self):
        with partitioned():
            self._sleep(0.5, 9)

    def suspend_hub(self):
        with suspended(self._site.hub.process.pid):
            self._sleep(0.5, 8)

    def suspend_worker(self):
        """And never lets it go on."""
        pid = self._site.workers()[self._camera()]
        with suspended(pid):
            until(lambda: not Path(f"/proc/{pid}").exists(), 300, 0.2)

    def fill_disk(self):
        site = self._site
        before = site.hub.count("is full")
        size = shutil.disk_usage(site.disk).used + self._dice.randrange(1 << 20, 30 << 20)
        run("mount", "-o", f"remount,size={size}", site.disk)
        until(lambda: site.hub.count("is full") > before, 300, 0.2)
        self._sleep(0, 4)
        run("mount", "-o", f"remount,size={DISK_SIZE}", site.disk)
        time.sleep(2)  # what waited in memory reaches the disk before anything is killed

    def change_camera(self):
        """A mistake, and then a mask or a new name, while the spools hold something."""
        site, stream = self._site, self._dice.choice(sorted(self._site.urls))
        site.workers()
        with partitioned():
            with self._logged(site.edge, "the old settings stay"):
                site.write_edge_settings("cameraa = 1")
            if self._dice.random() < 0.5:
                site.masked ^= {stream}
            else:
                site.names[stream] = stream + "2" * (site.names[stream] == stream)
            with self._logged(site.edge, "took up"):
                site.write_edge_settings()

    def change_hub(self):
        """Its retention, and its webhook's address while events are owed."""
        self._hub_is_up()
        with partitioned(), self._logged(self._site.hub, "took up"):
            self._site.write_hub_settings(self._dice.getrandbits(32), self._dice.randint(20, 40))

    def restore_spool(self):
        site, camera = self._site, self._camera()
        folder, snapshot = spool_folder(site.edge_data, camera), site.folder / "snapshot"
        until(folder.exists)
        with partitioned():
            self._sleep(0, 2)
            with suspended(site.workers()[camera]):
                time.sleep(0.05)
                shutil.copytree(folder, snapshot)
        self._sleep(1, 4)
        # It is put back once the hub has everything, or the restore itself would delete messages.
        with self._without_worker(camera, lambda: not self._spooled(folder)):
            shutil.rmtree(folder)
            shutil.move(snapshot, folder)

    def damage_spool(self):
        """One flipped bit."""
        folder = spool_folder(self._site.edge_data, camera := self._camera())
        with partitioned(), self._without_worker(camera, lambda: len(self._spooled(folder)) > 2):
            path, offset, entry = self._dice.choice(self._spooled(folder))
            content = bytearray(path.read_bytes())
            content[offset + self._dice.randrange(entry.size)] ^= 1 << self._dice.randrange(8)
            path.write_bytes(content)
        self.flipped_bits += 1
        if (message := decode(entry.message)).body.kind == "sighting":
            self.damaged[message.spool, message.body.track] += 1

    def damage_output_cursor(self):
        self._hub_is_up()
        self._site.hub.kill()
        for path in (self._site.database.parent / "outputs").iterdir():
            path.write_bytes(b"")
        self._site.hub.start()

    def restore_store(self):
        """A backup of some seconds ago, by command or by hand."""
        site = self._site
        self._hub_is_up()
        backup = self._back_up()
        self._sleep(1, 5)
        site.hub.kill()
        before = site.stored()
        self._restore(backup, by_hand=self._dice.random() < 0.5)
        self.rolled_back += before - site.stored()
        site.hub.start()

    def delete_store(self):
        """Under the running hub, which must acknowledge nothing more. Then it is left empty, and
        the hub must not start on it. A backup from the moment before is put back."""
        site = self._site
        self._hub_is_up()
        with suspended(site.hub.process.pid):
            time.sleep(0.05)
            backup = self._back_up()
            site.database.unlink()
        self._sleep(1, 4)
        site.hub.kill()
        site.database.touch()
        site.hub.start()
        assert site.hub.process.wait(300) == 1
        self._restore(backup, by_hand=True)
        site.hub.start()

    def _camera(self) -> str:
        return self._dice.choice(sorted(self._site.names.values()))

    def _sleep(self, least: float, most: float) -> None:
        time.sleep(self._dice.uniform(least, most))

    def _restart(self, service: Service) -> None:
        service.kill()
        self._sleep(0, 2)
        service.start()

    def _hub_is_up(self) -> None:
        until(lambda: self._site.hub.out.stat().st_size > self._site.hub.printed, 300, 0.1)

    @contextmanager
    def _logged(self, service: Service, text: str):
        before = service.count(text)
        yield
        until(lambda: service.count(text) > before, 300, 0.1)

    @contextmanager
    def _without_worker(self, camera: str, is_time):
        """Kills it at a moment when `is_time`, and holds its supervisor back."""
        while True:
            until(is_time, 300, 0.2)
            pid = self._site.workers()[camera]
            with suspended(self._site.edge.process.pid), suspended(pid):
                time.sleep(0.05)
                if is_time() and Path(f"/proc/{pid}").exists():
                    os.kill(pid, signal.SIGKILL)
                    yield
                    return

    @staticmethod
    def _spooled(folder: Path) -> list:
        """(file, offset, entry) of each whole entry before any damage."""
        found = []
        for segment in Segment.find(folder):
            offset = len(HEADER)
            for entry in segment.entries():
                found.append((segment.path, offset, entry))
                offset += entry.size
        return found

    def _back_up(self) -> Path:
        (backup := self._site.folder / "backup.db").unlink(missing_ok=True)
        source = sqlite3.connect(f"{self._site.database.as_uri()}?mode=ro", uri=True)
        with closing(source), closing(sqlite3.connect(backup)) as copy:
            source.backup(copy)
        return backup

    def _restore(self, backup: Path, by_hand: bool) -> None:
        database = self._site.database
        if by_hand:
            for path in database.parent.glob(f"{database.name}-*"):
                path.unlink()
            shutil.copy(backup, database)
        else:
            run(*PASSERBY, "restore", backup, "--data", database.parent)


KINDS = tuple(name for name in vars(Faults) if not name.startswith("_"))
