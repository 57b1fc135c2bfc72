"""What the page asks of the database. Each answer takes a bounded number of rows."""

import sqlite3


def begin_snapshot(db: sqlite3.Connection) -> None:
    """From now until it is closed, the connection sees one state of the store."""
    db.execute("BEGIN")
