"""Nobody stays in the gallery for ever, whatever befell their tracks."""

from tests.fixtures.stage import ENTRY


def test_someone_whom_many_cameras_saw_ages_out_again_after_an_answer(stages):
    stage = stages(gallery_hours=0.005)
    visits = [stage.visit(camera, 6 * n, 1) for n, camera in enumerate("abcdefga")]
    assert stage.play().linked(*visits)
    stage.hub.judge(*map(stage.track, visits[:2]), True, 100)
    stage.hub.receive([], now=100)
    assert not stage.hub.state.gallery.persons


def outlast_an_outage(stage):
    """The hub gives up on a camera, whose worker then goes on with the same track."""
    visit = stage.visit("door", 0, 1, stay=30, walk=lambda _: ENTRY)
    stage.deliver(5)
    stage.events += stage.hub.close_camera("door")
    stage.sight_again(visit, 8)
    stage.deliver(10)


def test_a_track_that_outlasts_an_outage_is_still_one_person(stage):
    outlast_an_outage(stage)
    assert stage.play().rows("SELECT count(*), count(DISTINCT person) FROM tracks") == [(2, 1)]


def test_a_track_that_outlasts_an_outage_ends_though_its_first_half_has_expired(stage):
    outlast_an_outage(stage)
    stage.hub.expire_tracks([1])
    stage.deliver()
    assert stage.rows("SELECT id, ended FROM tracks") == [(2, True)]


def test_a_track_whose_end_was_lost_from_a_full_spool_is_ended_all_the_same(stage):
    stage.visit("door", 0, 1, stay=30)
    stage.deliver(5)
    stage._script.clear()
    stage.visit("door", 1000, 2)
    assert stage.play().rows("SELECT last_seen, ended FROM tracks") == [(5, True), (1003, True)]
