import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx.helper import make_node

from passerby_edge.detection.detector import Detector
from passerby_edge.runtime import WEIGHTS
from passerby_shared.errors import PasserbyError

FREE = ["n", 3, "h", "w"]
NAMES = {0: "car", 1: "Person"}
BLANK = np.zeros((128, 128, 3), np.uint8)
# Centre, size, then the scores of a car and of a person. The second box repeats the first.
ANCHORS = [(30, 60, 20, 80, 0, 0.9), (31, 60, 20, 80, 0, 0.8), (90, 60, 20, 40, 0.9, 0.1)]
# Corners, score, class.
LISTED = [(20, 20, 40, 100, 0.9, 1), (80, 40, 100, 80, 0.9, 0), (0, 0, 9, 9, 0.1, 1)]
PERSON = np.array([[20, 20, 40, 100, 0.9]])


@pytest.fixture(scope="module")
def detector():
    return Detector()


@pytest.fixture
def answering(tiny_network):
    """A detector whose network always gives this output."""

    def build(output, shape=FREE, **metadata):
        answer = {"answer": np.array([output], np.float32)}
        nodes = [make_node("Identity", ["answer"], ["y"])]
        return Detector(tiny_network(shape, nodes, answer, **metadata))

    return build


def anchors(count=20, extra=0):
    return np.pad(ANCHORS, ((0, count - len(ANCHORS)), (0, extra))).T


def found(rows, truth):
    """How many true boxes have a detection with every edge within a fifth of their height."""
    return sum(abs(rows[:, :4] - box).max(1).min() < (box[3] - box[1]) / 5 for box in truth)


@given(st.integers(1, 200), st.integers(1, 200), st.sampled_from([0, 0.01, 0.4, 1]))
def test_any_image_gives_proper_boxes_best_first(detector, height, width, least):
    image = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    rows = detector(image, least)
    assert rows.shape[1] == 5
    assert (rows[:, 2:4] > rows[:, :2]).all()
    assert (rows[:, 4] >= least).all()
    assert (np.diff(rows[:, 4]) <= 0).all()


def test_real_people_are_found_in_a_picture_and_in_a_view_of_part_of_it(detector, street):
    image, truth = street
    assert found(detector(image, 0.4), truth) >= 4
    assert found(detector(image[64:, 32:], 0.4), truth - (32, 64, 32, 64)) >= 4


def test_yolo11n_finds_real_people(published_weights, street):
    image, truth = street
    assert found(Detector(published_weights / "yolo11n.onnx")(image, 0.4), truth) >= 4


@pytest.mark.parametrize(
    ("output", "metadata"),
    [
        (anchors(), {}),
        (anchors(count=6), {}),
        (anchors(count=99, extra=32), {"task": "segment"}),
        (LISTED, {}),
        (LISTED * 2, {"end2end": True}),
        (LISTED * 2, {"args": {"nms": True}}),
        (np.pad(LISTED, ((0, 297), (0, 51))), {"task": "pose"}),
    ],
)
def test_each_ultralytics_layout_gives_the_person_alone_once(answering, output, metadata):
    [row] = answering(output, names=NAMES, **metadata)(BLANK, 0.3)
    assert row[:4] == pytest.approx(PERSON[0, :4], abs=0.5)  # a duplicate has its vote
    assert row[4] == pytest.approx(PERSON[0, 4])


def test_a_fixed_size_is_filled_and_boxes_come_back_in_the_images_pixels(answering):
    detector = answering(anchors(), [1, 3, 128, 160], names=NAMES)
    assert detector.fixed_size == (160, 128)
    wide = np.zeros((100, 480, 3), np.uint8)
    assert detector(wide, 0.3) == pytest.approx(PERSON * (3, 3, 3, 3, 1), abs=1.5)


def test_a_network_that_lists_its_best_300_gets_an_image_with_enough_anchors(tiny_network):
    nodes = [
        make_node("MaxPool", ["x"], ["cells"], kernel_shape=[8, 8], strides=[8, 8]),
        make_node("Reshape", ["cells", "flat"], ["anchors"]),
        make_node("TopK", ["anchors", "count"], ["best", "where"]),
        make_node("Concat", ["best"] * 6, ["columns"], axis=1),
        make_node("Transpose", ["columns"], ["y"], perm=[0, 2, 1]),
    ]
    path = tiny_network(FREE, nodes, {"flat": [1, 1, -1], "count": [300]}, names=NAMES)
    assert len(Detector(path)(BLANK[:20, :20], 0.3)) == 0


def test_rt_detr_gives_shares_of_its_input(answering):
    detector = answering([(0.5, 0.25, 0.25, 0.5, 0.9, 1)], names=NAMES, head="RTDETRDecoder")
    assert detector(BLANK, 0.3) == pytest.approx(np.array([[48, 0, 80, 64, 0.9]]))


def test_every_class_of_people_counts(answering):
    assert len(answering(anchors(), names={0: "people", 1: "pedestrian"})(BLANK, 0.3)) == 2


def test_eighty_classes_without_names_are_cocos(answering):
    assert answering(anchors(extra=78))(BLANK, 0.3)[:, 0].tolist() == [80]


@pytest.mark.parametrize(
    ("output", "metadata", "message"),
    [
        (anchors(), {"names": {0: "cat", 1: "dog"}}, r"no class named person.*'cat', 'dog'"),
        (LISTED, {}, "no class named person"),
        (anchors(), {"names": "open('x')"}, "unreadable 'names'"),
        (anchors(), {"names": NAMES, "task": "obb"}, "a model for 'obb'"),
        (np.zeros((4032, 6)), {"names": {0: "person"}}, r"shape \(1, 4032, 6\)"),
    ],
)
def test_a_network_that_cannot_be_read_is_refused_when_opened(answering, output, metadata, message):
    with pytest.raises(PasserbyError, match=message):
        answering(output, **metadata)


def test_an_embedder_is_no_detector():
    with pytest.raises(PasserbyError, match="is no detector"):
        Detector(WEIGHTS / "person-embedder.onnx")


def test_a_network_that_only_names_its_outputs_as_ours_does_is_refused(tmp_path):
    model = onnx.load(WEIGHTS / "person-detector.onnx")
    fine, _, coarse = (node for node in model.graph.node if node.output[0].startswith("stride"))
    fine.output[0], coarse.output[0] = coarse.output[0], fine.output[0]
    onnx.save(model, tmp_path / "swapped.onnx")
    with pytest.raises(PasserbyError, match="at each stride"):
        Detector(tmp_path / "swapped.onnx")
