"""Opens the database, and refuses a file that is not one of ours."""

import secrets
import sqlite3
from contextlib import closing
from pathlib import Path

from passerby_hub.store.migration import FORMAT_VERSION, SCHEMA, add_views, migrate
from passerby_shared.errors import PasserbyError
from passerby_shared.formats import check_format
from passerby_shared.private import atomic_write

DATABASE_NAME = "hub.db"  # in a hub's data folder, and in a replay's output folder
APPLICATION_ID = 0x50425952  # "PBYR"


def open_for_writing(path: Path | None, durable: bool = True) -> sqlite3.Connection:
    """Creates or migrates the database. When `durable`, a commit survives a power cut. With no
    path, SQLite keeps it in a nameless file, which is gone however the process ends."""
    if path and path.exists():
        open_for_reading(path).close()
    elif path:
        with atomic_write(path) as draft, closing(sqlite3.connect(draft)) as db:
            _create_tables(db)
    db = sqlite3.connect(path or "", check_same_thread=False)
    if not path:
        _create_tables(db)
    db.execute("PRAGMA journal_mode = WAL")
    db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
    db.execute("PRAGMA secure_delete = ON")
    [(version,)] = db.execute("PRAGMA user_version")
    if version < FORMAT_VERSION:
        migrate(db, version)
    db.execute("PRAGMA foreign_keys = ON")
    return db


def open_for_reading(path: Path) -> sqlite3.Connection:
    """An older format reads as the current one, and stays as it is on disk."""
    try:
        uri = f"{path.resolve().as_uri()}?mode=ro"
        db = sqlite3.connect(uri, uri=True, check_same_thread=False)
        [(application,)] = db.execute("PRAGMA application_id")
        [(version,)] = db.execute("PRAGMA user_version")
    except sqlite3.DatabaseError as error:
        raise PasserbyError(f"cannot open {path}: {error}") from None
    try:
        if application != APPLICATION_ID:
            raise PasserbyError(f"{path} is not a passerby database")
        check_format(path, version, FORMAT_VERSION)
        if version < FORMAT_VERSION:
            add_views(db, version)
    except PasserbyError:
        db.close()
        raise
    return db


def _create_tables(db: sqlite3.Connection) -> None:
    db.executescript(
        f"""
        PRAGMA page_size = 8192;
        PRAGMA auto_vacuum = INCREMENTAL;
        BEGIN;
        PRAGMA application_id = {APPLICATION_ID};
        PRAGMA user_version = {FORMAT_VERSION};
        {SCHEMA}
        INSERT INTO hub (id) VALUES ('{secrets.token_hex(8)}');
        COMMIT;
        """
    )
