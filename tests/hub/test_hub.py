import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from passerby_hub.hub import Hub
from passerby_hub.store.answers import list_answers
from passerby_hub.store.log import CursorError, events_after
from passerby_hub.store.migration import FORMAT_VERSION
from passerby_shared.config.rules import Rules
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.events import EVENT, fold
from passerby_shared.protocol.messages import Message, Sighting
from tests.fixtures.stage import Stage, shipped

SAMPLES = Path(__file__).parents[1] / "samples"


def test_a_restart_changes_no_later_answer(stages):
    told = []
    for restart in (False, True):
        stage = stages()
        for n in range(8):
            stage.visit("door", 30 * n, n)
            stage.visit("hall", 30 * n + 20, n)
        stage.play()
        if restart:
            stage.restart()
        first = stage.visit("door", 400, 50, likeness=1)
        second = stage.visit("hall", 420, 50, likeness=0.3)
        stage.visit("yard", 430, 3)
        stage.play()
        told.append(([(e.type, e.track) for e in stage.events], stage.probability(second, first)))
    assert told[0][0] == told[1][0]
    assert told[0][1] == pytest.approx(told[1][1], abs=0.01)


def test_a_message_that_comes_twice_counts_once(stage):
    stage.visit("door", 0, 1)
    [(_, camera, time, body), *_] = stage._script
    assert isinstance(body, Sighting)
    message = Message(camera=camera, spool="s", number=1, time=time, body=body)
    assert len(stage.hub.receive([message, message])) == 1
    assert stage.hub.receive([message]) == []
    assert stage.rows("SELECT sightings FROM tracks") == [(1,)]


def test_an_operator_joins_and_parts_people_for_good(stage):
    linked = stage.visit("door", 0, 1), stage.visit("hall", 10, 1)
    changed_coat = stage.visit("yard", 20, 2)
    stage.play()
    stage.events += stage.hub.judge(stage.track(linked[0]), stage.track(linked[1]), False, 70)
    stage.events += stage.hub.judge(stage.track(changed_coat), stage.track(linked[0]), True, 70)
    stage.restart()
    stage.visit("door", 100, 1)
    stage.play()
    assert not stage.linked(*linked) and stage.linked(linked[0], changed_coat)


def test_an_operator_can_join_persons_who_left_the_gallery(stages):
    stage = stages(gallery_hours=0.005)
    visits = stage.visit("door", 0, 1), stage.visit("hall", 10, 2)
    assert not stage.play().hub.state.gallery.persons
    [correction] = stage.hub.judge(*map(stage.track, visits), True, 70)
    assert stage.linked(*visits) and correction.track == stage.track(visits[1])


def test_an_answer_about_a_track_that_is_gone_is_refused(stage):
    with pytest.raises(PasserbyError, match="no such track"):
        stage.hub.judge(1, 2, True, 0)


def test_someone_forgotten_is_new_when_they_come_back(stage):
    first = stage.visit("door", 0, 1)
    person = stage.play().person(first)
    stage.events += stage.hub.forget([person], 50)
    again = stage.visit("hall", 60, 1)
    assert not stage.play().matches and stage.person(again) > person
    assert len(stage.rows("SELECT 1 FROM sightings")) == 1


def test_a_hub_with_no_database_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stage = Stage(None)
    visits = stage.visit("door", 0, 1), stage.visit("hall", 10, 1)
    assert stage.play().linked(*visits) and not list(tmp_path.iterdir())
    stage.hub.close()


def test_earlier_footage_is_matched_with_those_who_have_left_the_gallery(stages):
    stage = stages(gallery_hours=0.05)
    first = stage.visit("door", 0, 1)
    stage.visit("door", 900, 2)
    stage.play().hub.recall_since(10)
    added = stage.visit("hall", 10, 1)
    assert stage.play().linked(first, added)


def test_a_cursor_from_another_store_is_an_error(stage):
    with pytest.raises(CursorError, match="another store"):
        events_after(stage.hub.db, 5)


@pytest.mark.parametrize(
    ("pragma", "said"), [("user_version", "upgrade"), ("application_id", "not a")]
)
def test_a_newer_or_foreign_database_is_refused_untouched(stage, pragma, said):
    stage.hub.close()
    with closing(sqlite3.connect(stage.path)) as db:
        db.execute(f"PRAGMA {pragma} = 99")
    before = stage.path.read_bytes()
    with pytest.raises(PasserbyError, match=said):
        Hub(stage.path, shipped(), Rules())
    assert stage.path.read_bytes() == before


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_database_of_each_format_opens_whole(tmp_path, version):
    sample = Path(shutil.copy(SAMPLES / f"hub-{version}.db", tmp_path))
    with closing(Hub(sample, shipped(), Rules())) as hub:
        for answer in list_answers(hub.db, 99, 99):  # a wrong join, from format 2 on
            hub.undo(answer.id, 1e9)
        events = [EVENT.validate_json(text) for _, text in events_after(hub.db, 0)]
        persons = hub.state.gallery.persons.values()
        assert fold(events) == {
            track.id: person.id for person in persons for track in person.tracks
        }
        assert len(persons) == 5 and sum(event.type == "match" for event in events) == 8
        assert all(track.vector.any() for person in persons for track in person.tracks)
        assert hub.state.routes.found["entrance", "hall"].any()


def test_a_camera_may_be_turned_before_it_has_seen_anyone(stage):
    stage.move("door", 0)
    visits = stage.visit("door", 5, 1), stage.visit("hall", 15, 1)
    assert stage.play().linked(*visits)


def test_separating_all_of_a_person_does_not_bring_them_back_to_the_gallery(stages):
    stage = stages(gallery_hours=0.005)
    visit = stage.visit("door", 0, 1)
    assert stage.play().hub.separate([stage.track(visit)], 70) == []
    assert not stage.hub.state.gallery.persons
