import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby_hub.reid.model import Model
from passerby_hub.search.appearance import find_alike
from passerby_hub.search.clothing import ATTRIBUTES, Clothes, ClothingHead, find_dressed
from passerby_hub.store.migration import SCHEMA
from passerby_hub.store.queries.tracks import Scope
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.features import Features
from tests.hub.web.staging import appearance_of


def features(embedding):
    descriptors = np.frombuffer(appearance_of(0)[0], np.uint8)
    return Features(descriptors[None], np.float32([embedding / np.linalg.norm(embedding)]))


def embedding(who):
    return np.frombuffer(appearance_of(who)[1], "<f4")


def alike(staged, sought, limit=20, **scope):
    hits = staged.call(lambda hub, _: find_alike(hub.db, hub.model, sought, Scope(**scope), limit))
    return [(hit.track.id, hit.probability) for hit in hits]


def dressed(staged, clothes, **scope):
    def search(hub, _):
        return find_dressed(hub.db, hub.model.signature, clothes, Scope(**scope), 20)

    return [hit.track.id for hit in staged.call(search)]


def wearing(*attributes):
    """An embedding that the shipped head is sure of."""
    weights = ClothingHead.load().weights
    wanted = np.array([name in attributes for name in ATTRIBUTES]) - 0.1
    return np.linalg.pinv(weights.T) @ wanted


def test_the_ranking_is_the_same_at_any_limit_and_after_everyone_left_the_gallery(staged):
    tracks = [staged.walk(who, camera) for who in range(1, 9) for camera in ("door", "hall")]
    probes = [features(embedding(3) + 0.9 * embedding(5)), tracks[0]]
    before = [alike(staged, probe) for probe in probes]
    assert before[0][0][0] in tracks[4:6] and [len(hits) for hits in before] == [8, 7]
    staged.call(lambda hub, now: hub.receive([], now + 3 * 86400))
    for probe, hits in zip(probes, before, strict=True):
        assert hits == sorted(hits, key=lambda hit: -hit[1])
        for limit in (1, 2, 5, 20):
            assert alike(staged, probe, limit) == hits[:limit]


def test_a_regular_is_found_on_each_day_and_a_stranger_fits_nobody(staged):
    days = [staged.walk(1, "door", after=2 * 86400) for _ in range(4)]
    staged.walk(2, "door")
    hits = alike(staged, features(embedding(1)))
    assert {track for track, probability in hits if probability > 0.5} == set(days)
    assert alike(staged, features(embedding(99)))[0][1] < 0.05


def test_a_search_by_appearance_keeps_to_its_camera_and_time(staged):
    first = staged.walk(1, "door")
    since, second = staged.time + 1, staged.walk(1, "hall")
    probe = features(embedding(1))
    assert [track for track, _ in alike(staged, probe, camera="door")] == [first]
    assert [track for track, _ in alike(staged, probe, since=since)] == [second]


def test_clothes_combine_with_each_other_and_with_camera(staged):
    both = staged.walk(1, "door", embedding=wearing("upper red", "lower blue"))
    red = staged.walk(2, "hall", embedding=wearing("upper red", "lower white", "backpack"))
    staged.walk(3, "hall", embedding=wearing("upper green", "lower black"))
    assert sorted(dressed(staged, Clothes("red"))) == [both, red]
    assert dressed(staged, Clothes("red", "blue"))[0] == both
    assert dressed(staged, Clothes("red", backpack=True))[0] == red
    assert dressed(staged, Clothes("red"), camera="hall") == [red]
    assert (
        dressed(staged, Clothes("yellow", "pink")) == dressed(staged, Clothes("red"), until=1) == []
    )


def test_crops_that_another_embedder_described_are_not_searched(staged):
    ours, foreign = (staged.walk(1, "door", embedding=wearing("upper red")) for _ in range(2))
    change = f"UPDATE tracks SET embedder = 'another', person = 99 WHERE id = {foreign}"
    staged.call(lambda hub, _: hub.db.executescript(change))
    assert dressed(staged, Clothes("red")) == [ours]
    assert [track for track, _ in alike(staged, features(wearing("upper red")))] == [ours]
    assert alike(staged, foreign) == []


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 3), st.integers(1, 4)), max_size=20))
def test_the_searched_embedding_is_always_that_of_the_best_crop_kept(steps):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(SCHEMA)
        for adds, track, quality in steps:
            if adds:
                query = "INSERT INTO sightings VALUES (NULL, ?1, 0, ?2, '', '', ?2, '')"
            else:
                query = "DELETE FROM sightings WHERE track = ? AND quality = ?"
            db.execute(query, (track, quality))
            best = db.execute("SELECT track, max(embedding) FROM sightings GROUP BY track")
            assert db.execute("SELECT * FROM best_embeddings").fetchall() == best.fetchall()


def test_the_shipped_head_serves_the_shipped_embedder_and_no_other(staged):
    ours = Model.load().signature
    assert ClothingHead.load().signature == ours
    other = ours.model_copy(update={"embedder": "another"})
    with pytest.raises(PasserbyError, match="built-in embedder"):
        staged.call(lambda hub, _: find_dressed(hub.db, other, Clothes("red"), Scope(), 5))
