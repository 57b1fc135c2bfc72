import pytest

from passerby_hub.forgetting import erase
from passerby_hub.store.erasure import erasures_of
from passerby_hub.store.queries.persons import mark_staff
from passerby_shared.protocol.requests import Forget

YEAR = 365 * 86400


@pytest.mark.parametrize("forget", [Forget(persons=(1,)), Forget(between=(0, 5), camera="door")])
def test_events_that_outlived_their_track_are_forgotten_too(stage, forget):
    expired, _ = stage.visit("door", 0, 1), stage.visit("hall", 10, 1)
    stage.visit("yard", 0.2, 2)
    stage.play().hub.expire_tracks([stage.track(expired)])
    erase(stage.hub, forget, 100)
    log = "".join(text for (text,) in stage.rows("SELECT json FROM events"))
    assert "door" not in log and "yard" in log


@pytest.mark.parametrize("tracks_expired", [False, True])
@pytest.mark.parametrize("between", [(50, 100), (50, 2 * YEAR), (YEAR - 5, YEAR + 5)])
def test_what_was_stamped_a_year_ahead_can_be_forgotten(stages, between, tracks_expired):
    stage = stages(gallery_hours=0.005)
    stage.visit("door", 0, 1)
    stage.visit("hall", YEAR, 2)
    stage.play().hub.expire_tracks([2] * tracks_expired)
    erase(stage.hub, Forget(between=between), now=100)
    assert (
        stage.rows("SELECT person FROM negatives") == stage.rows("SELECT id FROM tracks") == [(1,)]
    )
    assert not stage.rows("SELECT 1 FROM events WHERE json LIKE '%hall%'")


def test_a_track_is_forgotten_by_its_workers_number(stage):
    first, second = stage.visit("door", 0, 1), stage.visit("hall", 10, 1)
    erase(stage.play().hub, Forget(tracks=(("hall", "s", second), ("yard", "s", 99))), 100)
    assert stage.rows("SELECT number FROM tracks") == [(first,)]
    assert {erasure.track for erasure in erasures_of(stage.hub.db)} == {second, 99}


@pytest.mark.parametrize("how", ["forgotten", "expired"])
def test_no_table_keeps_anything_of_people_who_are_gone(stage, how):
    """Fails for a new table until it is erased with its tracks, or is listed here."""
    impersonal = {"hub", "cursors", "cameras", "routes", "overlaps", "coverage", "sqlite_sequence"}
    for n, camera in enumerate("abab"):
        stage.visit(camera, 10 * n, n // 2)
    stage.play().hub.judge(1, 4, True, 90)
    mark_staff(stage.hub.db, 1, True)
    if how == "forgotten":
        erase(stage.hub, Forget(between=(0, 100)), 100)
    else:
        stage.hub.expire_tracks([1, 2, 3, 4])
    tables = [name for (name,) in stage.rows("SELECT name FROM sqlite_master WHERE type = 'table'")]
    held = {table for table in tables if stage.rows(f"SELECT 1 FROM {table}")}
    assert held - impersonal == ({"events", "erasures"} if how == "forgotten" else {"events"})
