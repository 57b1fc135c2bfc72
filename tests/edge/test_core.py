from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passerby_edge.core import EdgeCore
from passerby_edge.detection.detections import GivenBoxes
from passerby_edge.detection.detector import Detector
from passerby_edge.detection.masks import Masks
from passerby_edge.detection.motion import MotionDetector
from passerby_edge.detection.sampler import Sampler
from passerby_edge.detection.view import View
from passerby_edge.parameters import PARAMETERS
from passerby_edge.video.file import open_recording
from passerby_edge.video.frames import Frame
from passerby_shared.protocol.messages import Message, decode, encode
from tests.fixtures.scenes import TALL, WIDE, Scene, extractor, frame_of, picture


@pytest.mark.parametrize("rate", [3, 10, 30])
def test_a_walker_is_one_track_at_any_frame_rate(rate):
    scene = Scene().film(4, lambda t: {1: (10 + 60 * t, 60)}, rate)
    [path] = scene.paths().values()
    assert abs(path[:, 1] - (10 + 60 * path[:, 0])).max() < 8
    assert path[0, 0] < 0.2 and path[-1, 0] > 3.4
    kinds = [body.kind for body in scene.bodies if body.kind != "heartbeat"]
    assert kinds[:2] == ["hello", "sighting"] and kinds[-1] == "end"


def test_two_who_meet_and_turn_back_keep_their_tracks():
    def apart(t):
        return 50 * abs(t - 2)

    paths = Scene().film(4, lambda t: {1: (130 - apart(t), 56), 2: (140 + apart(t), 64)}).paths()
    for path in paths.values():
        clear = path[abs(path[:, 0] - 2) > 1]
        assert len(set(clear[:, 1] > 135)) == 1
    assert len(paths) == 2


def test_someone_hidden_for_two_seconds_is_rejoined():
    scene = Scene().film(2, lambda t: {1: (10 + 40 * t, 60)}).film(2, lambda t: {})
    assert len(scene.film(2, lambda t: {1: (170 + 40 * t, 60)}).paths()) == 1


def test_a_tracklet_that_slips_to_another_person_is_cut_there():
    # Drawn figures are more alike than people, and a switch is rare for someone alone.
    alike = replace(PARAMETERS, even_cosine=0.6, lone_odds=0)
    scene = Scene(parameters=alike).film(2, lambda t: {1: (10 + 40 * t, 60)})
    first, second = scene.film(3, lambda t: {5: (90 + 40 * t, 60)}).paths().values()
    assert first[-1, 0] < 2.2 and second[0, 0] > 1.8


def test_someone_who_stands_still_is_kept_and_costs_next_to_nothing():
    scene = Scene().film(2, lambda t: {1: (10 + 40 * t, 60)}).film(2, lambda t: {1: (90, 60)})
    samples, sightings = len(scene.oracle.calls), len(scene.of("sighting"))
    [path] = scene.film(60, lambda t: {1: (90, 60)}, rate=3).paths().values()
    assert path[-1, 0] > 63
    assert len(scene.oracle.calls) - samples <= 7 and len(scene.of("sighting")) - sightings <= 4


def test_someone_seated_whom_the_detector_misses_for_a_while_is_kept():
    scene = Scene().film(2, lambda t: {1: (10 + 40 * t, 60)}).film(1, lambda t: {1: (90, 60)})
    scene.oracle.missed = {1, 2}
    scene.film(8, lambda t: {1: (90, 60), 2: (220 + 4 * t, 60)})
    scene.oracle.missed = {2}
    [path] = scene.film(2, lambda t: {1: (90 + 40 * t, 60)}).paths().values()
    assert path[0, 0] < 0.2 and path[-1, 0] > 12


def test_a_poster_makes_no_track_whatever_passes_or_however_the_light_changes():
    poster = {7: (140, 40)}
    scene = Scene().film(3, lambda t: poster)
    for light in (0.6, 1.0, 0.8, 0.5, 1.0):
        scene.film(1, lambda t: poster, light=light)
    scene.film(5, lambda t: poster | {1: (5 + 52 * t, 90)}).film(15, lambda t: poster, rate=3)
    paths = scene.paths().values()
    assert paths and all(np.ptp(path[:, 1]) > 50 for path in paths)
    assert all(sighting.box[1] > 0.3 for sighting in scene.of("sighting"))


def test_an_empty_scene_is_sampled_once():
    scene = Scene().film(60, lambda t: {}, rate=3)
    assert len(scene.oracle.calls) == 1
    assert len(scene.bodies) <= 4


def test_a_turned_camera_says_so_and_a_dimmed_one_does_not():
    scene = Scene().film(20, lambda t: {}, rate=1).film(60, lambda t: {}, rate=1, light=0.4)
    assert [hello.moved for hello in scene.of("hello")] == [False]
    scene.film(60, lambda t: {}, rate=1, seed=1)
    assert [hello.moved for hello in scene.of("hello")] == [False, True]


def test_masked_pixels_reach_no_picture():
    upper = [(0, 0), (1, 0), (1, 0.5), (0, 0.5)]
    scene = Scene(masks=[upper, upper]).film(3, lambda t: {1: (10 + 60 * t, 60)})
    still = scene.core.still(Frame(0, av.VideoFrame.from_ndarray(picture({}), "bgr24")))
    assert scene.of("sighting")
    for jpeg in (still, *(sighting.thumbnail for sighting in scene.of("sighting"))):
        image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        assert image[8:40, 8:-8].max() < 12 < image[-30:].mean()


def test_a_grey_picture_is_marked():
    scene = Scene()
    for step in range(20):
        scene.oracle.people = {1: (10 + 6 * step, 60)}
        grey = cv2.cvtColor(picture(scene.oracle.people), cv2.COLOR_BGR2GRAY)
        scene.bodies += scene.core.step(Frame(step / 10, av.VideoFrame.from_ndarray(grey, "gray")))
    assert {sighting.grey for sighting in scene.of("sighting")} == {True}
    assert not Scene().film(2, lambda t: {1: (10 + 60 * t, 60)}).of("sighting")[0].grey


def test_whoever_is_visible_is_placed_by_their_speed_between_samples():
    scene = Scene().film(2, lambda t: {1: (10 + 60 * t, 60)})
    [person] = scene.core.visible(1002.05)
    assert person.track == 1 and person.box[0] == pytest.approx(10 + 60 * 2.05, abs=3)
    assert not scene.film(1, lambda t: {}).core.visible(scene.time)


def test_given_ids_are_tracks_from_their_first_frame_and_are_never_cut():
    core, bodies = EdgeCore(None, extractor()), []
    boxes = np.array([(np.nan,) * 4, (20, 60, 20 + WIDE, 60 + TALL)])
    for step in range(40):
        frame = frame_of(step / 10, {1 if step < 20 else 5: (20, 60)})
        bodies += core.step(frame, GivenBoxes(boxes, track_ids=np.array([7, 8])))
        assert [(p.track, p.index) for p in core.visible(frame.time)] == [(1, 1)]
    nobody = GivenBoxes(np.empty((0, 4)), track_ids=np.empty(0, int))
    bodies += core.step(frame_of(8, {}), nobody)
    assert [body.track for body in bodies if body.kind == "end"] == [1]


def test_given_boxes_are_people_even_if_they_never_move():
    core, given = EdgeCore(None, extractor()), GivenBoxes(np.array([(20, 60, 68, 180)]))
    core.step(frame_of(0, {1: (20, 60)}), given)
    assert [person.box for person in core.visible(0)] == [(20, 60, 68, 180)]


def test_a_given_box_under_a_mask_is_nobody():
    core = EdgeCore(None, extractor(), masks=[[(0, 0), (0.5, 0), (0.5, 1), (0, 1)]])
    boxes = np.array([(20, 60, 68, 180), (200, 60, 248, 180)])
    core.step(frame_of(0, {1: (20, 60), 2: (200, 60)}), GivenBoxes(boxes))
    assert [person.index for person in core.visible(0)] == [1]


def test_a_core_suspects_change_only_where_the_detector_finds_someone():
    scene, frame = Scene().film(1, lambda t: {}), frame_of(1001, {1: (20, 60)})
    changed = scene.core.changed(frame)
    assert not scene.core.suspects(frame, changed)
    scene.oracle.people = {1: (20, 60)}
    assert scene.core.suspects(frame, changed)
    assert not scene.core.suspects(frame, np.fliplr(changed).copy())


def test_an_alert_brings_the_next_samples_forward():
    calm, alerted = Scene(), Scene()
    alerted.core.alert(1000.5)
    waits = [scene.film(0.1, lambda t: {}).core.wanted() - 1000 for scene in (calm, alerted)]
    assert waits[1] < 0.2 < waits[0]


def test_a_core_is_idle_but_for_people_and_tells_which_pixels_changed():
    scene = Scene().film(1, lambda t: {})
    assert scene.core.idle and not scene.core.changed(frame_of(0, {})).any()
    assert scene.core.changed(frame_of(0, {1: (20, 60)}))[:, :40].sum() > 500
    assert not scene.film(0.5, lambda t: {1: (10 + 60 * t, 60)}).core.idle
    assert scene.film(5, lambda t: {}).core.idle


def test_the_real_detector_follows_each_figure_of_the_demo(demo_footage, demo_truth):
    core, bodies = EdgeCore(Detector(), extractor()), []
    for frame in open_recording(demo_footage / "entrance.mp4").frames():
        bodies += core.step(frame)
    starts = {body.track: body.started for body in bodies if body.kind == "sighting"}
    for visit in (visit for visit in demo_truth if visit.camera == "entrance"):
        assert any(abs(start - visit.entry) < 1 for start in starts.values())
    assert len(starts) <= sum(visit.camera == "entrance" for visit in demo_truth) + 1


@settings(max_examples=12)
@given(
    st.lists(
        st.tuples(
            st.floats(0.2, 3),
            st.dictionaries(st.integers(1, 4), st.tuples(st.integers(0, 180), st.integers(0, 30))),
        ),
        max_size=5,
    )
)
def test_whatever_people_do_messages_are_valid_and_each_track_is_told_in_order(acts):
    scene = Scene()
    for seconds, people in acts:
        scene.film(
            seconds,
            lambda t, people=people: {p: (x + v * t, 20 * p) for p, (x, v) in people.items()},
            rate=5,
        )
    assert all((np.diff(path[:, 0]) > 0).all() for path in scene.paths().values())
    begun, ended = set(), set()
    for body in scene.bodies:
        message = Message(camera="c", spool="s", number=1, time=0, body=body)
        assert decode(encode(message)) == message
        if body.kind == "sighting":
            begun.add(body.track)
        if body.kind == "boxes":
            assert {row[0] for row in body.positions} <= begun - ended
        if body.kind == "end":
            ended.add(body.track)
    assert begun == ended


def test_around_an_alert_every_sample_is_fine_enough_for_a_far_person():
    sampler, scales = Sampler(None, MotionDetector(PARAMETERS), PARAMETERS), []
    for step in range(6):
        image = np.full((1080, 1920, 3), 120, np.uint8)
        image[500:532, 400 + 16 * step : 416 + 16 * step] = 0
        frame = Frame(step / 5, av.VideoFrame.from_ndarray(image, "bgr24"))
        scales.append(sampler.sample(View(frame, Masks(()), PARAMETERS), []).scale)
        sampler.alert(0.2)
    assert scales[1:] == [1] * 5
