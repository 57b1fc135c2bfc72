"""Holds a data folder's hub: alone, and never with memory ahead of what is stored."""

import logging
import shutil
import sqlite3
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Self, TypeVar

from filelock import Timeout

from passerby_hub.hub import Hub
from passerby_hub.reid.model import Model
from passerby_hub.store.database import DATABASE_NAME
from passerby_shared.config.settings import Site
from passerby_shared.errors import PasserbyError
from passerby_shared.private import check_owner, instant_lock, make_folder

RESERVE_BYTES = 32 << 20  # deleting needs room too, so messages stop short of a full disk
LOCK_NAME = "hub.lock"
REST_SECONDS = 2.0  # after the store has failed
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


class StoreOwner:
    def __init__(self, site: Site) -> None:
        self._site, self.database = site, site.data / DATABASE_NAME
        check_owner(self.database)
        self._owner = instant_lock(make_folder(site.data) / LOCK_NAME)
        try:
            self._owner.acquire()
        except Timeout:
            raise HubRunning(
                f"a hub already runs on {site.data}: stop it, or give this one another --data"
            ) from None
        self.trouble = ""
        self._hub: Hub | None = None
        self._rest_until = 0.0
        try:
            self.model = Model.load(site.model_path)
            self.run(lambda hub: None)
        except BaseException:
            self.close()
            raise

    def run(self, job: Callable[[Hub], T]) -> T:
        if time.monotonic() < self._rest_until:
            raise StoreTrouble(self.trouble)
        try:
            self._hub = self._hub or Hub(self.database, self.model, self._site.matching)
            return job(self._hub)
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise  # our mistakes, not the disk's
        except (sqlite3.DatabaseError, OSError) as error:
            self._drop_hub()
            self._rest_until = time.monotonic() + REST_SECONDS
            raise self._fail(f"cannot use {self.database} ({error}): check its disk") from None

    def store(self, job: Callable[[Hub], None]) -> None:
        """Runs a job that makes the store grow."""
        if shutil.disk_usage(self._site.data).free < RESERVE_BYTES:
            raise self._fail(
                f"the disk of {self._site.data} is full: free some room, or lower "
                "keep.store_gigabytes; workers spool meanwhile"
            )
        self.run(job)
        if self.trouble:
            log.info("the store can be written again")
            self.trouble = ""

    def close(self) -> None:
        self._drop_hub()
        self._owner.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _drop_hub(self) -> None:
        """The next job gets the hub as of its last commit."""
        if self._hub:
            self._hub.close()
        self._hub = None

    def _fail(self, trouble: str) -> StoreTrouble:
        if trouble != self.trouble:
            log.error(trouble)
        self.trouble = trouble
        return StoreTrouble(trouble)
