"""Cameras that shake, lie on their side, see far or send few frames; and what is said of them."""

from itertools import islice

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby_edge.core import EdgeCore
from passerby_edge.detection.detector import Detector
from passerby_edge.detection.view import turned, turned_back
from passerby_edge.video.file import open_recording
from passerby_edge.video.frames import Frame
from tests.fixtures.scenes import HEIGHT, TALL, WIDTH, Scene, extractor, picture

POSTER = {7: (140, 60)}
GRAVEL = np.random.default_rng(0).integers(0, 40, (60, 80, 3), np.uint8).repeat(4, 0).repeat(4, 1)


def frame_of(time, image):
    return Frame(time, av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24"))


def film(seconds, script, effect, rate=5):
    """`effect` changes the picture of each step, and may move the detector's boxes with it."""
    scene = Scene()
    for step in range(round(seconds * rate)):
        scene.oracle.people = script(step / rate)
        image = effect(picture(scene.oracle.people), step, scene.oracle)
        scene.bodies += scene.core.step(frame_of(1000 + step / rate, image))
    return scene


def shake(image, step, oracle):
    x, y = round(5 * np.sin(2.1 * step)), round(5 * np.sin(1.3 * step))
    oracle.people = {person: (left + x, top + y) for person, (left, top) in oracle.people.items()}
    return np.roll(cv2.add(image, GRAVEL), (y, x), (0, 1))


def rain(image, step, oracle):
    for x, y in np.random.default_rng(step).integers(0, (WIDTH, HEIGHT), (150, 2)):
        image[y : y + 12, x] = 255
    return image


def headlights(image, step, oracle):
    beam = 0.6 * np.exp(-(((np.arange(WIDTH) - 25 * step % 400) / 40) ** 2))[:, None]
    return (image + (255 - image) * beam).astype(np.uint8)


def nod(image, step, oracle):
    head = np.s_[62:84, 150:178]
    image[head] = np.roll(image[head], 2 * (step >= 5), axis=1)
    return image


@pytest.mark.parametrize("effect", [shake, rain, headlights])
def test_a_poster_is_nobody_in_any_weather(effect):
    assert not film(12, lambda t: POSTER, effect).paths()


def test_someone_seated_from_the_first_frame_is_found_by_a_nod_and_counts_from_the_start():
    [path] = film(6, lambda t: POSTER, nod).paths().values()
    assert path[0, 0] < 0.2 and path[-1, 0] > 5


def test_a_shaken_walker_is_one_track_whose_boxes_keep_the_shake():
    [path] = film(4, lambda t: {1: (20 + 60 * t, 60)}, shake).paths().values()
    seconds, lefts = path[2:-2].T
    shaken = 20 + 60 * seconds + 5 * np.sin(2.1 * 5 * seconds)
    assert abs(lefts - shaken).max() < 2


def test_at_one_frame_a_second_one_sure_detection_is_a_visit():
    scene = Scene().film(8, lambda t: {1: (100, 60)} if t == 3 else {}, rate=1)
    assert len(scene.paths()) == 1
    assert "once a second" in "".join(scene.core.problems())


def test_at_a_high_rate_one_detection_is_nobody():
    scene = Scene().film(3, lambda t: {1: (100, 60)} if 1.2 <= t < 1.4 else {})
    assert scene.oracle.calls[1:] and not scene.paths()


class BlobDetector:
    """Finds white upright blocks, if it is shown them at least 24 pixels tall."""

    fixed_size = None

    def __init__(self):
        self.pixels = []

    def __call__(self, image, least_score):
        self.pixels.append(image.size // 3)
        _, _, blobs, _ = cv2.connectedComponentsWithStats((image[..., 1] > 200).view(np.uint8))
        rows = [(x, y, x + w, y + h, 0.9) for x, y, w, h, _ in blobs[1:] if h >= max(24, 2 * w)]
        return np.array(rows, float).reshape(-1, 5)


def blocks(size, tall, starts, seconds):
    """A core that has watched blocks walk to the right, its detector, and its messages."""
    detector, bodies = BlobDetector(), []
    core = EdgeCore(detector, extractor(), rotate=0)
    for step in range(4 * seconds):
        image = np.full(size[::-1], 60, np.uint8)
        for x, y in starts:
            left = x + step * tall // 5
            image[y : y + tall, left : left + tall // 3] = 255
        planes = np.vstack((image, np.full((size[1] // 2, size[0]), 128, np.uint8)))
        bodies += core.step(Frame(step / 4, av.VideoFrame.from_ndarray(planes, "yuv420p")))
    return core, detector, bodies + core.finish()


def test_far_people_in_opposite_corners_of_4k_are_found_with_few_pixels():
    _, detector, bodies = blocks((3840, 2160), 80, [(200, 200), (3300, 1900)], seconds=3)
    assert sum(body.kind == "end" for body in bodies) == 2
    assert max(detector.pixels[1:]) < 100_000


def test_people_who_are_too_small_are_reported():
    starts = [(10, 10 + 60 * row) for row in range(4)]
    core, _, _ = blocks((480, 270), 30, starts, seconds=10)
    assert ["too small to tell apart" in problem for problem in core.problems()] == [True]


def test_much_motion_and_never_a_person_is_reported_until_someone_comes():
    scene = film(35, lambda t: {}, rain, rate=2)
    assert ["nobody has been found" in problem for problem in scene.core.problems()] == [True]
    scene.time += 35
    assert not scene.film(3, lambda t: {1: (10 + 60 * t, 60)}).core.problems()


def test_an_idle_core_suspects_a_turned_person_and_not_a_flicker(demo_footage):
    core, frames = EdgeCore(Detector(), extractor()), open_recording(demo_footage / "entrance.mp4")
    *_, busy = (turned(frame.colour(1), 2) for frame in islice(frames.frames(), 44))
    blank = np.full_like(busy, 120)
    core.step(frame_of(0, blank))
    flicker = cv2.rectangle(blank.copy(), (100, 100), (140, 130), (200, 200, 200), -1)
    shown = (frame_of(20, image) for image in (busy, flicker))
    assert [core.suspects(frame, core.changed(frame)) for frame in shown] == [True, False]


@pytest.mark.parametrize(("turns", "rotate"), [(1, None), (2, None), (3, 90)])
def test_a_turned_camera_is_noticed_or_set_and_its_boxes_keep_to_its_frames(
    demo_footage, turns, rotate
):
    core = EdgeCore(Detector(), extractor(), rotate=rotate)
    for frame in islice(open_recording(demo_footage / "entrance.mp4").frames(), 44):
        upright = frame.colour(1)
        core.step(frame_of(frame.time, turned(upright, turns)))
    assert core.turns == 4 - turns
    assert len(core.problems()) == (rotate is None)
    box = core.visible(frame.time)[0].box
    size = turned(upright, turns).shape[1::-1]
    left, top, right, bottom = turned_back(box, *size, turns)
    assert 0.4 < left / upright.shape[1] < 0.8 and bottom - top > max(TALL, 2 * (right - left))


@given(st.integers(0, 3), st.integers(0, 6), st.integers(0, 3))
def test_a_box_turned_back_covers_the_same_pixels(turns, x, y):
    image = np.zeros((5, 9), np.uint8)
    image[y : y + 2, x : x + 3] = 1
    shown = turned(image, turns)
    left, top, wide, tall = cv2.boundingRect(shown)
    box = (left, top, left + wide, top + tall)
    assert turned_back(box, *shown.shape[::-1], turns) == (x, y, x + 3, y + 2)


@pytest.mark.parametrize("size", [(2, 2), (16, 16), (1000, 18), (18, 900)])
def test_any_shape_of_picture_with_any_boxes_gives_tracks_that_all_end(size):
    random = np.random.default_rng(size)
    places = random.uniform(-0.1, 0.6, (4, 2))

    def detector(image, least_score):
        corners = np.hstack((places, places + 0.5)) + random.normal(0, 0.02, (4, 4))
        return np.column_stack((corners * (image.shape[1::-1] * 2), random.uniform(0.2, 1, 4)))

    detector.fixed_size = None
    core, bodies = EdgeCore(detector, extractor()), []
    for time in 100 + random.choice([0.2, 0.2, 0.2, 0.2, 1, -0.5], 20).cumsum():
        bodies += core.step(frame_of(time, random.integers(0, 255, (*size[::-1], 3), np.uint8)))
    bodies += core.finish()
    begun, ended = ({b.track for b in bodies if b.kind == kind} for kind in ("sighting", "end"))
    assert begun == ended and (begun or min(size) < 4)
