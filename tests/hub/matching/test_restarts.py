"""A restart loses none of the work that the matcher has yet to do."""

import pytest

from passerby_hub.matching.parameters import MatcherParameters
from passerby_shared.protocol.messages import Heartbeat
from tests.fixtures.stage import akin, look


def test_a_late_cameras_backlog_is_linked_though_the_hub_restarts_right_after_it(stage):
    journeys = [
        (stage.visit("door", n, n, stay=0.5, late=3600 - n), stage.visit("hall", 20 + n, n))
        for n in range(3)
    ]
    stage.deliver(3600.5)
    assert not stage.matches and stage.hub.has_timers
    stage.restart()
    assert stage.hub.has_timers
    stage.events += stage.hub.receive([], now=3605)
    assert all(stage.linked(*journey) for journey in journeys)


@pytest.mark.parametrize("moment", [6, 12.7, 14.5, 15.2, 17])
def test_a_restart_at_any_moment_changes_no_answer(stages, moment):
    def persons(restart):
        stage, yellow = stages(), akin(look(1), 0.45, 99)
        stage.visit("door", 0, 1, likeness=1)
        stage.visit("yard", 5, yellow, likeness=1)
        stage.visit("hall", 12, 1, stay=6)
        stage.visit("hall", 14, yellow)
        stage.deliver(moment)
        if restart:
            stage.restart()
        return stage.play().rows("SELECT group_concat(id) FROM tracks GROUP BY person ORDER BY 1")

    assert persons(restart=True) == persons(restart=False)


def test_reviews_over_the_budget_wait_in_the_store_and_finish_does_them_all(stages):
    stage = stages(parameters=MatcherParameters(optional_queries=1))
    for n in range(10):
        stage.visit("door", 0, n)
        stage.visit("hall", 10, n)
    stage.say("clock", 13, Heartbeat())
    stage.deliver()
    waiting = {track.id: track.via for track in stage.hub.state.scheduler.reviews}
    stage.restart()
    assert len(waiting) > 5 and all(waiting.values())
    assert {track.id: track.via for track in stage.hub.state.scheduler.reviews} == waiting
    stage.hub.finish()
    assert not stage.hub.state.scheduler.reviews


def test_what_a_link_taught_is_unlearned_after_a_restart_too(stage):
    visits = stage.visit("door", 0, 1), stage.visit("hall", 10, 1)
    stage.play().restart()
    stage.hub.judge(*map(stage.track, visits), False, 100)
    stage.restart()
    assert stage.hub.state.routes.found["door", "hall"].sum() == pytest.approx(0)


def test_tracks_that_have_lost_their_vectors_match_nobody_and_still_age_out(stages):
    stage = stages(gallery_hours=1)
    for n in range(8):
        stage.visit("door", 10 * n, n, cast=0.5 * look(77))
    stage.play(settle=2)
    with stage.hub.db as db:
        db.execute("DELETE FROM vectors WHERE track > 4")
    stage.restart()
    for person in stage.hub.state.gallery.persons.values():
        stage.hub.state.scheduler.now(person)
    stage.visit("door", 90, 50, cast=-look(77))
    assert stage.play().rows("SELECT count(DISTINCT person) FROM tracks") == [(9,)]
    assert not stage.rows("SELECT 1 FROM candidates WHERE other BETWEEN 5 AND 8")
    stage.hub.receive([], now=4000)
    assert not stage.hub.state.gallery.persons and len(stage.hub.state.negatives) == 5
