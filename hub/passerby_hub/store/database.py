"""Opens the database, and refuses a file that is not one of ours or is damaged."""

import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from passerby_hub.store.migration import FORMAT_VERSION, SCHEMA, add_views, migrate
from passerby_shared.errors import PasserbyError, check_format
from passerby_shared.private import atomic_write

DATABASE_NAME = "hub.db"  # in a hub's data folder, and in a replay's output folder
APPLICATION_ID = 0x50425952  # "PBYR"
NEW_FILE = f"""PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL;
               PRAGMA application_id = {APPLICATION_ID};"""
CACHE_KIB = 16_000  # of the writer: with SQLite's 2,000, a few batches' crops push the indexes out
_AFRESH = "put a backup in its place with `passerby restore`, or delete it to start afresh"


def connect(target: Path | str, uri: bool = False) -> sqlite3.Connection:
    """Zeroes whatever it vacates, which only some builds of SQLite do unasked. Otherwise even a
    page that splits keeps copies of its rows, which no later delete reaches."""
    db = sqlite3.connect(target, uri=uri, check_same_thread=False)
    db.execute("PRAGMA secure_delete = ON")
    return db


def open_for_writing(path: Path | None, durable: bool = True) -> sqlite3.Connection:
    """Creates or migrates the database. When `durable`, a commit survives a power cut. With no
    path, SQLite keeps it in a nameless file, which is gone however the process ends."""
    if path and path.exists():
        open_as_stored(path).close()
    elif path:
        with replacing(path) as draft, closing(connect(draft)) as db:
            _create_tables(db)
    db = connect(path or "")
    try:
        if not path:
            _create_tables(db)
        db.execute("PRAGMA journal_mode = WAL")
        db.execute(f"PRAGMA cache_size = {-CACHE_KIB}")
        db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
        if (version := _version(db)) < FORMAT_VERSION:
            migrate(db, version)
        db.execute("PRAGMA foreign_keys = ON")
    except BaseException:
        db.close()
        raise
    return db


def open_for_reading(path: Path) -> sqlite3.Connection:
    """An older format reads as the current one, and stays as it is on disk."""
    db = open_as_stored(path)
    if (version := _version(db)) < FORMAT_VERSION:
        add_views(db, version)
    return db


def open_as_stored(path: Path) -> sqlite3.Connection:
    """Read-only, with the tables of the file's own format."""
    if path.is_file() and not path.stat().st_size:
        raise PasserbyError(f"{path} is empty, and all that it held is lost: {_AFRESH}")
    try:
        # On a read-only disk SQLite cannot make the journal's index, and has no need of one.
        frozen = not (os.access(path.parent, os.W_OK) or Path(f"{path}-wal").exists())
        uri = f"{path.resolve().as_uri()}?mode=ro&immutable={frozen:d}"
        db = connect(uri, uri=True)
    except sqlite3.DatabaseError as error:
        raise PasserbyError(f"cannot open {path}: {error}") from None
    try:
        with explaining(path):
            if db.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
                raise PasserbyError(f"{path} is not a passerby database")
            check_format(path, _version(db), FORMAT_VERSION)
            db.execute("SELECT count(*) FROM sqlite_master")
    except PasserbyError:
        db.close()
        raise
    return db


def check_database(path: Path) -> None:
    """Reads every page. Raises PasserbyError, with what to do, unless all are sound."""
    with closing(open_as_stored(path)) as db, explaining(path):
        if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise PasserbyError(_damaged(path))


def explain(path: Path, error: Exception) -> str:
    """What an error from SQLite or from the disk means, and what to do."""
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_CORRUPT:
            return _damaged(path)
        case sqlite3.SQLITE_NOTADB:
            return f"{path} is not a passerby database, or its start is damaged: {_AFRESH}"
        case sqlite3.SQLITE_FULL:
            return f"cannot write to {path} ({error}): free some room"
    return f"cannot use {path} ({error}): check its disk"


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise  # our mistakes, not the file's
    except sqlite3.DatabaseError as error:
        raise PasserbyError(explain(path, error)) from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """`atomic_write` for a database. SQLite would apply an old journal to the new file."""
    _delete_journal(path.with_name(f"{path.name}.new"))
    with atomic_write(path) as draft:
        yield draft
        _delete_journal(path)


def drop_foreign_journal(path: Path) -> None:
    """After a crash, a backup that was copied over the database by hand lies beside the old one's
    journal. Only a backup's header says that it has no write-ahead log."""
    with path.open("rb") as file:
        if file.read(20)[18:] == b"\1\1":
            _delete_journal(path)


def _delete_journal(path: Path) -> None:
    for suffix in ("-wal", "-shm"):
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def _damaged(path: Path) -> str:
    return (
        f"{path} is damaged: stop the hub, then keep what can be read with `passerby repair`, "
        "or go back to a backup with `passerby restore`"
    )


def _version(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def _create_tables(db: sqlite3.Connection) -> None:
    db.executescript(
        f"""{NEW_FILE} BEGIN; PRAGMA user_version = {FORMAT_VERSION};
        {SCHEMA}
        INSERT INTO hub (id) VALUES ('{secrets.token_hex(8)}'); COMMIT;"""
    )
