"""An operator's answers outlast whatever the hub does, and each can be undone exactly."""

from contextlib import suppress
from itertools import combinations
from random import Random

import pytest

from passerby_hub.forgetting import erase
from passerby_hub.matching.edits import Contradiction, Displacement
from passerby_hub.store.answers import current_person, list_answers
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.events import fold
from passerby_shared.protocol.requests import Forget
from tests.fixtures.stage import akin, look


def answer(stage, one, other, same, displace=False):
    stage.events += stage.hub.judge(stage.track(one), stage.track(other), same, 100, displace)


def test_parting_two_tracks_keeps_together_others_that_were_said_to_be_one(stage):
    like_first, like_second = akin(look(1), 0.8, 101), akin(look(1), 0.8, 102)
    first, second = stage.visit("a", 0, like_first), stage.visit("b", 10, like_second)
    pair = stage.visit("c", 20, like_first), stage.visit("d", 30, like_second)
    assert stage.play().linked(first, second, *pair)
    answer(stage, *pair, True)
    answer(stage, first, second, False)
    assert stage.linked(*pair) and not stage.linked(first, second)


def test_joining_two_persons_undoes_the_hubs_link_rather_than_an_answer(stage):
    first, guessed = stage.visit("a", 0, 1), stage.visit("b", 10, 1)
    vouched = stage.visit("b", 10, 2), stage.visit("c", 20, 2)
    assert stage.play().linked(first, guessed)
    answer(stage, *vouched, True)
    answer(stage, first, vouched[1], True, displace=True)
    assert stage.linked(first, *vouched) and not stage.linked(first, guessed)


def test_an_answer_still_holds_for_persons_who_left_the_gallery(stages):
    stage = stages(gallery_hours=0.005)
    first, denied = stage.visit("a", 0, 1), stage.visit("b", 5, 2)
    same_coat = stage.visit("c", 10, 2)
    assert stage.play().linked(denied, same_coat)
    answer(stage, first, denied, False)
    stage.hub.receive([], now=100)
    answer(stage, first, same_coat, True, displace=True)
    assert stage.linked(first, same_coat) and not stage.linked(first, denied)


def snapshot(stage):
    return (
        stage.rows("SELECT id, person, probability, via, by_operator FROM tracks"),
        stage.rows("SELECT id, first_seen, last_seen, novelty FROM persons"),
        stage.rows("SELECT * FROM labels"),
        stage.rows("SELECT * FROM candidates"),
    )


def groups(stage):
    query = "SELECT group_concat(id) FROM (SELECT * FROM tracks ORDER BY id) GROUP BY person"
    return sorted(stage.rows(query))


def undo_latest(stage):
    [latest] = list_answers(stage.hub.db, 1 << 62, 1)
    stage.events += stage.hub.undo(latest.id, 100)


def two_regulars(stage):
    """Their visits alternate, so that resemblance alone would not part them by time."""
    visits = [
        [stage.visit(c, 20 * n + 10 * who, who + 1) for n, c in enumerate("abc")] for who in (0, 1)
    ]
    assert stage.play().linked(*visits[0]) and stage.linked(*visits[1])
    return visits


@pytest.mark.parametrize("gallery_hours", [12, 0.008])
@pytest.mark.parametrize("pair", [(0, 0), (2, 0), (1, 2)])
def test_same_then_not_the_same_mixes_no_tracks(stages, gallery_hours, pair):
    stage = stages(gallery_hours=gallery_hours)
    ours, theirs = two_regulars(stage)
    before = snapshot(stage)
    answer(stage, ours[pair[0]], theirs[pair[1]], True)
    assert stage.linked(*ours, *theirs)
    answer(stage, ours[pair[0]], theirs[pair[1]], False)
    assert snapshot(stage)[:2] == before[:2]
    assert [a.same for a in list_answers(stage.hub.db, 1 << 62, 9)] == [False]


def test_an_undone_join_takes_along_whoever_was_matched_since(stage):
    ours, theirs = two_regulars(stage)
    answer(stage, ours[0], theirs[0], True)
    since = stage.visit("d", 110, 2)
    assert stage.play().linked(since, *ours, *theirs)
    stage.restart()
    undo_latest(stage)
    assert stage.linked(since, *theirs) and not stage.linked(since, ours[0])


def test_a_join_of_people_seen_side_by_side_waits_to_be_confirmed(stage):
    first, beside = stage.visit("a", 0, 1), stage.visit("b", 10, 1)
    other, later = stage.visit("b", 10, 2), stage.visit("c", 20, 2)
    before = snapshot(stage.play())
    for pair, warned in ((first, later), [other]), ((beside, other), [beside, other]):
        with pytest.raises(Displacement) as raised:
            stage.hub.judge(*map(stage.track, pair), True, 100)
        assert raised.value.tracks == sorted(map(stage.track, warned))
        assert snapshot(stage) == before
    answer(stage, first, later, True, displace=True)
    assert stage.linked(first, beside, later) and not stage.linked(first, other)
    undo_latest(stage)
    assert snapshot(stage) == before


def test_an_answer_that_earlier_ones_rule_out_is_refused(stage):
    a, b, c, d = (stage.visit("a", 10 * who, who) for who in range(4))
    stage.play()
    for one, other, same in (a, b, True), (b, c, True), (c, d, False):
        answer(stage, one, other, same)
    for one, other, same in (a, c, False), (a, d, True):
        with pytest.raises(Contradiction, match="undo"):
            answer(stage, one, other, same)
    assert stage.linked(a, b, c) and not stage.linked(a, d)


def test_an_operators_link_is_marked_and_keeps_the_hubs_probability(stages):
    stage = stages(least_probability=0.999999)
    first, second = stage.visit("a", 0, 1), stage.visit("b", 10, 1, likeness=0.45)
    doubtful = stage.play().probability(second, first)
    answer(stage, first, second, True)
    stage.restart()
    links = stage.rows("SELECT probability, by_operator FROM tracks")
    assert 0 < doubtful < 1 and links == [(None, 0), (doubtful, 1)]


def test_a_merged_number_leads_to_the_joined_person(stage):
    ours, theirs = two_regulars(stage)
    stray, number = stage.visit("d", 110, 2), stage.person(theirs[0])
    answer(stage.play(), theirs[0], stray, False)
    answer(stage, ours[0], theirs[0], True)
    assert current_person(stage.hub.db, number) == stage.person(ours[0]) != stage.person(stray)
    with pytest.raises(PasserbyError, match=f"joined to person {stage.person(ours[0])}"):
        erase(stage.hub, Forget(persons=(number,)), 200)
    undo_latest(stage)
    assert current_person(stage.hub.db, number) == number
    erase(stage.hub, Forget(persons=(number,)), 200)
    assert current_person(stage.hub.db, number) is current_person(stage.hub.db, 999) is None


@pytest.mark.parametrize("seed", range(12))
def test_any_answer_is_undone_as_if_it_had_never_been_given(stages, seed):
    random, (told, spared) = Random(seed), (stages(), stages())
    script = [(random.choice("abc"), 2.0 * n, random.randint(1, 4)) for n in range(12)]
    for stage in told, spared:
        for visit in script:
            stage.visit(*visit)
        stage.play(settle=2).events += stage.hub.finish()
    start, given = snapshot(told), []
    for one, other in random.sample(list(combinations(range(1, 13), 2)), 8):
        with suppress(Contradiction):
            answer(told, one, other, same := random.random() < 0.5, displace=True)
            given.append((one, other, same))
    listed = list_answers(told.hub.db, 1 << 62, 99)[::-1]
    assert [a.same for a in listed] == [same for _, _, same in given]
    wrong = random.randrange(len(given))
    told.events += told.hub.undo(listed.pop(wrong).id, 100)
    for one, other, same in given[:wrong] + given[wrong + 1 :]:
        answer(spared, one, other, same, displace=True)
    assert groups(told) == groups(spared)
    for remaining in random.sample(listed, len(listed)):
        told.events += told.hub.undo(remaining.id, 100)
    assert snapshot(told) == start
    assert fold(told.events) == dict(told.rows("SELECT id, person FROM tracks"))
