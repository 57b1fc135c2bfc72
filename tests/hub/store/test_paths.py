from datetime import UTC, datetime
from functools import partial

import pytest

from passerby_hub.forgetting import erase
from passerby_hub.store.passages import read_crossings, read_stays
from passerby_hub.store.queries.persons import mark_staff
from passerby_shared.protocol.messages import Heartbeat
from passerby_shared.protocol.requests import Forget
from tests.fixtures.counting import LINE, ZONE, draw, walk

DOOR = {"lines": {"way in": LINE}, "zones": {"till": ZONE}}
RELEASED_TYPES = {"appeared", "left", "match", "correction"}
moment = partial(datetime.fromtimestamp, tz=UTC)


def shop(stage):
    """Person 1 comes in, waits at the till and goes out. Person 2 only looks in."""
    walk(stage, "door", 100, 2, 0.1, 0.3, 0.1)
    return walk(stage, "door", 200, 1, 0.1, 0.3, 0.7, 0.8, 0.8, 0.7, 0.3, 0.1)


def told(stage, *kinds):
    return [event for event in stage.events if event.type in kinds]


def figures(stage):
    return read_crossings(stage.hub.db, moment), read_stays(stage.hub.db, moment)


def test_a_site_with_nothing_drawn_publishes_no_new_type_of_event(stage):
    draw(stage, door={})
    shop(stage)
    assert {event.type for event in stage.play().events} <= RELEASED_TYPES


def test_crossings_and_stays_are_told_once_as_they_happen_even_across_a_restart(stage):
    draw(stage, door=DOOR)
    visit = shop(stage)
    stage.deliver(until=208)
    assert [e.type for e in told(stage, "crossed", "entered", "exited")] == ["crossed", "entered"]
    stage.restart()
    stage.play()
    [came, went], [stay] = figures(stage)
    assert (came.direction, came.time.timestamp()) == ("in", pytest.approx(203, abs=0.01))
    assert [(e.time, e.person, e.line, e.direction) for e in told(stage, "crossed")] == [
        (c.time, stage.person(visit), "way in", c.direction) for c in (came, went)
    ]
    entered, exited = told(stage, "entered", "exited")
    assert (entered.time, exited.time, exited.dwell_seconds) == (stay.entry, stay.exit, 7)
    assert [event.seq for event in stage.events] == list(range(1, len(stage.events) + 1))


def test_a_line_drawn_afterwards_counts_what_one_drawn_before_did(stages):
    before, after = stages(), stages()
    draw(before, door=DOOR)
    for stage in before, after:
        shop(stage)
        walk(stage, "door", 300, 3, 0.1, 0.4)  # hidden while on the line
        walk(stage, "door", 305, 3, 0.6, 0.9)
        stage.play()
    draw(after, door=DOOR)
    assert figures(after) == figures(before) and len(figures(after)[0]) == 3
    draw(after, door={"lines": {"way in": [[0.2, 1], [0.2, 0]]}})
    assert list(map(len, figures(after))) == [5, 0]


def test_a_subscriber_learns_within_five_seconds_whether_someone_is_new_or_back(stage):
    draw(stage, {"arrivals": True})
    for time, camera, who in (100, "door", 1), (130, "door", 2), (160, "door", 1), (190, "hall", 2):
        stage.visit(camera, time, who, stay=20)
        known = len(told(stage, "arrived"))
        stage.deliver(until=time + 5)
        assert len(told(stage, "arrived")) == known + 1
    arrivals = told(stage.play(), "arrived")
    assert [event.returning for event in arrivals] == [False, False, True, True]
    assert [event.person for event in arrivals[2:]] == [event.person for event in arrivals[:2]]


def test_whoever_enters_a_staff_zone_is_left_out_with_their_earlier_visits(stage):
    draw(stage, door=DOOR, back={"zones": {"stock": ZONE}, "staff_zones": ["stock"]})
    shop(stage)
    stage.deliver()
    assert list(map(len, figures(stage))) == [2, 1]
    walk(stage, "back", 220, 1, 0.3, 0.7, 0.8)
    assert figures(stage.play()) == ([], [])


def test_unticking_staff_overrides_a_staff_zone_until_they_enter_it_again(stage):
    draw(stage, door=DOOR, back={"zones": {"stock": ZONE}, "staff_zones": ["stock"]})
    visit = shop(stage)
    walk(stage, "back", 220, 1, 0.3, 0.7, 0.8)
    mark_staff(stage.play().hub.db, stage.person(visit), False)
    assert list(map(len, figures(stage))) == [2, 2]
    walk(stage, "back", 300, 1, 0.3, 0.7, 0.8)
    assert figures(stage.play()) == ([], [])


def test_forgetting_takes_paths_passages_and_their_events(stage):
    draw(stage, door=DOOR)
    visit = shop(stage)
    erase(stage.play().hub, Forget(persons=(stage.person(visit),)), 1000)
    assert stage.rows("SELECT count(*) FROM paths UNION ALL SELECT count(*) FROM passages") == [
        (1,),
        (0,),
    ]
    assert not stage.rows("SELECT 1 FROM events WHERE json LIKE '%till%' OR json LIKE '%way in%'")


def test_a_camera_is_covered_for_as_long_as_it_speaks(stage):
    for time in (*range(0, 600, 31), *range(1800, 2400, 31)):
        stage.say("door", time, Heartbeat())
    stage.deliver()
    assert stage.rows("SELECT since, until FROM coverage") == [(0, 600), (1800, 2400)]
