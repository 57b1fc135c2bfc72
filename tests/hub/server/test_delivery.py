import shutil
import time
from dataclasses import replace

import msgpack
import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from bench.processes import until
from passerby.live.forgetting import forget
from passerby_edge.transport.backlog import Backlog, spool_folder
from passerby_edge.transport.segment import Segment
from passerby_hub.matching.matcher import Matcher
from passerby_hub.server import loop, store_owner, workers
from passerby_hub.server.loop import HubServer
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.addresses import local_endpoints
from passerby_shared.protocol.client import HubAway, Refused
from passerby_shared.protocol.events import Match, fold
from passerby_shared.protocol.messages import MAX_MESSAGE_BYTES, Heartbeat, encode
from passerby_shared.protocol.requests import MAX_REQUEST_BYTES, Forget, Health

SIGHTINGS = "SELECT coalesce(sum(sightings), 0) FROM tracks"


def test_what_is_acknowledged_is_stored_and_a_repeat_is_dropped(live_hub, speaker):
    door = speaker(live_hub.site, "door")
    messages = door.track(person=1)
    door.deliver(messages[:4])
    assert live_hub.rows(SIGHTINGS) == [(2,)]
    door.deliver(messages)
    assert live_hub.rows(SIGHTINGS) == [(4,)]
    assert live_hub.server.counters()["duplicate_messages"] == 4
    flushes = live_hub.server.call(lambda hub, _: hub.db.execute("PRAGMA synchronous").fetchone())
    assert flushes == (2,)  # FULL: the journal reaches the disk at every commit


def test_a_restarted_hub_goes_on_with_the_same_persons(live_hub, speaker):
    door, hall = speaker(live_hub.site, "door"), speaker(live_hub.site, "hall")
    first = door.track(person=1, at=time.time() - 20)
    door.deliver(first)
    live_hub.stop()
    live_hub.start()
    door.client.close()
    door.deliver(first)
    hall.deliver(hall.track(person=1, at=time.time() - 10))
    events = live_hub.events()
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    assert [(e.previous_camera, e.camera) for e in events if isinstance(e, Match)] == [
        ("door", "hall")
    ]
    assert fold(events) == {1: 1, 2: 1}


def test_queries_that_wait_on_a_timer_are_made_with_no_message_to_prompt_them(
    live_hub, speaker, monkeypatch
):
    monkeypatch.setattr(loop, "SWEEP_SECONDS", 3600)
    door = speaker(live_hub.site, "door")
    door.deliver(door.track(person=1))

    def ask_for_a_query(hub, _):
        hub._matcher.linker.wake(1, 0.1)
        return hub.has_timers

    assert live_hub.server.call(ask_for_a_query)
    until(lambda: not live_hub.server.call(lambda hub, _: hub.has_timers), 10)


def test_a_reinstalled_worker_is_no_duplicate(live_hub, speaker):
    for spool in ("old", "new"):
        door = speaker(live_hub.site, "door", spool=spool, session=spool)
        door.deliver(door.track(person=1), leaving=True)
    assert live_hub.rows(SIGHTINGS) == [(8,)]


def test_bad_messages_are_counted_and_passed_over(live_hub, speaker, crowd):
    door, now = speaker(live_hub.site, "door"), time.time()
    good = crowd.sighting(1, 1, now, now)
    size = crowd.signature.embedding_size
    odd = [np.full(size, np.nan), np.full(size, 1e30), np.zeros(size + 1)]
    odd = [good.model_copy(update={"embedding": row.astype("<f4").tobytes()}) for row in odd]
    *bad, (_, heartbeat) = door.numbered([*odd, Heartbeat()])
    unversioned = msgpack.packb(msgpack.unpackb(heartbeat) | {"version": "one"})
    [(_, borrowed)] = speaker(live_hub.site, "hall").numbered([good])
    bad += enumerate([unversioned, b"\xc1", bytes(MAX_MESSAGE_BYTES + 1), borrowed], start=4)
    door.number = 7
    door.deliver([*bad, *door.track(person=1)])
    assert live_hub.server.counters()["refused_messages"] == 7
    assert live_hub.rows("SELECT camera, sightings FROM tracks") == [("door", 4)]


def test_a_message_that_breaks_the_matcher_harms_no_other(live_hub, speaker, monkeypatch):
    step = Matcher.step

    def brittle(self, messages, now):
        changes = step(self, messages, now)
        assert all(message.number != 3 for message in messages)
        return changes

    monkeypatch.setattr(Matcher, "step", brittle)
    door = speaker(live_hub.site, "door")
    door.deliver(door.track(person=1))
    assert live_hub.rows("SELECT sightings, ended FROM tracks") == [(3, 1)]
    assert live_hub.server.counters()["refused_messages"] == 1


def test_any_request_gets_an_answer_and_leaves_the_hub_working(live_hub, speaker):
    door = speaker(live_hub.site, "door")
    valid = msgpack.unpackb(encode(door.blank))
    leaves = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats()
    values = st.recursive(
        leaves | st.text() | st.binary(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=6,
    )
    starts = [valid, *({"version": 1, "kind": kind} for kind in ("read", "check", "forget"))]
    keys = st.sampled_from([*valid, "after", "store", "persons", "between"])
    changed = st.builds(lambda a, b, c: a | {b: c}, st.sampled_from(starts), keys, values)
    with zmq.Context.instance().socket(zmq.REQ) as socket:
        socket.rcvtimeo = 10_000
        socket.connect(local_endpoints(live_hub.data).requests)

        def ask(*frames):
            socket.send_multipart(frames)
            return msgpack.unpackb(socket.recv())

        @given(st.lists(st.binary() | changed.map(msgpack.packb), min_size=8, max_size=8))
        def answers(requests):
            assert all(ask(request)["version"] in (1, 2) for request in requests)

        answers()
        before = live_hub.server.counters()["refused_requests"]
        assert "over the" in ask(bytes(MAX_REQUEST_BYTES + 1))["reason"]
        assert "version 3" in ask(msgpack.packb(valid | {"version": 3}))["reason"]
        assert ask(msgpack.packb(valid), b"more")["kind"] == "refusal"
        assert live_hub.server.counters()["refused_requests"] == before + 3
    yard = speaker(live_hub.site, "yard")
    yard.deliver(yard.track(person=1))
    assert live_hub.rows(SIGHTINGS) == [(4,)]


def test_a_second_worker_under_one_name_is_refused_while_the_first_lives(
    live_hub, speaker, monkeypatch
):
    first = speaker(live_hub.site, "door")
    second = speaker(live_hub.site, "door", spool="other", session="other")
    first.deliver()
    with pytest.raises(HubAway, match="another worker"):
        second.deliver()
    first.deliver()
    with pytest.raises(Refused, match="another worker"):
        second.deliver()
    monkeypatch.setattr(workers, "SILENT_SECONDS", 0)
    second.deliver()


def test_a_restarted_worker_takes_over_at_once_but_a_copy_cannot_take_back(live_hub, speaker):
    old, new = (speaker(live_hub.site, "door", session=name) for name in ("old", "new"))
    old.deliver()
    new.deliver()
    with pytest.raises(HubAway, match="another worker"):
        old.deliver()


def test_a_worker_with_another_embedder_is_told_why(start_hub, speaker, crowd):
    hub = start_hub(camera=[{"name": "door", "url": "door.mp4"}])
    other = crowd.signature.model_copy(update={"embedder": "0123"})
    with pytest.raises(Refused, match="embedder is 0123"):
        speaker(hub.site, "door").deliver(signature=other)
    assert "embedder is 0123" in hub.server.cameras()[0].cause


def test_cameras_past_the_limit_are_refused(live_hub, speaker, monkeypatch):
    monkeypatch.setattr(workers, "MAX_CAMERAS", 1)
    speaker(live_hub.site, "door").deliver()
    with pytest.raises(Refused, match="at most 1 cameras"):
        speaker(live_hub.site, "hall").deliver()


def test_health_and_stills_reach_the_host(live_hub, speaker, monkeypatch):
    door, server = speaker(live_hub.site, "door"), live_hub.server
    assert not door.deliver(health=Health(dropped_frames=3), still=b"jpeg").watched
    assert server.still("door").jpeg == b"jpeg"
    assert [(c.up, c.dropped_frames) for c in server.cameras()] == [(True, 3)]
    assert door.deliver().watched
    monkeypatch.setattr(workers, "SILENT_SECONDS", 0)
    assert [(c.up, c.cause) for c in server.cameras()] == [(False, "its worker does not answer")]


def test_the_tracks_of_a_vanished_worker_are_ended(live_hub, speaker, monkeypatch):
    door = speaker(live_hub.site, "door")
    door.deliver(door.track(person=1)[:2])
    monkeypatch.setattr(workers, "ABANDONED_SECONDS", 0)
    assert live_hub.server.wait(1, 10)
    assert [event.type for event in live_hub.events()] == ["appeared", "left"]


def test_a_nearly_full_disk_is_named_and_nothing_is_acknowledged(live_hub, speaker, monkeypatch):
    door = speaker(live_hub.site, "door")
    messages = door.track(person=1)
    with monkeypatch.context() as patch:
        patch.setattr(store_owner, "RESERVE_BYTES", 2 * shutil.disk_usage(live_hub.data).total)
        with pytest.raises(HubAway, match="is full"):
            door.deliver(messages)
        assert "is full" in live_hub.server.trouble()
    door.deliver(messages)
    assert (live_hub.rows(SIGHTINGS), live_hub.server.trouble()) == ([(4,)], "")


def test_a_write_that_fails_halfway_doubles_nothing(live_hub, speaker, monkeypatch):
    monkeypatch.setattr(store_owner, "BACKOFF_SECONDS", 0)
    door = speaker(live_hub.site, "door")
    messages = door.track(person=1)
    door.deliver(messages[:2])
    live_hub.server.call(lambda hub, _: hub.db.execute("PRAGMA max_page_count = 1").fetchall())
    with pytest.raises(HubAway, match="disk is full"):
        door.deliver(messages)
    door.deliver(messages)
    assert live_hub.rows(SIGHTINGS) == [(4,)]
    assert live_hub.rows("PRAGMA integrity_check") == [("ok",)]


def test_one_data_folder_has_one_hub(live_hub):
    with pytest.raises(PasserbyError, match="already runs"):
        HubServer(live_hub.site)
    assert live_hub.events() == []


def test_a_deep_data_folder_still_gets_sockets(start_hub, speaker):
    hub = start_hub("deep" * 40)
    door = speaker(hub.site, "door")
    door.deliver(door.track(person=1))
    assert len(hub.events()) == 2


def test_a_new_model_is_taken_up_and_a_broken_one_is_not(live_hub, caplog):
    path, old = live_hub.data / "model.npz", live_hub.server.call(lambda hub, _: hub.model)
    path.write_bytes(b"not a model")
    until(lambda: "keeps its model" in caplog.text)
    new = replace(old, negatives=old.negatives[:-1])
    new.save(path)
    until(lambda: live_hub.rows("SELECT model FROM hub") != [(old.id,)])
    assert len(live_hub.server.call(lambda hub, _: hub.model.negatives)) == len(new.negatives)


@pytest.mark.parametrize("where", ["another machine", "this machine"])
@pytest.mark.parametrize("delivered", [0, 2])
def test_a_spooled_track_that_ends_in_a_forgotten_range_is_forgotten_whole(
    live_hub, speaker, crowd, where, delivered
):
    door, start = speaker(live_hub.site, "door"), time.time() - 100
    gone, kept = door.track(1, start), door.track(2, start + 50)
    door.deliver(gone[:delivered])
    if where == "this machine":
        backlog = Backlog(live_hub.data, "door", crowd.signature, live_hub.site.keep)
        for _, data in gone[delivered:] + kept:
            backlog.append(lambda _, data=data: data, False)
        backlog.close()
    forget(live_hub.site, Forget(between=(start + 0.9, start + 10)))
    if where == "this machine":
        left = Segment.find(spool_folder(live_hub.data, "door"))[0].salvage()[0]
        assert [entry.message for entry in left] == [data for _, data in kept]
        assert live_hub.rows(SIGHTINGS) == [(0,)]
    for message in gone[delivered:] + kept:
        door.deliver([message])
    assert live_hub.rows("SELECT started FROM tracks") == [(start + 50,)]
    assert live_hub.rows("SELECT count(*) FROM sightings WHERE time < ?", start + 50) == [(0,)]
