from dataclasses import replace

import numpy as np
import pytest

from passerby_hub.matching.parameters import MatcherParameters
from tests.fixtures.stage import akin, look, shipped

NEVER = 0.999999  # links nothing, so that every probability can be read


def cautious_probability(stage, time, start=10, likeness=0.3, who=999, **fields):
    first = stage.visit("door", time, who, likeness=1, **fields)
    second = stage.visit("hall", time + start, who, likeness=likeness, **fields)
    return stage.play().probability(second, first)


def test_a_learned_transit_time_favours_the_punctual(stages):
    def probability(start):
        stage = stages()
        for n in range(12):
            stage.visit("door", 30 * n, n)
            stage.visit("hall", 30 * n + 20, n)
        stage.visit("door", 400 + start - 20, 50)
        return cautious_probability(stage, 400, start)

    assert probability(20) > 0.8 and probability(5) < 0.5


def test_a_cast_that_one_camera_gives_everyone_is_learned_and_unlearned_when_it_moves(stages):
    def strangers_linked(moved):
        stage, cast = stages(least_probability=NEVER), 1.2 * look(77)
        for n in range(20):
            stage.visit("door", 10 * n, n, cast=cast)
            stage.visit("hall", 10 * n, 20 + n, cast=cast)
        if moved:
            stage.move("door", 250)
            stage.move("hall", 250)
        return cautious_probability(stage, 300, likeness=0, cast=cast)

    assert strangers_linked(moved=False) < 0.1 < 0.3 < strangers_linked(moved=True)


def test_a_camera_follows_the_light_through_a_day(stage):
    morning, evening = 0.6 * look(70), 0.6 * look(71)
    for n in range(40):
        stage.visit("door", 900 * n, n, cast=morning if n < 20 else evening)
    [track] = stage.play().hub.state.gallery.persons[stage.person(40)].tracks
    [first] = stage.hub.state.gallery.persons[stage.person(1)].tracks
    bias = stage.model.unit(stage.hub.state.gallery.bias(track))
    assert bias @ stage.model.unit(track.vector) > bias @ stage.model.unit(first.vector) + 0.2


def test_a_household_of_two_is_recognised_all_day(stage):
    days = [
        [stage.visit(camera, 1200 * n + 600 * who + 10 * step, who, likeness=0.85)
         for n in range(15) for step, camera in enumerate(("door", "hall"))]
        for who in (0, 1)
    ]  # fmt: skip
    stage.play()
    assert stage.linked(*days[0]) and stage.linked(*days[1])
    assert not stage.linked(days[0][0], days[1][0])


def test_a_shared_floor_tells_apart_people_whom_looks_cannot(stage):
    def views(start, lane):
        def feet(time):
            return 0.15 + 0.07 * (time - start), lane + 0.08 * np.sin(time - start)

        def box(x, y):
            return x - 0.04, y - 0.25, x + 0.04, y

        return lambda t: box(*feet(t)), lambda t: box(1 - feet(t)[0], 1.3 - feet(t)[1])

    def cross(start, who, lane, likeness):
        return [
            stage.visit(camera, start, who, stay=10, likeness=likeness, walk=walk)
            for camera, walk in zip(("north", "south"), views(start, lane), strict=True)
        ]

    for n, lane in enumerate((0.45, 0.65, 0.85)):
        cross(20 * n, n, lane, 0.95)
    near, far = cross(100, 9, 0.5, 0.5), cross(100, 9, 0.8, 0.5)
    stage.play()
    assert stage.linked(*near) and stage.linked(*far) and not stage.linked(near[0], far[0])


def test_persons_age_out_of_the_gallery_into_the_negatives(stages):
    stage = stages(gallery_hours=1)
    visits = stage.visit("door", 0, 1), stage.visit("door", 3700, 2), stage.visit("hall", 3800, 1)
    stage.play()
    assert not stage.linked(visits[0], visits[2])
    assert stage.rows("SELECT person FROM negatives") == [(stage.person(visits[0]),)]
    assert stage.person(visits[0]) not in stage.hub.state.gallery.persons


def test_the_negatives_stay_bounded_and_a_regular_holds_one_place(stages):
    stage = stages(parameters=MatcherParameters(site_negatives=8), gallery_hours=0.01)
    for n in range(6):
        stage.visit("door", 100 * n, 1)
    assert len(stage.play(60).rows("SELECT * FROM negatives")) == 1
    strangers = [stage.visit("door", 1000 + 100 * n, 10 + n) for n in range(12)]
    kept = stage.play(60).rows("SELECT person FROM negatives")
    assert kept == [(stage.person(visit),) for visit in strangers[-8:]]
    assert len(stage.hub.state.negatives.table) == len(stage.model.negatives) + 8


def lookalike_probability(stage, passers):
    """The probe and a stranger share a jacket; `passers` went by long before."""
    jacket = look(500)
    for n, passer in enumerate(passers):
        stage.visit(f"street {n}", 10 * n, passer, likeness=1)
    stage.visit("street", 5000, 600)
    first = stage.visit("door", 9000, akin(jacket, 0.7, 901), likeness=1)
    second = stage.visit("hall", 9010, akin(jacket, 0.55, 902), likeness=1)
    return stage.play().probability(second, first)


def in_jackets():
    return [akin(look(500), 0.7, 700 + n) for n in range(10)]


def test_rolled_negatives_teach_that_a_common_jacket_says_little(stages):
    common = lookalike_probability(stages(gallery_hours=1, least_probability=NEVER), in_jackets())
    rare = lookalike_probability(stages(gallery_hours=1, least_probability=NEVER), range(10))
    assert 1 - common > 3 * (1 - rare)


def test_without_olmans_the_negatives_change_nothing(stages):
    plain = replace(shipped(), olmans="off")
    common, rare = (
        lookalike_probability(stages(plain, gallery_hours=1, least_probability=NEVER), passers)
        for passers in (in_jackets(), range(10))
    )
    assert common == pytest.approx(rare, abs=0.02) and common > 0.3


def test_the_ensembles_weights_decide_which_likeness_counts(stages):
    by_descriptors = {name: 0.0 if name == "embedding" else 0.2 for name in shipped().weights}
    colours = [
        np.random.default_rng(n).choice([0, 90], 27400).astype("u1").tobytes() for n in (1, 2)
    ]
    chosen = []
    for model in (shipped(), replace(shipped(), weights=by_descriptors)):
        stage = stages(model)
        same_embedding = stage.visit("door", 0, 1, descriptors=colours[0])
        same_descriptors = stage.visit("door", 1, 2, descriptors=colours[1])
        probe = stage.visit("hall", 10, 1, descriptors=colours[1])
        stage.play()
        chosen.append((stage.linked(probe, same_embedding), stage.linked(probe, same_descriptors)))
    assert chosen == [(True, False), (False, True)]
