import json
from math import log

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passerby_shared.config.rules import Route
from tests.fixtures.stage import ENTRY, Stage, akin, look


def test_someone_seen_in_two_cameras_is_matched_and_a_stranger_is_not(stage):
    first, stranger = stage.visit("door", 0, 1), stage.visit("hall", 5, 2)
    second = stage.visit("hall", 10, 1)
    [match] = stage.play().matches
    assert (match.camera, match.track) == ("hall", stage.track(second))
    assert (match.previous_camera, match.previous_track) == ("door", stage.track(first))
    assert match.transit_seconds == 7 and match.probability >= 0.9
    assert match.person == stage.person(first) != stage.person(stranger)
    assert [event.seq for event in stage.events] == list(range(1, len(stage.events) + 1))


def test_the_reasons_for_a_match_add_up_to_its_odds(stage):
    stage.visit("door", 0, 1, likeness=1)
    stage.visit("hall", 10, 1, likeness=0.5)
    [match] = stage.play().matches
    why = json.loads(stage.rows("SELECT why FROM events WHERE type = 'match'")[0][0])
    assert set(why) == {"lab", "lbp", "hs", "rgb", "sift", "embedding", "timing", "prior"}
    [(probability,)] = stage.rows("SELECT probability FROM tracks WHERE id = ?", match.track)
    odds = probability / (1 - probability)
    assert sum(why.values()) == pytest.approx(log(odds), abs=0.1)


def test_two_tracks_seen_together_are_never_one_person(stage):
    twins = stage.visit("door", 0, 1, stay=6), stage.visit("door", 1, 1, stay=6)
    assert not stage.play().linked(*twins)


def test_the_least_probability_is_the_only_setting_and_the_rest_can_be_looked_up(stages):
    outcomes = []
    for least in (0.5, 0.9999):
        stage = stages(least_probability=least)
        visits = stage.visit("door", 0, 1, likeness=1), stage.visit("hall", 10, 1, likeness=0.45)
        outcomes.append((stage.play().linked(*visits), stage.probability(visits[1], visits[0])))
    assert [linked for linked, _ in outcomes] == [True, False]
    assert outcomes[0][1] == pytest.approx(outcomes[1][1], abs=0.05)


def test_a_weak_link_that_the_setting_allows_is_told_once(stages):
    stage = stages(least_probability=0.5)
    stage.visit("door", 0, 1, likeness=1)
    stage.visit("hall", 10, 1, likeness=0.14, stay=8)
    [match] = stage.play().matches
    assert match.probability < 0.8


def test_staff_in_one_uniform_are_left_unlinked(stage):
    staff = [akin(look(1), 0.93, 100 + n) for n in range(5)]
    for n, member in enumerate(staff):
        stage.visit("door", n * 0.2, member, stay=6)
    newcomer = akin(look(1), 0.93, 200)
    stage.visit("hall", 20, newcomer)
    assert not stage.play().matches


def test_of_two_tracks_that_compete_for_a_person_the_likelier_ends_up_with_them(stage):
    earlier = stage.visit("door", 0, 1, likeness=1)
    double = stage.visit("hall", 10, 1, stay=8, likeness=0.55)
    own = stage.visit("hall", 12, 1, stay=8, likeness=0.95)
    stage.play()
    assert [match.track for match in stage.matches] == [stage.track(double), stage.track(own)]
    assert stage.linked(earlier, own) and not stage.linked(earlier, double)


def test_a_track_cut_in_mid_view_is_rejoined_by_a_correction(stage):
    middle = (0.45, 0.3, 0.55, 0.7)
    pieces = [
        stage.visit("door", time, 1, likeness=0.7, walk=lambda _: middle) for time in (0, 3.2)
    ]
    assert stage.play().linked(*pieces) and not stage.matches
    assert "correction" in [event.type for event in stage.events]


def test_a_backlog_an_hour_late_is_matched_in_the_order_of_capture(stage):
    journeys = [
        (stage.visit("door", 20 * n, n, late=3600), stage.visit("hall", 20 * n + 10, n))
        for n in range(6)
    ]
    stage.play()
    assert all(stage.linked(*journey) for journey in journeys)
    assert [(m.previous_camera, m.transit_seconds) for m in stage.matches] == [("door", 7)] * 6


@pytest.mark.parametrize(
    ("route", "start", "linked"),
    [
        ({"never": True}, 30, False),
        ({"seconds": (60, 90)}, 8, False),
        ({"seconds": (60, 90)}, 70, True),
        ({"overlap": False}, 0.5, False),
        ({"overlap": True}, 0.5, True),
    ],
)
def test_a_stated_route_is_obeyed(stages, route, start, linked):
    stage = stages(routes=[Route(between=("hall", "door"), **route)])
    visits = stage.visit("door", 0, 1, stay=5), stage.visit("hall", start, 1)
    assert stage.play().linked(*visits) == linked


def test_poor_crops_and_grey_ones_say_less(stages):
    def probability(**fields):
        stage = stages(least_probability=0.99999)
        first = stage.visit("door", 0, 1, likeness=1, **fields)
        second = stage.visit("hall", 10, 1, likeness=0.25, **fields)
        return stage.play().probability(second, first)

    assert probability() > 0.6
    assert probability(quality=0.05) < probability() - 0.1
    assert probability(grey=True) < probability() - 0.1


def test_an_embedding_that_is_no_number_harms_nobody(stage):
    stage.visit("door", 0, 2, embedding=b"\xff" * 4 * 384)
    visits = stage.visit("door", 5, 1), stage.visit("hall", 15, 1)
    assert stage.play().linked(*visits)


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.integers(0, 40), st.integers(1, 3), st.floats(0.4, 1)),
        min_size=1,
        max_size=14,
    )
)
def test_whatever_happens_events_fold_to_the_store_and_nobody_is_beside_themselves(
    tmp_path_factory, visits
):
    stage = Stage(tmp_path_factory.mktemp("hub") / "hub.db")
    for camera, time, who, likeness in visits:
        stage.visit(camera, time, who, stay=4, likeness=likeness, walk=lambda _: ENTRY)
    stage.play(settle=5)
    assert not stage.rows(
        """SELECT 1 FROM tracks a JOIN tracks b USING (person, camera) WHERE a.id < b.id
           AND min(a.last_seen, b.last_seen) - max(a.started, b.started) > 1.5"""
    )
    assert stage.rows("SELECT id FROM persons ORDER BY 1") == stage.rows(
        "SELECT DISTINCT person FROM tracks ORDER BY 1"
    )
    stage.hub.close()


def test_a_weak_link_is_undone_when_its_track_turns_out_to_be_someone_elses(stage):
    red = stage.visit("door", 0, 1, likeness=1)
    yellow = akin(look(1), 0.45, 99)
    mistaken = stage.visit("yard", 5, yellow, likeness=1)
    assert stage.play(settle=2).linked(red, mistaken)
    red_again, yellow_again = stage.visit("hall", 12, 1, stay=6), stage.visit("hall", 14, yellow)
    stage.play()
    assert stage.linked(red, red_again) and stage.linked(mistaken, yellow_again)
    assert not stage.linked(red, mistaken)
