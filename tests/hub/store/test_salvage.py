import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from random import Random

import pytest

from passerby_hub.hub import Hub
from passerby_hub.store.database import check_database
from passerby_hub.store.salvage import FILLED_BY_TRIGGERS, salvage
from passerby_shared.config.rules import Rules
from passerby_shared.errors import PasserbyError
from tests.fixtures.stage import Stage, shipped

PAGE = 8192
FORMAT_1 = Path(__file__).parents[2] / "samples" / "hub-1.db"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    stage = Stage(tmp_path_factory.mktemp("sound") / "hub.db")
    for n in range(90):
        stage.visit("abc"[n % 3], 5 * n, n // 3, stay=1)
    stage.play(settle=2).hub.judge(1, 90, True, 999)
    stage.hub.close()
    return stage.path


def rows_of(path):
    with closing(sqlite3.connect(path)) as db:
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {table: set(db.execute(f"SELECT * FROM {table}")) for (table,) in tables}


def with_zeroed(source, pages, folder):
    damaged = Path(shutil.copy(source, folder / "damaged"))
    with damaged.open("r+b") as file:
        for page in pages:
            file.seek((page - 1) * PAGE)
            file.write(bytes(PAGE))
    return damaged


def pages_holding(path, text):
    content = path.read_bytes()
    return [n + 1 for n in range(len(content) // PAGE) if text in content[n * PAGE :][:PAGE]]


def test_only_the_events_on_zeroed_pages_are_lost_and_they_are_counted(sound, tmp_path):
    pages = pages_holding(sound, b'{"version"')[1:4:2]
    held = sum(sound.read_bytes()[(n - 1) * PAGE :][:PAGE].count(b'{"version"') for n in pages)
    assert salvage(with_zeroed(sound, pages, tmp_path), tmp_path / "saved") == {"events": held}
    before, after = rows_of(sound), rows_of(tmp_path / "saved")
    assert len(before.pop("events") - after.pop("events")) == held > 20 and before == after


@pytest.mark.parametrize("old", [False, True])
def test_whichever_page_is_zeroed_a_hub_opens_on_what_is_left(sound, tmp_path, old):
    source = FORMAT_1 if old else sound
    with closing(sqlite3.connect(source)) as db:
        query = "SELECT rootpage FROM sqlite_master WHERE name IN ('hub', 'tracks', 'labels')"
        roots = [page for (page,) in db.execute(query)]
    before, repaired = rows_of(source), 0
    for page in {*roots, *Random(0).sample(range(3, source.stat().st_size // PAGE), 5)}:
        saved = tmp_path / f"{page}.db"
        with suppress(PasserbyError):  # the page was one of the schema's own
            lost = salvage(with_zeroed(source, [page], tmp_path), saved)
            repaired += 1
        if saved.exists():
            check_database(saved)
            after = rows_of(saved)
            for table in after.keys() - {"sqlite_sequence", *FILLED_BY_TRIGGERS}:
                assert lost.get(table, 0) in (len(before[table]) - len(after[table]), None)
            with closing(Hub(saved, shipped(), Rules(), durable=False)) as hub:
                hub.finish()
                assert not hub.db.execute("PRAGMA foreign_key_check").fetchall()
    assert repaired > len(roots)
