import signal
import time
from datetime import UTC, datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from typer.testing import CliRunner

from passerby.cli import app
from passerby.replay.folder import workspace
from passerby_edge.transport.backlog import Backlog
from passerby_hub.store.backup import copy_database
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.events import Forgotten, fold
from passerby_shared.protocol.messages import Sighting, decode
from passerby_shared.protocol.requests import Health

START = int(time.time()) - 3000


def forget(hub, *arguments):
    command = ["forget", "--data", str(hub.data), *map(str, arguments)]
    return CliRunner().invoke(app, command, catch_exceptions=False).output


def between(start, end):
    start, end = (datetime.fromtimestamp(START + at, UTC).isoformat() for at in (start, end))
    return "--from", start, "--to", end


def traces(messages):
    """Bytes that only these sightings have."""
    bodies = [decode(data).body for _, data in messages]
    return [body.embedding[:32] for body in bodies if isinstance(body, Sighting)]


def on_disk(folder, needles):
    files = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    return sum(any(needle in content for content in files) for needle in needles)


@pytest.fixture
def live_hub(start_hub):
    apart = [{"between": [camera, "yard"], "never": True} for camera in ("door", "hall")]
    return start_hub(matching={"routes": apart})


@pytest.fixture
def visited(live_hub, speaker):
    """One person goes from door to hall, and later another is in the yard."""
    door, hall, yard = (speaker(live_hub.site, name) for name in ("door", "hall", "yard"))
    tracks = door.track(1, START), hall.track(1, START + 10), yard.track(2, START + 1000)
    for camera, messages in zip((door, hall, yard), tracks, strict=True):
        camera.deliver(messages)
    assert fold(live_hub.events()) == {1: 1, 2: 1, 3: 3}
    return tracks


@pytest.mark.parametrize("running", [True, False])
def test_a_forgotten_person_leaves_no_byte_behind(live_hub, visited, running):
    vectors = [vector[:32] for (vector,) in live_hub.rows("SELECT vector FROM vectors LIMIT 2")]
    stamp = datetime.fromtimestamp(START, UTC).strftime("%Y-%m-%dT%H:%M:%S").encode()
    theirs = [*traces(visited[0] + visited[1]), *vectors, stamp]
    assert on_disk(live_hub.data, theirs) >= 10
    if not running:
        live_hub.stop()
    assert "Persons erased: 1. Tracks: 2." in forget(live_hub, 1)
    assert on_disk(live_hub.data, theirs) == 0
    assert on_disk(live_hub.data, traces(visited[2])) > 0
    if not running:
        live_hub.start()
    assert live_hub.server.call(lambda hub, _: list(hub.state.gallery.persons)) == [3]
    assert isinstance(live_hub.events()[-1], Forgotten)


@pytest.mark.parametrize(
    ("what", "left"),
    [((1,), {3: 3}), (between(-1, 2), {2: 1, 3: 3}), (between(9, 12), {1: 1, 3: 3})],
)
def test_a_subscriber_at_any_cursor_ends_with_the_same_picture(live_hub, visited, what, left):
    before = live_hub.events()
    forget(live_hub, *what)
    after = live_hub.events()
    assert [event.seq for event in after] == list(range(1, len(after) + 1))
    held = dict(live_hub.rows("SELECT id, person FROM tracks"))
    assert held.keys() == left.keys()
    for cursor in range(len(before) + 1):
        assert fold(before[:cursor] + after[cursor:]) == held
    for camera in {"door", "hall"} - {
        name for (name,) in live_hub.rows("SELECT camera FROM tracks")
    }:
        assert not any(camera in event.model_dump_json() for event in after)


def test_a_person_in_the_negatives_is_forgotten_there(start_hub, speaker):
    hub = start_hub(matching={"gallery_hours": 0.01})
    door = speaker(hub.site, "door")
    door.deliver(door.track(1, START))
    [(vector,)] = hub.rows("SELECT vector FROM negatives")
    forget(hub, 1)
    assert on_disk(hub.data, [vector[:32]]) == 0


def test_what_arrives_late_stays_forgotten(live_hub, speaker):
    door = speaker(live_hub.site, "door")
    ongoing = door.track(1, START)
    door.deliver(ongoing[:2], health=Health(spool_bytes=1))
    assert "the spool of camera 'door'" in forget(live_hub, 1)
    forget(live_hub, *between(100, 200))
    live_hub.stop()
    live_hub.start()
    door.client.close()
    door.deliver([*ongoing[2:], *door.track(2, START + 150), *door.track(3, START + 300)])
    assert live_hub.rows("SELECT started FROM tracks") == [(START + 300,)]


def test_the_spool_of_a_stopped_worker_is_scrubbed(live_hub, speaker, crowd):
    door = speaker(live_hub.site, "door")
    gone, kept = door.track(1, START), door.track(2, START + 300)
    backlog = Backlog(live_hub.data, "door", crowd.signature, live_hub.site.keep)
    for _, data in gone + kept:
        backlog.append(lambda _, data=data: data, False)
    backlog.close()
    forget(live_hub, *between(-1, 100))
    assert (on_disk(live_hub.data, traces(gone)), on_disk(live_hub.data, traces(kept))) == (0, 4)


def test_a_range_can_be_held_to_one_camera(live_hub, visited):
    forget(live_hub, *between(-1, 2000), "--camera", "yard")
    assert live_hub.rows("SELECT camera FROM tracks ORDER BY id") == [("door",), ("hall",)]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ((), "say what to forget"),
        ((1, 77), "no person 77"),
        (("--from", "2026-01-01"), "both --from and --to"),
        (("--from", "01/02/2026", "--to", "now"), "not a time"),
        (("--from", "", "--to", "now"), "not a time"),
        (between(10, -10), "empty"),
        ((*between(-1, 2000), "--camera", "dor"), "no camera 'dor'"),
    ],
)
def test_a_mistake_erases_nothing(live_hub, visited, arguments, complaint):
    with pytest.raises(PasserbyError, match=complaint):
        forget(live_hub, *arguments)
    assert live_hub.rows("SELECT count(*) FROM tracks") == [(3,)]


@pytest.mark.parametrize("finished_before", [False, True])
def test_an_interrupted_replays_work_is_deleted_too(stage, tmp_path, finished_before):
    out = tmp_path / "out"
    with pytest.raises(KeyboardInterrupt), workspace(out, False, False) as (work, _):
        (work / "part").mkdir()
        (work / "part" / "spool").write_bytes(b"a picture")
        assert str(out / ".unfinished") in forget(SimpleNamespace(data=out), *between(0, 1))
        raise KeyboardInterrupt
    if finished_before:
        copy_database(stage.path, out / "hub.db")
    assert on_disk(out, [b"a picture"])
    assert ".unfinished" not in forget(SimpleNamespace(data=out), *between(0, 1))
    assert not on_disk(out, [b"a picture"])


def test_times_are_printed_and_read_in_the_sites_zone(start_hub, speaker, monkeypatch):
    hub = start_hub(timezone="Pacific/Chatham")
    door = speaker(hub.site, "door")
    door.deliver(door.track(1, START))
    zone = ZoneInfo("Pacific/Chatham")
    start, end = (f"{datetime.fromtimestamp(START + at, zone):%F %T}" for at in (-5, 5))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    watch = ["watch", "--all", "--after=0", "--timeout=0", "--data", str(hub.data)]
    assert start < CliRunner().invoke(app, watch).output.removeprefix("#1 ") < end
    assert "Persons erased: 1." in forget(hub, "--from", start, "--to", end)


def test_a_zone_that_the_hub_has_not_run_with_yet_counts(live_hub, speaker, tmp_path):
    door = speaker(live_hub.site, "door")
    door.deliver(door.track(1, START))
    live_hub.stop()
    (site := tmp_path / "site.toml").write_text('timezone = "Pacific/Chatham"')
    zone = ZoneInfo("Pacific/Chatham")
    start, end = (f"{datetime.fromtimestamp(START + at, zone):%F %T}" for at in (-5, 5))
    assert "Persons erased: 1." in forget(live_hub, "--site", site, "--from", start, "--to", end)
