import time

import pytest

from passerby_hub.hub import Hub
from passerby_hub.reid.model import Model
from passerby_hub.retention import DAY, HOUR, Retention
from passerby_hub.store.ageing import Moment
from passerby_shared.config.rules import Rules
from passerby_shared.config.settings import Keep
from passerby_shared.protocol.messages import Message

YEAR = 365 * DAY
TABLES = ("vectors", "negatives", "sightings", "events", "tracks", "persons")


class Store:
    """A hub whose two clocks the test moves."""

    def __init__(self, path, crowd, **keep):
        self.path, self.crowd, self.keep = path, crowd, Keep(**keep)
        self.wall, self.steady, self.number = time.time(), 0.0, 0
        self.hub = Hub(path, Model.load(None), Rules(), durable=False)
        self.restart()

    def restart(self, down=0):
        self.wall, self.steady = self.wall + down, 0.0
        self.retention = Retention(self.hub.db, self.keep, Rules(), Moment(self.wall, self.steady))
        self.run(0)

    def see(self, person, camera="door"):
        messages, track = [], self.number + 1
        for count in (1, 2, 3, 4):
            for body in self.crowd.step(person, track, self.wall, self.wall + count, count):
                self.number += 1
                key = {"camera": camera, "spool": "s", "number": self.number}
                messages.append(Message(**key, time=self.wall + count, body=body))
        self._receive(messages)
        self.run(60)
        return messages[0].body

    def run(self, seconds):
        self.wall, self.steady = self.wall + seconds, self.steady + seconds
        self._receive([])
        while self.retention.sweep(self.hub, Moment(self.wall, self.steady)):
            pass

    def count(self, table):
        return self.hub.db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]

    def holds(self):
        return {table for table in TABLES if self.count(table)}

    def _receive(self, messages):
        now = self.retention.gallery_time(self.hub.db, Moment(self.wall, self.steady))
        self.hub.receive(messages, now)


@pytest.fixture
def store(tmp_path, crowd):
    return Store(tmp_path / "hub.db", crowd)


FRESH = {"vectors", "sightings", "events", "tracks", "persons"}


def test_each_kind_of_data_expires_on_its_default(store):
    sighting = store.see(1)
    store.run(11.9 * HOUR)
    assert store.holds() == FRESH
    store.run(0.2 * HOUR)
    assert store.holds() == FRESH - {"vectors"} | {"negatives"}
    store.run(6.4 * DAY)
    assert store.holds() == FRESH - {"vectors"} | {"negatives"}
    store.run(0.2 * DAY)
    assert store.holds() == {"events", "tracks", "persons"}
    assert not any(sighting.embedding[:32] in f.read_bytes() for f in store.path.parent.iterdir())
    store.run(22.8 * DAY)
    assert store.holds() == {"events", "tracks", "persons"}
    store.run(0.2 * DAY)
    assert store.holds() == set()


def test_a_step_ahead_purges_nothing_and_delays_nothing(store):
    store.see(1)
    store.wall += YEAR
    store.run(HOUR)
    store.see(2)
    store.run(2 * HOUR)
    assert (store.holds(), store.count("vectors")) == (FRESH, 2)
    store.run(31 * DAY)
    assert store.holds() == set()


def test_what_was_stamped_in_the_future_expires_all_the_same(store):
    store.wall += YEAR
    store.see(1)
    store.wall -= YEAR
    store.run(HOUR)
    assert store.holds() == FRESH
    store.run(31 * DAY)
    assert store.holds() == set()


def test_a_start_with_a_wrong_date_purges_nothing(store):
    store.see(1)
    store.restart(down=YEAR)
    store.run(600)
    store.wall -= YEAR
    store.run(2 * HOUR)
    assert store.holds() == FRESH


def test_real_downtime_counts_after_an_hour_even_in_short_runs(store):
    store.see(1)
    store.restart(down=40 * DAY)
    store.run(0.6 * HOUR)
    assert store.holds() == FRESH
    store.restart(down=DAY)
    store.run(0.6 * HOUR)
    assert store.holds() == set()


def test_someone_who_keeps_coming_keeps_only_recent_tracks(tmp_path, crowd):
    store = Store(tmp_path / "hub.db", crowd, events_days=1)
    for visit in range(24):
        store.see(1, camera=f"c{visit % 2}")
        store.run(4 * HOUR)
    in_memory = sum(len(person.tracks) for person in store.hub.state.gallery.persons.values())
    assert in_memory <= store.count("tracks") <= 7


def test_at_the_cap_the_oldest_pictures_go_and_events_stay(tmp_path, crowd, caplog):
    store = Store(tmp_path / "hub.db", crowd, store_gigabytes=0.004)
    for person in range(1, 61):
        store.see(person)
    kept = [track for (track,) in store.hub.db.execute("SELECT DISTINCT track FROM sightings")]
    assert sorted(kept) == list(range(min(kept), 61)) and 15 < len(kept) < 35
    assert store.hub.db.execute("SELECT min(seq) FROM events").fetchone() == (1,)
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 4.5e6
    assert "the oldest pictures go early" in caplog.text


def test_events_go_only_when_no_picture_is_left(tmp_path, crowd):
    store = Store(tmp_path / "hub.db", crowd, store_gigabytes=0.001)
    while store.count("events") == store.hub.state.changes.last_seq:
        store.see(store.number + 1)
    assert store.count("sightings") == 0 < store.count("events")


@pytest.mark.parametrize("down", [14 * HOUR, 3 * DAY])
def test_nobody_is_matched_across_a_downtime_longer_than_the_gallery(store, down):
    store.see(1)
    store.restart(down)
    store.see(1, "hall")
    assert store.count("persons") == 2


def test_a_negative_stamped_a_year_ahead_expires_on_time(tmp_path, crowd):
    store = Store(tmp_path / "hub.db", crowd)
    store.wall += YEAR
    store.run(13 * HOUR)
    store.see(1)
    store.run(13 * HOUR)
    store.see(2)
    store.wall -= YEAR
    store.run(HOUR)
    assert (store.count("negatives"), store.count("vectors")) == (1, 1)
    store.run(12 * HOUR)
    assert (store.count("negatives"), store.count("vectors")) == (1, 0)
    store.run(6.5 * DAY)
    assert store.holds() == {"events", "tracks", "persons"}
