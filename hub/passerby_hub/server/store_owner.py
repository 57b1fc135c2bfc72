"""Opens a data folder's hub under a lock, and reloads it from the store after a failed write."""

import logging
import shutil
import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, nullcontext, suppress
from pathlib import Path
from typing import Self, TypeVar

from filelock import FileLock, Timeout

from passerby_hub.hub import Hub
from passerby_hub.reid.model import Model
from passerby_hub.store.database import (
    DATABASE_NAME,
    drop_foreign_journal,
    explain,
    open_for_writing,
)
from passerby_hub.store.expiry import empty_journal
from passerby_hub.store.ledger import Ledger, was_served
from passerby_hub.store.log import span
from passerby_shared.config.settings import Site
from passerby_shared.errors import PasserbyError
from passerby_shared.private import check_owner, instant_lock, make_folder

# Deleting needs room too. So messages stop this far short of a full disk, and in case other
# programs fill it, a ballast file holds room that is given up when the store needs it.
RESERVE_BYTES, BALLAST_BYTES = 24 << 20, 8 << 20
SLACK_BYTES = 128 << 10  # that the ballast leaves to small files
LOCK_NAME, BALLAST_NAME = "hub.lock", "hub.ballast"
BACKOFF_SECONDS = 2.0  # after the store has failed
T = TypeVar("T")

log = logging.getLogger("passerby")


class HubRunning(PasserbyError):
    """Another process holds this data folder's hub."""


class StoreTrouble(PasserbyError):
    """The store cannot be written just now. Nothing was half done."""


def is_running(data: Path) -> bool:
    try:
        with instant_lock(data / LOCK_NAME) if (data / LOCK_NAME).exists() else nullcontext():
            return False
    except Timeout:
        return True


def lock_store(data: Path) -> FileLock:
    """Returns the data folder's lock, acquired."""
    check_owner(data / DATABASE_NAME)
    lock = instant_lock(make_folder(data) / LOCK_NAME)
    try:
        lock.acquire()
    except Timeout:
        raise HubRunning(
            f"a hub already runs on {data}: stop it, or give this one another --data"
        ) from None
    return lock


class StoreOwner:
    """Only one that is `serving` takes messages, and converts the store to the site's model."""

    def __init__(self, site: Site, serving: bool = False) -> None:
        self._site, self._serving, self.database = site, serving, site.data / DATABASE_NAME
        self.trouble = ""
        self._hub: Hub | None = None
        self._inode: int | None = None  # of the database, once it has been opened
        self._retry_at = 0.0
        self._ballast = site.data / BALLAST_NAME
        with ExitStack() as stack:
            stack.callback(lock_store(site.data).release)
            if serving or self._ballast.exists():
                stack.callback(self._fill_ballast)
            self._ledger = stack.enter_context(closing(Ledger(site.data)))
            stack.callback(self._drop_hub)
            self._give_up_ballast()
            self.model = Model.load(site.model_path)
            self.run(lambda hub: None)
            self._opened = stack.pop_all()
        if serving:
            self._fill_ballast()

    def run(self, job: Callable[[Hub], T]) -> T:
        """On a full disk, the job may be run a second time."""
        if time.monotonic() < self._retry_at:
            raise StoreTrouble(self.trouble)
        try:
            return self._attempt(job)
        except StoreTrouble:
            if not self._give_up_ballast():
                raise
        try:
            self._retry_at = 0.0
            return self._attempt(job)
        finally:
            self._fill_ballast()

    def store(self, job: Callable[[Hub], None]) -> None:
        """Runs a job that makes the store grow."""
        if self.trouble:
            self._fill_ballast()
        if self._free_bytes() < RESERVE_BYTES:
            raise self._report(
                f"the disk of {self._site.data} is full: free some room, or lower "
                "keep.store_gigabytes; workers spool meanwhile"
            )
        self.run(job)
        if self.trouble:
            log.info("the store can be written again")
            self.trouble = ""

    def fail(self, error: Exception) -> StoreTrouble:
        """For an error from any connection to the store."""
        self._drop_hub()
        self._retry_at = time.monotonic() + BACKOFF_SECONDS
        return self._report(explain(self.database, error))

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _attempt(self, job: Callable[[Hub], T]) -> T:
        try:
            self._check_in_place()
            self._hub = hub = self._hub or self._open_hub()
            result = job(hub)
            self._ledger.note(hub.db)
            self._check_in_place()  # before anything is acknowledged
            return result
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise  # our mistakes, not the disk's
        except (sqlite3.DatabaseError, OSError) as error:
            raise self.fail(error) from None

    def _open_hub(self) -> Hub:
        if self._inode is None:
            self._check_ledger()
            self._inode = self.database.stat().st_ino
        return Hub(self.database, self.model, self._site.matching, convert=self._serving)

    def _check_ledger(self) -> None:
        if existed := self.database.exists():
            drop_foreign_journal(self.database)
        with closing(open_for_writing(self.database)) as db:
            if put_back := self._ledger.is_put_back(db):
                last, counters = span(db)[1], self._ledger.skip_ahead(db, time.time())
                found = (
                    f"is a copy, or was put back from a backup: it ends at event {last}, and "
                    "whoever was forgotten since must be forgotten again"
                    if existed
                    else "was missing, so it starts empty: `passerby restore` puts a backup back"
                )
                log.warning("%s %s; events go on after %d", self.database, found, counters.seq)
            if self._serving or put_back or was_served(db):
                self._ledger.open(db)

    def _check_in_place(self) -> None:
        """SQLite goes on writing to a file that has been deleted or replaced, without a word."""
        with suppress(FileNotFoundError):
            status = self.database.stat()
            if status.st_ino == self._inode and status.st_size:
                return
        if self._inode is None:
            return
        if self._hub:
            with suppress(sqlite3.DatabaseError):  # or it would spoil a file put in its place
                empty_journal(self._hub.db)
        self._drop_hub()
        raise self._report(
            f"{self.database} was deleted or replaced while in use: stop the hub, put a backup "
            "back with `passerby restore` if you have one, and start it; workers spool meanwhile"
        )

    def _drop_hub(self) -> None:
        """The next job gets the hub as of its last commit."""
        if self._hub:
            self._hub.close()
        self._hub = None

    def _free_bytes(self) -> int:
        with suppress(FileNotFoundError):  # a deleted folder is for `run` to report
            return shutil.disk_usage(self._site.data).free
        return RESERVE_BYTES

    def _give_up_ballast(self) -> bool:
        if needed := self._ballast.exists() and self._free_bytes() < BALLAST_BYTES:
            self._ballast.unlink()
        return needed

    def _fill_ballast(self) -> None:
        with suppress(OSError):
            self._ballast.touch(0o600)
            missing = BALLAST_BYTES - self._ballast.stat().st_size
            with self._ballast.open("ab") as file:
                file.write(bytes(max(min(missing, self._free_bytes() - SLACK_BYTES), 0)))

    def _report(self, trouble: str) -> StoreTrouble:
        if trouble != self.trouble and self._serving and self._inode:
            log.error(trouble)
        self.trouble = trouble
        return StoreTrouble(trouble)
