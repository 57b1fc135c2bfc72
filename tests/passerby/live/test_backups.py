"""Whichever way a store is put back, no cursor skips an event and no number is issued twice."""

import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from typer.testing import CliRunner

from passerby import subscribe
from passerby.cli import app
from passerby_hub.store.database import check_database
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.client import HubAway


def run(data, *arguments):
    command = [*map(str, arguments), "--data", str(data)]
    return CliRunner().invoke(app, command, catch_exceptions=False).output


@pytest.fixture
def see(live_hub, speaker):
    def see(*people):
        for person in people:
            door = speaker(live_hub.site, f"door {person}", spool=f"at {time.time()}")
            door.deliver(door.track(person), leaving=True)

    return see


def by_command(data, copy):
    run(data, "restore", copy.with_suffix(".backup"))


def on_a_new_disk(data, copy):
    shutil.rmtree(data)
    by_command(data, copy)


def the_database_by_hand(data, copy):
    shutil.copyfile(copy / "hub.db", data / "hub.db")


def the_backup_by_hand(data, copy):
    shutil.copyfile(copy.with_suffix(".backup"), data / "hub.db")


def the_folder_by_hand(data, copy):
    shutil.copytree(copy, data, dirs_exist_ok=True)


@pytest.mark.parametrize(
    "put_back",
    [by_command, on_a_new_disk, the_database_by_hand, the_backup_by_hand, the_folder_by_hand],
)
def test_a_store_put_back_twice_reuses_no_number(live_hub, see, tmp_path, caplog, put_back):
    copy = tmp_path / "copy"
    see(1, 2)
    kept = live_hub.events()
    run(live_hub.data, "backup", copy.with_suffix(".backup"))
    live_hub.stop()
    shutil.copytree(live_hub.data, copy)
    live_hub.start()
    see(3, 4)
    told = live_hub.events()
    assert [event.seq for event in told] == list(range(1, len(told) + 1))
    for person in (5, 6):
        live_hub.stop()
        put_back(live_hub.data, copy)
        live_hub.start()
        assert live_hub.events(after=told[-1].seq) == []
        see(person)
        new = live_hub.events(after=told[-1].seq)
        assert live_hub.events() == kept + new and len(new) >= 2
        for name in ("seq", "track", "person"):
            assert min(getattr(e, name) for e in new) > max(getattr(e, name) for e in told)
        told += new
    assert ("put back from a backup" in caplog.text) == put_back.__name__.endswith("by_hand")


def test_a_subscriber_ahead_of_the_backup_waits_and_does_not_spin(live_hub, see, tmp_path):
    run(live_hub.data, "backup", tmp_path / "backup")
    see(1)
    live_hub.stop()
    run(live_hub.data, "restore", tmp_path / "backup")
    live_hub.start()
    assert not live_hub.server.wait(2, 0)
    with subscribe(data=live_hub.data, after=2, timeout=10) as events:
        see(2)
        assert next(iter(events)).camera == "door 2"


def test_whoever_was_forgotten_after_the_backup_stays_forgotten(live_hub, see, tmp_path):
    see(1, 2, 3)
    [(picture,)] = live_hub.rows("SELECT embedding FROM sightings WHERE track = 1 LIMIT 1")
    run(live_hub.data, "backup", tmp_path / "backup")
    run(live_hub.data, "forget", 1)
    run(live_hub.data, "forget", "--from", "2020-01-01", "--to", "now", "--camera", "door 2")
    live_hub.stop()
    assert "forgotten since: 2" in run(live_hub.data, "restore", tmp_path / "backup")
    assert live_hub.rows("SELECT camera FROM tracks") == [("door 3",)]
    assert picture[:32] not in (live_hub.data / "hub.db").read_bytes()


def test_keys_come_back_on_a_new_disk_but_a_revoked_one_does_not(live_hub, tmp_path):
    live_hub.enrol("gate", "gate")
    backup, hub_key = tmp_path / "backup", live_hub.keyring.hub_key()
    run(live_hub.data, "backup", backup)
    live_hub.stop()
    live_hub.keyring.revoke("gate")
    run(live_hub.data, "restore", backup)
    assert not live_hub.keyring.grants()
    shutil.rmtree(live_hub.data)
    assert "keys" in run(live_hub.data, "restore", backup)
    assert live_hub.keyring.hub_key() == hub_key and live_hub.keyring.grants()
    assert not any(path.stat().st_mode & 0o077 for path in (backup, *live_hub.data.rglob("*")))
    assert hub_key.secret.encode() not in (live_hub.data / "hub.db").read_bytes()


def test_a_mistake_changes_neither_the_store_nor_a_backup(live_hub, see, tmp_path):
    see(1)
    backup, junk, cut = (tmp_path / name for name in ("backup", "junk", "cut"))
    run(live_hub.data, "backup", backup)
    junk.write_text("Not a database at all. " * 20)
    cut.write_bytes(backup.read_bytes()[: backup.stat().st_size // 2])
    for command, file, complaint in (
        ("backup", backup, "exists"),
        ("backup", tmp_path / "no" / "folder", "folder that exists"),
        ("restore", backup, "stop it first"),
        ("restore", junk, "not a passerby database.*nothing was restored"),
        ("restore", cut, "damaged: nothing was restored"),
        ("restore", tmp_path / "absent", "not a file"),
    ):
        with pytest.raises(PasserbyError, match=complaint):
            run(live_hub.data, command, file)
    assert len(live_hub.events()) == 2
    check_database(backup)


@pytest.mark.parametrize("replaced", [False, True])
def test_nothing_is_acknowledged_into_a_deleted_store(live_hub, see, tmp_path, caplog, replaced):
    see(1)
    run(live_hub.data, "backup", tmp_path / "backup")
    see(2)
    (live_hub.data / "hub.db").unlink()
    if replaced:
        shutil.copy(tmp_path / "backup", live_hub.data / "hub.db")
    with pytest.raises(HubAway, match="deleted or replaced"):
        see(3)
    live_hub._stop.set()
    live_hub._thread.join()
    live_hub.server.__exit__()
    live_hub.start()
    see(4)
    assert [camera for (camera,) in live_hub.rows("SELECT camera FROM tracks")] == [
        *["door 1"] * replaced,
        "door 4",
    ]
    assert ("put back" if replaced else "was missing") in caplog.text


def test_an_emptied_store_is_not_taken_for_a_new_one(live_hub):
    live_hub.stop()
    (live_hub.data / "hub.db").write_bytes(b"")
    with pytest.raises(PasserbyError, match=r"is empty.*passerby restore"):
        live_hub.start()


def test_a_zeroed_page_is_named_and_repaired(live_hub, see):
    see(1, 2)
    live_hub.stop()
    database = live_hub.data / "hub.db"
    with closing(sqlite3.connect(database)) as db:
        [(page,)] = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'persons'")
    with database.open("r+b") as file:
        file.seek((page - 1) * 8192)
        file.write(bytes(8192))
    for attempt in live_hub.start, lambda: check_database(database):
        with pytest.raises(PasserbyError, match=r"is damaged.*passerby repair"):
            attempt()
    assert "Repaired" in run(live_hub.data, "repair")
    assert "sound" in run(live_hub.data, "repair")
    live_hub.start()
    assert len(live_hub.server.call(lambda hub, _: hub.state.gallery.persons)) == 2
