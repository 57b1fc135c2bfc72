"""Whatever cameras, operators and restarts do in whatever order, the hub stays whole."""

import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from passerby_hub.forgetting import erase
from passerby_hub.matching.edits import Contradiction
from passerby_hub.search.appearance import find_alike
from passerby_hub.store.answers import list_answers
from passerby_hub.store.log import events_after
from passerby_hub.store.queries.tracks import Scope
from passerby_shared.protocol.events import EVENT, fold
from passerby_shared.protocol.requests import Forget
from tests.fixtures.stage import Stage

CAMERAS = st.sampled_from("abcdefgh")
PICK = st.integers(0, 99)
VISITS = st.lists(
    st.tuples(CAMERAS, st.integers(0, 12), st.integers(1, 2), st.floats(0.4, 1), st.booleans()),
    min_size=1,
    max_size=8,
)
with_tracks = precondition(lambda self: self.tracks())


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.stage = Stage(Path(self.folder.name) / "hub.db", gallery_hours=0.05)
        self.now, self.expired = 100.0, set()

    def teardown(self):
        self.stage.hub.close()
        self.folder.cleanup()

    def tracks(self):
        return dict(self.stage.rows("SELECT id, person FROM tracks"))

    def pick(self, number):
        return sorted(self.tracks())[number % len(self.tracks())]

    @rule(visits=VISITS)
    def people_come(self, visits):
        for camera, after, who, likeness, grey in visits:
            self.stage.visit(camera, self.now + after, who, likeness=likeness, grey=grey)

    @rule(seconds=st.sampled_from([2, 8, 20, 400]))
    def time_passes(self, seconds):
        self.now += seconds
        self.stage.deliver(self.now)
        self.stage.hub.receive([], self.now)
        assert seconds < 400 or not self.stage.hub.state.gallery.persons

    @rule()
    def a_replay_ends_and_is_added_to(self):
        self.now += 20
        self.stage.deliver(self.now)
        self.stage.hub.finish()
        self.stage.hub.recall_since(self.now - 100)

    @rule(camera=CAMERAS)
    def a_camera_is_turned(self, camera):
        self.stage.move(camera, self.now)

    @with_tracks
    @rule(one=PICK, other=PICK, same=st.booleans())
    def an_operator_answers(self, one, other, same):
        one, other = self.pick(one), self.pick(other)
        if one != other:
            with suppress(Contradiction):
                self.stage.hub.judge(one, other, same, self.now, displace=True)

    @rule(answer=PICK)
    def an_answer_is_undone(self, answer):
        if given := list_answers(self.stage.hub.db, 1 << 62, 99):
            self.stage.hub.undo(given[answer % len(given)].id, self.now)

    @with_tracks
    @rule(track=PICK)
    def someone_is_forgotten(self, track):
        erase(self.stage.hub, Forget(persons=(self.tracks()[self.pick(track)],)), self.now)

    @rule(ago=st.integers(0, 30))
    def a_moment_is_forgotten(self, ago):
        erase(self.stage.hub, Forget(between=(self.now - ago - 1, self.now - ago)), self.now)

    @rule(count=st.integers(1, 3))
    def old_tracks_expire(self, count):
        old = [id for (id,) in self.stage.rows("SELECT id FROM tracks WHERE ended LIMIT ?", count)]
        self.stage.hub.expire_tracks(old)
        self.expired.update(old)

    @rule(seconds=st.floats(0, 6), how=st.sampled_from(["restart", "failure", "model"]))
    def memory_is_lost_at_any_moment(self, seconds, how):
        self.now += seconds
        self.stage.deliver(self.now)
        hub, before = self.stage.hub, self.remembered()
        if how == "restart":
            self.stage.restart()
        elif how == "model":
            hub.use(hub.prepare(hub.model))
        else:
            with patch("passerby_hub.hub.record", side_effect=OSError), pytest.raises(OSError):
                hub.receive([], self.now + 30)
        assert self.remembered() == before

    def remembered(self):
        """The matcher's pending work, and all that it goes on from."""
        state = self.stage.hub.state
        persons = state.gallery.persons
        return (
            {id: due for id, due in state.scheduler.due.items() if id in persons},
            # A review of a track that has since lost its link would do nothing.
            {t.id: by for t, by in state.scheduler.reviews.items() if t.probability is not None},
            {id: (person.novelty, person.challenges) for id, person in persons.items()},
            {
                t.id: (t.person, t.via, t.by_operator, t.checked_weight, t.in_view)
                for person in persons.values()
                for t in person.tracks
            },
        )

    @with_tracks
    @rule(track=PICK)
    def someone_is_searched_for(self, track):
        hits = find_alike(self.stage.hub.db, self.stage.hub.model, self.pick(track), Scope(), 20)
        assert all(0 <= hit.probability <= 1 for hit in hits)

    @invariant()
    def events_fold_to_the_store(self):
        log = events_after(self.stage.hub.db, 0, 10**6)
        told = fold(EVENT.validate_json(text) for _, text in log)
        assert {t: p for t, p in told.items() if t not in self.expired} == self.tracks()
        persons = {id for (id,) in self.stage.rows("SELECT id FROM persons")}
        assert persons == set(self.tracks().values())

    @invariant()
    def every_answer_holds(self):
        persons = self.tracks()
        for one, other, same in self.stage.rows("SELECT * FROM labels"):
            assert (persons[one] == persons[other]) == same

    @invariant()
    def memory_holds_what_the_store_does(self):
        state = self.stage.hub.state
        query = """SELECT t.id, person, t.last_seen, ended, probability
                   FROM tracks t JOIN persons p ON p.id = person WHERE in_gallery"""
        tracks = [track for person in state.gallery.persons.values() for track in person.tracks]
        held = {(t.id, t.person, t.last_seen, t.ended, t.probability) for t in tracks}
        assert held == set(self.stage.rows(query))
        assert {(t.id,) for t in tracks} == set(self.stage.rows("SELECT track FROM vectors"))
        assert len(state.negatives) == len(self.stage.rows("SELECT 1 FROM negatives"))
        answers = self.stage.rows("SELECT * FROM labels")
        by_id = {track.id: track for track in tracks}
        for one, other, same in answers:
            if one in by_id and other in by_id:
                assert state.labels.of(by_id[one]).get(other) == same

    @invariant()
    def everyone_in_the_gallery_has_one_departure(self):
        gallery = self.stage.hub.state.gallery
        departed = gallery.rows["person"][~np.isnan(gallery.rows["left"])]
        assert sorted(departed.tolist()) == sorted(gallery.persons)


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=15, stateful_step_count=30)
