"""Backs up, restores and repairs a hub's data folder."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from passerby.browsing.folders import database_in
from passerby_hub.forgetting import erase_again
from passerby_hub.hub import Hub
from passerby_hub.reid.model import Model
from passerby_hub.server.store_owner import HubRunning, lock_store
from passerby_hub.store.backup import attach_files, copy_database, detach_files
from passerby_hub.store.database import (
    DATABASE_NAME,
    check_database,
    explain,
    explaining,
    open_for_reading,
    open_for_writing,
    replacing,
)
from passerby_hub.store.erasure import erasures_of
from passerby_hub.store.ledger import Counters, Ledger
from passerby_hub.store.log import span
from passerby_hub.store.salvage import salvage
from passerby_shared.config.settings import BASE_MODEL_NAME, MANIFEST, MODEL_NAME, Site
from passerby_shared.errors import PasserbyError
from passerby_shared.private import atomic_write, make_folder, write_private
from passerby_shared.protocol.erasure import Erasure

SIDE_FILES = (MODEL_NAME, BASE_MODEL_NAME, "keys", "tokens")  # beside the database


@dataclass(frozen=True)
class Restored:
    last_event: int  # of the backup
    next_event: int
    forgotten: int | None  # tracks erased again; None if no store was left to say who was forgotten
    files: list[str]  # those of SIDE_FILES that were missing


def back_up(data: Path, file: Path, overwrite: bool = False) -> int:
    """Returns the `seq` of the last event in the backup."""
    database = database_in(data)
    if file.is_dir() or not file.parent.is_dir() or file.resolve() == database.resolve():
        raise PasserbyError(f"cannot back up to {file}: name a new file in a folder that exists")
    if file.exists() and not overwrite:
        raise PasserbyError(f"{file} exists: name another file, or add --overwrite")
    paths = (path for name in SIDE_FILES for path in (data / name, *data.glob(f"{name}/*")))
    files = {
        path.relative_to(data).as_posix(): path.read_bytes() for path in paths if path.is_file()
    }
    with atomic_write(file) as draft, explaining(file):
        copy_database(database, draft)
        attach_files(draft, files)
        with closing(open_for_reading(draft)) as db:
            return span(db)[1]


def restore(site: Site, file: Path) -> Restored:
    """Replaces the store, which stays as it is if anything fails."""
    database = site.data / DATABASE_NAME
    if not file.is_file():
        raise PasserbyError(f"{file} is not a file: name one that `passerby backup` wrote")
    if (site.data / MANIFEST).exists():
        raise PasserbyError(f"{site.data} is a replay's output: give --data a hub's folder")
    try:
        check_database(file)
    except PasserbyError as error:
        cause = str(error).rpartition(": ")[0] or error  # its advice is for a hub's own store
        raise PasserbyError(f"{cause}: nothing was restored") from None
    with _stopped(site.data), closing(Ledger(site.data)) as ledger:
        erasures = _erasures_in_force(database, ledger)
        with replacing(database) as draft, explaining(database):
            copy_database(file, draft)
            files = detach_files(draft)
            with closing(open_for_writing(draft)) as db:
                last, counters = span(db)[1], ledger.skip_ahead(db, time.time())
            with closing(Hub(draft, Model.load(), site.matching, convert=False)) as hub:
                forgotten = None if erasures is None else erase_again(hub, erasures, time.time())
        with closing(open_for_writing(database)) as db:
            ledger.open(db)
        return Restored(last, counters.seq + 1, forgotten, _put_back(site.data, files))


def repair(data: Path) -> dict[str, int | None] | None:
    """Returns the rows lost, as `salvage` does; None if the store was sound."""
    database = database_in(data)
    with _stopped(data):
        with suppress(PasserbyError):
            check_database(database)
            return None
        try:
            with replacing(database) as draft:
                return salvage(database, draft)
        except sqlite3.OperationalError as error:
            raise PasserbyError(explain(database, error)) from None


@contextmanager
def _stopped(data: Path) -> Iterator[None]:
    try:
        lock = lock_store(data)
    except HubRunning:
        raise PasserbyError(f"a hub or `passerby view` is using {data}: stop it first") from None
    try:
        yield
    finally:
        lock.release()


def _erasures_in_force(database: Path, ledger: Ledger) -> list[Erasure] | None:
    """Also tells the ledger how far that store got: one of format 1 has kept no ledger."""
    with suppress(PasserbyError, sqlite3.DatabaseError), closing(open_for_reading(database)) as db:
        ledger.issued = ledger.issued.at_least(Counters.of(db))
        return erasures_of(db)
    return None


def _put_back(data: Path, files: dict[str, bytes]) -> list[str]:
    """Only what the folder lacks, so that no revoked key or token comes back."""
    missing = {name for name in SIDE_FILES if not (data / name).exists()}
    restored = set()
    for name, content in files.items():
        top, _, inner = name.partition("/")
        if top in missing and Path(inner).name == inner != "..":
            make_folder((data / name).parent)
            write_private(data / name, content)
            restored.add(top)
    return sorted(restored)
