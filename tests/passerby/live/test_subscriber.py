import asyncio
import threading
from itertools import islice

import pytest

from passerby import PasserbyError, subscribe
from passerby_hub.server import feed
from passerby_hub.store.log import events_after


@pytest.fixture
def walk(live_hub, speaker):
    """Each person makes two events."""
    door = speaker(live_hub.site, "door")

    def walk(people):
        door.client.close()
        for _ in range(people):
            door.deliver(door.track(person=door.number + 1))

    return walk


def seqs(events, count=None):
    return [event.seq for event in islice(events, count)]


def test_without_a_cursor_events_begin_at_the_call(live_hub, walk):
    walk(1)
    events = subscribe(data=live_hub.data, timeout=0)
    walk(1)
    assert seqs(events) == [3, 4]


def test_a_slow_reader_gets_every_event_once_across_a_restart(live_hub, walk, monkeypatch):
    monkeypatch.setattr(
        feed, "events_after", lambda db, after, most=3: events_after(db, after, most)
    )
    walk(4)
    events = subscribe(data=live_hub.data, after=0, timeout=30)
    assert seqs(events, 2) == [1, 2]
    live_hub.stop()
    later = threading.Timer(0.2, lambda: (live_hub.start(), walk(1)))
    later.start()
    assert seqs(events, 8) == list(range(3, 11))
    later.join()


def test_a_restarted_reader_goes_on_from_its_cursor(live_hub, walk):
    walk(3)
    with subscribe(data=live_hub.data, after=0) as first:
        assert seqs(first, 2) == [1, 2]
    again = subscribe(data=live_hub.data, after=first.cursor, store=first.store, timeout=0)
    assert seqs(again) == [3, 4, 5, 6]


def test_a_waiting_reader_is_woken_by_an_event(live_hub, walk):
    events = subscribe(data=live_hub.data, timeout=30)
    later = threading.Timer(0.1, walk, (1,))
    later.start()
    assert next(events).type == "appeared"
    later.join()


def test_a_cursor_that_cannot_be_served_whole_is_an_error(live_hub, walk):
    walk(2)
    with pytest.raises(PasserbyError, match="another store"):
        subscribe(data=live_hub.data, after=99)
    with pytest.raises(PasserbyError, match="from store 'other'"):
        subscribe(data=live_hub.data, after=1, store="other")
    live_hub.server.call(lambda hub, _: hub.db.executescript("DELETE FROM events WHERE seq < 3"))
    with pytest.raises(PasserbyError, match="expired: the oldest cursor is 2"):
        subscribe(data=live_hub.data, after=1)


def test_an_absent_hub_is_not_taken_for_a_quiet_one(tmp_path):
    with pytest.raises(PasserbyError, match="does not answer"):
        next(subscribe(data=tmp_path, timeout=0))


@pytest.mark.parametrize("hub_is_there", [True, False])
def test_closing_from_another_thread_ends_the_loop(live_hub, walk, tmp_path, hub_is_there, caplog):
    events = subscribe(data=live_hub.data if hub_is_there else tmp_path)
    threading.Timer(0.1, events.close).start()
    assert list(events) == []
    walk(1)
    assert list(events) == []
    assert "waiting" not in caplog.text


def test_closing_keeps_the_cursor_at_the_last_event_taken(live_hub, walk):
    walk(2)
    events = subscribe(data=live_hub.data, after=0)
    for _ in events:
        events.close()
    assert events.cursor == 1


def test_async_iteration_leaves_the_loop_free_and_survives_being_cancelled(live_hub, walk):
    async def read():
        async with subscribe(data=live_hub.data, after=0) as events:
            for _ in range(3):
                with pytest.raises(TimeoutError):
                    await asyncio.wait_for(anext(events), 0.05)
            await asyncio.to_thread(walk, 2)
            seen = []
            async for event in events:
                seen.append(event.seq)
                if len(seen) == 4:
                    asyncio.get_running_loop().call_later(0.1, events.close)
            return seen

    assert asyncio.run(read()) == [1, 2, 3, 4]


def test_a_hub_on_the_network_needs_a_key():
    with pytest.raises(PasserbyError, match="passerby keys add"):
        subscribe("127.0.0.1:1")
