"""Scoring reads the state and no more, and a link that is taken back leaves no trace."""

import pickle

import pytest

from passerby_hub.matching.scoring import score
from passerby_shared.protocol.messages import Heartbeat
from tests.fixtures.stage import akin, look


def snapshot(state):
    return pickle.dumps((state.gallery, state.cameras, state.routes, state.changes.last_person))


def taught(state):
    return sum(counts.sum() for counts in state.routes.found.values())


def test_scoring_changes_nothing(stages):
    stage = stages(least_probability=0.999999)
    for n, camera in enumerate("abab"):
        stage.visit(camera, 10 * n, 1, likeness=0.6)
    state = stage.play().hub.state
    *others, probe = state.gallery.persons.values()
    before = snapshot(state)
    assert score(state, probe, others, thorough=True).candidates
    assert snapshot(state) == before


def test_a_review_that_upholds_a_link_changes_nothing(stage):
    first, second = stage.visit("door", 0, 1), stage.visit("hall", 10, 1)
    state = stage.play().hub.state
    before = snapshot(state)
    state.scheduler.review(state.gallery.persons[stage.person(first)].tracks[1])
    assert stage.hub.receive([], now=100) == [] and not state.scheduler
    assert snapshot(state) == before and stage.linked(first, second)


def test_a_link_that_the_matcher_takes_back_teaches_no_route(stage):
    stage.visit("door", 0, 1, likeness=1)
    yellow = akin(look(1), 0.45, 99)
    stage.visit("yard", 5, yellow, likeness=1)
    assert stage.play(settle=2).hub.state.routes.found["door", "yard"].sum() > 0.9
    stage.visit("hall", 12, 1, stay=6)
    stage.visit("hall", 14, yellow)
    assert stage.play().hub.state.routes.found["door", "yard"].sum() < 0.3


def test_a_link_that_an_operator_takes_back_teaches_no_route_and_no_shared_ground(stage):
    def walk(time):
        return 0.05 * time, 0.3, 0.05 * time + 0.1, 0.7

    visits = [stage.visit(camera, 0, 1, stay=12, walk=walk) for camera in "ab"]
    state = stage.play().hub.state
    assert len(state.overlaps.correspondences["a", "b"]) and taught(state) > 0.9
    stage.hub.judge(*map(stage.track, visits), False, 100)
    assert not len(state.overlaps.correspondences["a", "b"])
    assert taught(state) == pytest.approx(0)


def test_a_late_cameras_match_bears_the_time_of_capture(stage):
    stage.visit("door", 0, 1, late=3600)
    stage.visit("hall", 10, 1)
    stage.say("hall", 3600, Heartbeat())
    [match] = stage.play().matches
    assert 10 <= match.time.timestamp() <= 13


def test_nobody_is_matched_beyond_the_gallery_hours_though_the_clock_stands_still(stages):
    stage = stages(gallery_hours=1)
    visits = stage.visit("door", 0, 1), stage.visit("hall", 3700, 1, late=-3690)
    assert not stage.play().linked(*visits)
