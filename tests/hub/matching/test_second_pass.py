"""What `finish` makes of everything that was learned."""

from passerby_shared.protocol.events import fold
from tests.fixtures.stage import akin, look


def finish(stage):
    later = stage.hub.finish()
    assert fold(stage.events + later) == dict(stage.rows("SELECT id, person FROM tracks"))
    assert not stage.hub.has_timers
    return later


def commute(stage, count):
    for n in range(count):
        stage.visit("door", 500 + 100 * n, 100 + n, stay=0.6)
        stage.visit("hall", 560 + 100 * n, 100 + n, stay=0.6)


def test_a_route_that_was_learned_later_settles_an_early_doubt(stage):
    early = stage.visit("door", 0, 1, stay=1, likeness=1), stage.visit("hall", 60, 1, likeness=0.2)
    stage.play()
    commute(stage, 20)
    assert not stage.play(settle=2).linked(*early)
    [match] = finish(stage)
    assert stage.linked(*early) and match.track == stage.track(early[1])


def test_an_early_link_that_the_site_proves_unlikely_is_corrected(stage):
    early = (
        stage.visit("hall", 0, 1, likeness=1),
        stage.visit("door", 5, akin(look(1), 0.19, 5), likeness=1),
    )
    commute(stage, 80)
    assert stage.play(settle=2).linked(*early)
    assert [event.type for event in finish(stage)] == ["correction"]
    assert not stage.linked(*early)


def test_an_operators_link_outlasts_it(stage):
    pair = stage.visit("door", 0, 1), stage.visit("hall", 10, 2)
    stage.play(settle=2).events += stage.hub.judge(*map(stage.track, pair), True, 20)
    assert not finish(stage) and stage.linked(*pair)


def test_two_lookalikes_who_were_taken_for_one_are_parted(stage):
    twins = [akin(look(1), 0.5, n) for n in (1, 2)]
    rounds = [
        [
            stage.visit("abc"[(n + who) % 3], 15 * n + 1.5 * who, twins[who], stay=6)
            for n in range(9)
        ]
        for who in (0, 1)
    ]
    state = stage.play(settle=2).hub.state
    tracks = [track for person in state.gallery.persons.values() for track in person.tracks]
    moved = [track for track in tracks if track.person != stage.person(rounds[0][0])]
    for track in moved:
        state.membership.move([track], stage.person(rounds[0][0]))
        state.membership.correct([track], 0)
        track.probability = 0.95
    finish(stage)
    assert stage.linked(*rounds[0]) and stage.linked(*rounds[1])
    assert not stage.linked(rounds[0][0], rounds[1][0])
