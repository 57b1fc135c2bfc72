"""Time and place: what the matcher learns of routes and entry zones, and makes of motion."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby_hub.matching.parameters import MatcherParameters
from passerby_hub.matching.records import Transit
from passerby_hub.matching.scoring import score
from passerby_hub.matching.topology import SECONDS, STEPS, Departures, Routes, step_of
from passerby_hub.store.visitors import count_visitors
from passerby_shared.protocol.messages import Heartbeat
from tests.fixtures.stage import akin, look

NEVER = 0.999999  # links nothing, so that every probability can be read
TRANSITS = st.builds(
    Transit, st.sampled_from("ab"), st.just("b"), st.integers(0, STEPS - 1), st.floats(0, 1)
)


def routes_after(departures):
    routes = Routes((), MatcherParameters())
    for camera in "ab":
        routes.add_departures(camera, Departures(departures, 4 * departures, 0, 1e5))
    return routes


def test_each_step_of_the_grid_holds_the_time_that_stands_for_it():
    assert list(map(step_of, SECONDS)) == list(range(STEPS))


@given(st.lists(TRANSITS, max_size=8), st.lists(TRANSITS, max_size=8))
def test_transits_that_are_taken_back_leave_no_trace(kept, taken_back):
    plain, revised = routes_after(20), routes_after(20)
    plain.learn(kept)
    revised.learn(taken_back + kept)
    revised.learn(taken_back, -1)
    asked = [("a", "b")] * STEPS, range(STEPS), ()
    assert revised.hazards(*asked) == pytest.approx(plain.hazards(*asked))


def test_a_known_hazard_is_recovered_and_an_unused_route_fades():
    routes, random = routes_after(1500), np.random.default_rng(0)
    routes.learn(Transit("a", "b", step_of(t), 1) for t in random.exponential(40, 1500))
    steps = [step_of(seconds) for seconds in (10, 30, 60)]
    assert routes.hazards([("a", "b")] * 3, steps, ()) == pytest.approx([1 / 40] * 3, rel=0.25)
    assert routes.hazards([("b", "a")] * 3, steps, ()).max() < 1 / 4000


def test_where_nobody_returns_a_lookalike_is_taken_for_a_stranger(stages):
    def probability(passers):
        stage = stages(least_probability=NEVER)
        for n in range(passers):
            stage.visit(("door", "hall")[n % 2], 20 * n, 100 + n, stay=0.6)
        first = stage.visit("door", 20 * passers, 1, likeness=1)
        second = stage.visit("hall", 20 * passers + 30, 1, likeness=0.2)
        return stage.play(settle=2).probability(second, first)

    assert probability(80) < probability(2) - 0.3


def walking(start, x, speed):
    def box(time):
        middle = x + speed * (time - start)
        return middle - 0.03, 0.4, middle + 0.03, 0.6

    return box


def test_two_lookalikes_who_cross_behind_a_pillar_are_told_apart_by_their_motion(stage):
    pieces = [
        [
            stage.visit("yard", t, 1, stay=4.5, likeness=0.7, walk=walking(5.5, 0.5, v))
            for t in (0, 6.5)
        ]
        for v in (0.06, -0.06)
    ]
    stage.play()
    assert stage.linked(*pieces[0]) and stage.linked(*pieces[1])


def test_someone_alone_who_is_lost_in_mid_view_is_one_person_however_they_look(stage):
    walk = walking(0, 0.2, 0.02)
    pieces = [stage.visit("corridor", 6 * n, 1, stay=5, likeness=0.4, walk=walk) for n in range(4)]
    assert stage.play().linked(*pieces)
    visitors = count_visitors(stage.hub.db)
    assert (visitors.low, visitors.high) == (1, 1)


def test_a_door_in_mid_picture_is_learned_as_a_place_where_people_come_and_go(stages):
    def probability(door):
        stage = stages(least_probability=NEVER)
        for n in range(30):
            stage.visit("hall", 40 * n, 100 + n, stay=1.5, walk=walking(0, door, 0))
        pair = [
            stage.visit("hall", 1300 + 4 * n, who, likeness=1, walk=walking(0, 0.7, 0))
            for n, who in enumerate((1, akin(look(1), 0.15, 7)))
        ]
        return stage.play(settle=2).probability(*reversed(pair))

    assert 1 - probability(door=0.7) > 5 * (1 - probability(door=0.2))


def test_timing_alone_links_no_stranger_however_regular_the_route(stage):
    for n in range(40):
        stage.visit("door", 100 * n, n, stay=0.6)
        stage.visit("hall", 100 * n + 20, n, stay=0.6)
    pair = stage.visit("door", 4000, 100, stay=0.6), stage.visit("hall", 4020, 101, stay=0.6)
    assert not stage.play().linked(*pair)


@pytest.mark.parametrize(("x", "linked"), [(0.4, True), (0.7, False)])
def test_two_boxes_on_one_spot_for_a_moment_may_be_one_person(stage, x, linked):
    first = stage.visit("hall", 0, 1, stay=8, walk=walking(0, 0.4, 0))
    second = stage.visit("hall", 6.5, 1, stay=8, walk=walking(0, x, 0))
    assert stage.play().linked(first, second) == linked


def test_a_long_stay_beside_a_lookalike_is_a_visitor_and_a_poor_glimpse_is_not(stage):
    for x in 0.2, 0.7:
        stage.visit("hall", 10 * x, 1, stay=60, walk=walking(0, x, 0))
    stage.visit("door", 100, 2, stay=1.5, quality=0.1)
    assert count_visitors(stage.play().hub.db).estimate == pytest.approx(2, abs=0.15)


def test_a_camera_that_has_gone_quiet_still_counts_those_who_do_not_turn_up():
    """Everyone came in early, and the exit is busy much later."""
    routes = Routes((), MatcherParameters())
    routes.add_departures("in", Departures(200, 800, 0, 2000))
    routes.add_departures("out", Departures(100, 400, 7000, 9000))
    transits = np.linspace(5500, 8500, 20)
    routes.learn(Transit("in", "out", step_of(seconds), 1) for seconds in transits)
    [hazard] = routes.hazards([("in", "out")], [step_of(7000)], ())
    assert hazard == pytest.approx(20 / 200 / 3000, rel=0.5)


def test_a_route_that_nobody_takes_is_unlikely_even_at_a_time_that_nobody_has_waited():
    routes = routes_after(300)
    routes.learn(Transit("a", "b", step_of(seconds), 1) for seconds in np.linspace(20, 60, 200))
    used, unused = routes.hazards([("a", "b"), ("b", "a")], [step_of(1e6)] * 2, ())
    assert unused < used / 20


def test_a_track_that_starts_amid_others_in_mid_picture_is_less_surely_a_newcomer(stages):
    def novelty(others_stay):
        stage = stages()
        stage.say("hall", 0, Heartbeat())
        for n in range(6):
            stage.visit("hall", 100 + n, 100 + n, stay=others_stay)
        last = stage.visit("hall", 160, 1, stay=20, walk=walking(0, 0.5, 0))
        person = stage.play().person(last)
        return stage.rows("SELECT novelty FROM persons WHERE id = ?", person)[0][0]

    assert novelty(others_stay=100) < 0.5 < 0.9 < novelty(others_stay=5)


def test_likeness_counts_for_more_in_a_camera_whose_arrivals_have_no_lookalikes(stages):
    def odds(**parameters):
        stage = stages(least_probability=NEVER, parameters=MatcherParameters(**parameters))
        for n in range(100):
            stage.visit(("door", "hall")[n % 2], 100 * n, 100 + n, stay=0.6)
        first = stage.visit("door", 10_000, 1, stay=0.6, likeness=1)
        second = stage.visit("hall", 10_030, 1, stay=0.6, likeness=0.3)
        probability = stage.play(settle=2).probability(second, first)
        return probability / (1 - probability)

    assert odds() > 2 * odds(camera_cohort_prior=1e12) > 0


def test_however_large_and_varied_the_gallery_a_strangers_looks_count_against_a_link(stage):
    for n in range(300):
        stage.visit(("door", "hall")[n % 2], 30 * n, n, stay=0.6)
    pair = stage.visit("door", 9000, 1000, stay=0.6), stage.visit("hall", 9010, 1001, stay=0.6)
    state = stage.play(settle=2).hub.state
    earlier, probe = (state.gallery.persons[stage.person(visit)] for visit in pair)
    state.parameters = MatcherParameters(negligible_odds=0)
    [candidate] = score(state, probe, [earlier]).candidates
    assert candidate.appearance < 0
