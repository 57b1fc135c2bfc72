"""Gives an older database the layout of schema.sql: on disk for a writer, by views for a reader.

Both are worked out by comparing the database with the schema, so the layout is written only there.
A table that an older format lacks starts empty, and a column takes its default, unless DERIVED
says otherwise. A table whose columns changed is copied, which needs as much free disk again.
"""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

FORMAT_VERSION = 2
SCHEMA = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")

_JOINED_BY_OPERATOR = """probability IS 1.0 AND person IN (
    SELECT t.person FROM main.labels JOIN main.tracks t ON t.id = track WHERE same
) AND NOT EXISTS (SELECT 1 FROM main.events e WHERE e.track = tracks.id AND type = 'match'
                  AND json_extract(json, '$.probability') = 1)"""
# By older format: "table.column" -> an expression over the old row, or "table" -> a SELECT of all
# its columns. Name other tables as main.NAME.
DERIVED: dict[int, dict[str, str]] = {
    1: {
        "best_embeddings": """SELECT track, embedding FROM main.sightings WHERE id IN (
            SELECT id FROM (SELECT id, max(quality) FROM main.sightings GROUP BY track)
        ) AND embedding IS NOT NULL""",
        "answers": """SELECT row_number() OVER (ORDER BY track, other), track, other, NULL, NULL
                      FROM main.labels""",
        # Format 1 wrote exactly 1 for an operator's link, in place of the hub's own figure.
        "tracks.by_operator": _JOINED_BY_OPERATOR,
        "tracks.probability": f"CASE WHEN NOT ({_JOINED_BY_OPERATOR}) THEN probability END",
        # It named only its model. This is the one that shipped with it, and that one's embedder.
        "tracks.embedder": """(SELECT 'c18de8eefaf62b32' FROM main.hub
                               WHERE model = '25b7a4f028524ac6')""",
        "marks.downtime": "doubted",
        "marks.probation": "trial",
        "routes.transit_times": "lapses",
        "overlaps.correspondences": "footprints",
    },
}


@dataclass(frozen=True)
class _Layout:
    tables: dict[str, str]  # name -> its CREATE statement
    attachments: set[tuple[str, str, str]]  # indexes and triggers: kind, name, CREATE statement
    defaults: dict[str, dict[str, str]]  # table -> each column in order -> its default, as SQL


def migrate(db: sqlite3.Connection, version: int) -> None:
    """One transaction: cut short, it leaves the old format whole. Foreign keys must be off."""
    current = _current_layout()
    with db:
        db.execute("BEGIN IMMEDIATE")
        queries, old = _changed_tables(db, version), _layout(db)
        for table, query in queries.items():
            db.execute(f"CREATE TABLE new_{table} AS {query}")
        for table in old.tables.keys() - (current.tables.keys() - queries):
            db.execute(f"DROP TABLE {table}")
        for table in queries:
            db.execute(current.tables[table])
            db.execute(f"INSERT INTO {table} SELECT * FROM new_{table}")
            db.execute(f"DROP TABLE new_{table}")
        kept = _layout(db).attachments
        for kind, name, _ in sorted(kept - current.attachments):
            db.execute(f"DROP {kind} {name}")
        for _, _, statement in sorted(current.attachments - kept):
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def add_views(db: sqlite3.Connection, version: int) -> None:
    """Temporary views shadow the tables that differ, for this connection alone."""
    for table, query in _changed_tables(db, version).items():
        columns = ", ".join(f'"{name}"' for name in _current_layout().defaults[table])
        db.execute(f"CREATE TEMP VIEW {table} ({columns}) AS {query}")


def _changed_tables(db: sqlite3.Connection, version: int) -> dict[str, str]:
    """For each table that is new or has other columns, a query for its rows in today's layout."""
    old, derived, queries = _layout(db).defaults, DERIVED[version], {}
    for table, defaults in _current_layout().defaults.items():
        had = old.get(table, {})
        if list(had) == list(defaults):
            continue
        values = ", ".join(
            derived.get(f"{table}.{name}", f'"{name}"' if name in had else default)
            + f' AS "{name}"'
            for name, default in defaults.items()
        )
        rows = f"FROM main.{table}" if had else "WHERE 0"
        queries[table] = derived.get(table, f"SELECT {values} {rows}")
    return queries


@cache
def _current_layout() -> _Layout:
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(SCHEMA)
        return _layout(db)


def _layout(db: sqlite3.Connection) -> _Layout:
    query = "SELECT type, name, sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%'"
    objects = db.execute(query).fetchall()
    tables = {name: statement for kind, name, statement in objects if kind == "table"}
    query = "SELECT name, coalesce(dflt_value, 'NULL') FROM pragma_table_info(?, 'main')"
    defaults = {table: dict(db.execute(query, (table,))) for table in tables}
    return _Layout(tables, {row for row in objects if row[0] != "table"}, defaults)
