"""Copies every row that can still be read out of a damaged database, and counts the rest."""

import secrets
import sqlite3
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from passerby_hub.store.database import NEW_FILE, connect, open_as_stored

LAST_ROWID = 1 << 62
FILLED_BY_TRIGGERS = {"best_embeddings"}
# Each makes one table agree with the others again.
REPAIRS = (
    """INSERT INTO hub (id, last_seq, last_track, last_person)
       SELECT :id, (SELECT coalesce(max(seq), 0) FROM events),
              (SELECT coalesce(max(id), 0) FROM tracks),
              (SELECT coalesce(max(person), 0) FROM tracks)
       WHERE NOT EXISTS (SELECT 1 FROM hub)""",
    "DELETE FROM persons WHERE id NOT IN (SELECT person FROM tracks)",
    """INSERT OR IGNORE INTO persons (id, first_seen, last_seen, novelty, in_gallery)
       SELECT person, min(started), max(last_seen), 1,
              max(NOT ended OR id IN (SELECT track FROM vectors)) FROM tracks GROUP BY person""",
)


def salvage(source: Path, target: Path) -> dict[str, int | None]:
    """Writes a sound database of the same format to the empty file `target`. Returns the rows
    lost by table, counting those that depended on a lost one; None where nothing tells how many."""
    with closing(open_as_stored(source)) as old, closing(connect(target)) as new:
        query = "SELECT type, name, sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%'"
        objects = old.execute(query).fetchall()
        [(version,)] = old.execute("PRAGMA user_version")
        statements = ";".join(sql for _, _, sql in objects)
        new.executescript(f"{NEW_FILE} PRAGMA user_version = {version}; {statements}")
        tables = [n for kind, n, _ in objects if kind == "table" and n not in FILLED_BY_TRIGGERS]
        held = {}
        with new:
            for table in ("sqlite_sequence", *tables):
                reader = _TableReader(old, table)
                for row in reader:
                    with suppress(sqlite3.IntegrityError):  # garbled, or read twice
                        new.execute(f"INSERT INTO {table} VALUES ({_placeholders(row)})", row)
                held[table] = _count_by_index(old, table) if reader.damaged else _count(new, table)
            for table in tables:
                _delete_orphans(new, table)
            for statement in REPAIRS:
                new.execute(statement, {"id": secrets.token_hex(8)})
        lost = {t: None if (n := held[t]) is None else n - _count(new, t) for t in tables}
    return {table: count for table, count in lost.items() if count != 0}


class _TableReader:
    """One row at a time, in order of key, stepping over what cannot be read."""

    def __init__(self, db: sqlite3.Connection, table: str) -> None:
        self.damaged = False
        self._db, self._table = db, table
        query = "SELECT info.name FROM pragma_index_info(?) info ORDER BY seqno"
        self._key = [f'"{name}"' for (name,) in db.execute(query, (table,))] or ["rowid"]

    def __iter__(self) -> Iterator[tuple]:
        yield from self._scan(None)
        if self.damaged and self._key != ["rowid"]:  # no key can be guessed: start at the far end
            yield from self._scan(None, backwards=True)

    def _scan(self, key: tuple | None, backwards: bool = False) -> Iterator[tuple]:
        while True:
            try:
                row = self._next(key, backwards)
            except sqlite3.DatabaseError:
                self.damaged = True
                if self._key != ["rowid"] or not (key := self._past_damage(key[0] if key else -1)):
                    return
                continue
            if row is None:
                return
            key = row[: len(self._key)]
            yield row[len(self._key) :]

    def _next(self, key: tuple | None, backwards: bool = False) -> tuple | None:
        columns = ", ".join(self._key)
        where = (
            f"WHERE ({columns}) {'<' if backwards else '>'} ({_placeholders(key)})" if key else ""
        )
        if key and self._key == ["rowid"]:  # ">" would look on the page of the row before
            where = "WHERE rowid >= ? + 1"
        order = ", ".join(f"{column} DESC" for column in self._key) if backwards else columns
        query = f"SELECT {columns}, * FROM {self._table} {where} ORDER BY {order} LIMIT 1"
        return self._db.execute(query, key or ()).fetchone()

    def _past_damage(self, bad: int) -> tuple[int] | None:
        """The lowest rowid above `bad` that can be read after, by galloping and then bisection."""
        step = 1
        while not self._reads_after(bad + step):
            bad, step = bad + step, 2 * step
            if bad + step > LAST_ROWID:
                return None
        return (bad + bisect_left(range(bad, bad + step), True, key=self._reads_after),)

    def _reads_after(self, rowid: int) -> bool:
        with suppress(sqlite3.DatabaseError):
            self._next((rowid,))
            return True
        return False


def _delete_orphans(db: sqlite3.Connection, table: str) -> None:
    query = """SELECT "table", group_concat('"' || "from" || '"')
               FROM pragma_foreign_key_list(?) GROUP BY id"""
    for parent, columns in db.execute(query, (table,)).fetchall():
        keys = db.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", (parent,))
        key = ", ".join(name for (name,) in keys)
        db.execute(f"DELETE FROM {table} WHERE ({columns}) NOT IN (SELECT {key} FROM {parent})")


def _count_by_index(db: sqlite3.Connection, table: str) -> int | None:
    """An index has an entry for each row, on pages of its own."""
    query = """SELECT list.name, info.name FROM pragma_index_list(?) list,
               pragma_index_info(list.name) info WHERE NOT partial AND seqno = 0"""
    for index, column in db.execute(query, (table,)).fetchall():
        with suppress(sqlite3.DatabaseError):
            rows = db.execute(f'SELECT "{column}" FROM {table} INDEXED BY {index}')
            return sum(1 for _ in rows)
    return None


def _count(db: sqlite3.Connection, table: str) -> int:
    return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def _placeholders(values: tuple) -> str:
    return ",".join("?" * len(values))
