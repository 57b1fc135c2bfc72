"""Copies a database, even while a hub writes to it. A backup is such a copy, with a few files."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from passerby_hub.store.database import connect, explain, open_as_stored
from passerby_shared.errors import PasserbyError


def copy_database(source: Path, target: Path) -> None:
    """As of one moment, and without free pages. `target` is absent or empty."""
    target.touch(0o600)
    with closing(open_as_stored(source)) as db:
        try:
            db.execute("VACUUM INTO ?", (str(target.absolute()),))
        except sqlite3.DatabaseError as error:
            writing = isinstance(error, sqlite3.OperationalError)
            raise PasserbyError(explain(target if writing else source, error)) from None


def attach_files(backup: Path, files: Mapping[str, bytes]) -> None:
    with closing(connect(backup)) as db, db:
        db.execute("DROP TABLE IF EXISTS files")
        db.execute("CREATE TABLE files (name TEXT PRIMARY KEY, content BLOB NOT NULL)")
        db.executemany("INSERT INTO files VALUES (?, ?)", files.items())


def detach_files(backup: Path) -> dict[str, bytes]:
    """Takes them out of it. A plain copy of a database has none."""
    with closing(connect(backup)) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS files (name, content)")
        files = dict(db.execute("SELECT name, content FROM files"))
        db.execute("DROP TABLE files")
    return files
