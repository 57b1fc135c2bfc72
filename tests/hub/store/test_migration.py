import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from passerby_hub.hub import Hub
from passerby_hub.store import migration
from passerby_hub.store.answers import Answer, list_answers
from passerby_hub.store.database import open_for_reading, open_for_writing
from passerby_hub.store.persons import persons_of
from passerby_shared.config.rules import Rules
from tests.fixtures.stage import shipped

FORMAT_1 = Path(__file__).parents[2] / "samples" / "hub-1.db"


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copy(FORMAT_1, tmp_path))


def layout(db):
    """What SQLite makes of the schema, without the comments in its text."""
    names = db.execute("SELECT type, name FROM sqlite_master")
    pragmas = {"table": ("table_xinfo", "foreign_key_list"), "index": ("index_xinfo",)}
    return {
        name: [
            db.execute(f"PRAGMA {pragma}({name})").fetchall() for pragma in pragmas.get(kind, ())
        ]
        for kind, name in names.fetchall()
    }


def contents(db, tables):
    return {t: sorted(db.execute(f"SELECT * FROM {t}").fetchall(), key=repr) for t in tables}


def tables_of(db):
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'sqlite_sequence'"
    return [name for (name,) in db.execute(query)]


@pytest.mark.parametrize("version", range(1, migration.FORMAT_VERSION + 1))
def test_each_format_opens_with_the_layout_of_a_new_database(tmp_path, version):
    """Fails if schema.sql changes and FORMAT_VERSION does not."""
    old = Path(shutil.copy(FORMAT_1.with_name(f"hub-{version}.db"), tmp_path))
    with closing(open_for_writing(old)) as db, closing(open_for_writing(tmp_path / "new")) as new:
        assert layout(db) == layout(new)
        assert db.execute("PRAGMA user_version").fetchone() == (migration.FORMAT_VERSION,)
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not db.execute("PRAGMA foreign_key_check").fetchall()


def test_migration_keeps_every_row(old):
    with closing(sqlite3.connect(old)) as db:
        before = contents(db, tables_of(db))
    with closing(open_for_writing(old)) as db:
        after = contents(db, before)
    for table, rows in before.items():
        assert sorted((row[: len(rows[0])] for row in after[table]), key=repr) == rows, table


def test_a_reader_sees_what_migration_would_give_and_changes_nothing(old, tmp_path):
    with closing(open_for_writing(Path(shutil.copy(old, tmp_path / "copy")))) as db:
        migrated = contents(db, tables_of(db))
    with closing(open_for_reading(old)) as db:
        assert contents(db, migrated) == migrated
    assert old.read_bytes() == FORMAT_1.read_bytes()


def test_a_migration_that_fails_leaves_the_old_format_whole(old, monkeypatch):
    with closing(sqlite3.connect(old)) as db:
        before = layout(db), contents(db, tables_of(db))
    monkeypatch.setitem(migration.DERIVED[1], "routes.transit_times", "NULL")
    with pytest.raises(sqlite3.IntegrityError):
        open_for_writing(old)
    with closing(sqlite3.connect(old)) as db:
        assert (layout(db), contents(db, tables_of(db))) == before
        assert db.execute("PRAGMA user_version").fetchone() == (1,)


def test_an_operators_join_in_format_1_is_listed_marked_and_can_be_reversed(old):
    with closing(sqlite3.connect(old)) as db, db:  # as format 1 stored a join of persons
        query = "SELECT person, min(id) FROM tracks GROUP BY person"
        (kept, first), (merged, second) = db.execute(query).fetchmany(2)
        db.execute("UPDATE tracks SET person = ? WHERE person = ?", (kept, merged))
        db.execute("UPDATE tracks SET probability = 1.0 WHERE id = ?", (second,))
        db.execute("DELETE FROM persons WHERE id = ?", (merged,))
        db.execute("INSERT INTO labels VALUES (?, ?, 1)", (first, second))
    with closing(Hub(old, shipped(), Rules())) as hub:
        marked = hub.db.execute("SELECT id, probability FROM tracks WHERE by_operator")
        assert marked.fetchall() == [(second, None)]
        assert list_answers(hub.db, 99, 99) == [Answer(1, None, first, second, True, None)]
        hub.judge(first, second, False, 0)
        assert len(set(persons_of(hub.db, [first, second]).values())) == 2


def test_format_1s_departures_have_waited_until_its_last_track(old):
    """Or else its links would be divided by no waiting time, and every route would seem sure."""
    with closing(Hub(old, shipped(), Rules())) as hub:
        [(latest,)] = hub.db.execute("SELECT max(started) FROM tracks")
        departures = hub.state.routes.departures.values()
        assert {each.last for each in departures if each.count} == {latest}
