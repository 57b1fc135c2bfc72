"""An operator's answers outlast whatever the hub, or a later answer about others, does."""

from tests.fixtures.stage import akin, look


def answer(stage, one, other, same, now=100):
    stage.events += stage.hub.judge(stage.track(one), stage.track(other), same, now)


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
    answer(stage, first, vouched[1], True)
    assert stage.linked(first, *vouched) and not stage.linked(first, guessed)


def test_an_answer_still_holds_for_persons_who_left_the_gallery(stages):
    stage = stages(gallery_hours=0.005)
    first, denied = stage.visit("a", 0, 1), stage.visit("b", 5, 2)
    same_coat = stage.visit("c", 10, 2)
    assert stage.play().linked(denied, same_coat)
    answer(stage, first, denied, False)
    stage.hub.receive([], now=100)
    answer(stage, first, same_coat, True)
    assert stage.linked(first, same_coat) and not stage.linked(first, denied)
