"""What a running hub asks of its store about itself."""

import sqlite3


def cameras_with_open_tracks(db: sqlite3.Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT DISTINCT camera FROM tracks WHERE NOT ended")]


def gallery_size(db: sqlite3.Connection) -> int:
    return db.execute("SELECT count(*) FROM persons WHERE in_gallery").fetchone()[0]


def database_bytes(db: sqlite3.Connection) -> int:
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return db.execute(query).fetchone()[0]
