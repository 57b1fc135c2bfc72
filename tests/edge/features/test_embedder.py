import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto
from onnx.helper import make_node

from passerby_edge.features.embedder import Embedder
from passerby_edge.runtime import WEIGHTS
from passerby_shared.errors import PasserbyError

MEAN_COLOUR = [make_node("GlobalAveragePool", ["x"], ["y"])]
COLOURS = np.array([(255, 0, 0), (0, 255, 0), (0, 0, 255), (9, 99, 199), (50, 50, 50)], np.uint8)
CROPS = [np.full((30 + n, 12, 3), colour) for n, colour in enumerate(COLOURS)]


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def embedder():
    return Embedder()


@given(st.lists(st.tuples(st.integers(1, 400), st.integers(1, 200)), max_size=6))
def test_a_crop_of_any_size_gets_one_unit_vector_whatever_comes_with_it(embedder, sizes):
    chance = np.random.default_rng(0)
    crops = [chance.integers(0, 256, (*size, 3), np.uint8) for size in sizes]
    vectors = embedder(crops)
    assert (vectors.shape, vectors.dtype) == ((len(crops), 384), np.float32)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert np.array_equal(vectors[-1:], embedder(crops[-1:]))


@pytest.mark.parametrize(
    "shape", [["n", 3, 16, 8], [1, 3, 16, 8], [3, 3, 16, 8], ["n", 3, "h", "w"]]
)
def test_a_float_embedder_gets_rgb_scaled_as_for_imagenet(shape, tiny_network):
    expected = (COLOURS[:, ::-1] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    embedder = Embedder(tiny_network(shape, MEAN_COLOUR))
    assert embedder.signature.embedding_size == 3
    assert embedder(CROPS) == pytest.approx(unit(expected), abs=1e-3)


def test_metadata_sets_another_scaling(tiny_network):
    path = tiny_network([1, 3, 4, 4], MEAN_COLOUR, mean=[0, 0, 0], std="1, 1, 1")
    assert Embedder(path)(CROPS) == pytest.approx(unit(COLOURS[:, ::-1]), abs=1e-5)
    with pytest.raises(PasserbyError, match="gives mean as 'grey'"):
        Embedder(tiny_network([1, 3, 4, 4], MEAN_COLOUR, mean="grey"))


def test_a_uint8_embedder_gets_bgr_as_it_is(tiny_network):
    nodes = [
        make_node("Cast", ["x"], ["real"], to=TensorProto.FLOAT),
        make_node("ReduceMean", ["real"], ["y"], axes=[1, 2], keepdims=0),
    ]
    embedder = Embedder(tiny_network([2, 16, 8, 3], nodes, kind=TensorProto.UINT8))
    assert embedder(CROPS) == pytest.approx(unit(COLOURS), abs=1e-5)


def test_the_signature_follows_the_contents_and_not_the_name(embedder, tiny_network, tmp_path):
    (tmp_path / "copy.onnx").write_bytes((WEIGHTS / "person-embedder.onnx").read_bytes())
    assert Embedder(tmp_path / "copy.onnx").signature == embedder.signature
    one, other = (Embedder(tiny_network([1, 3, n, n], MEAN_COLOUR)).signature for n in (4, 8))
    assert one != other


def test_a_detector_or_too_long_a_vector_is_no_embedder(tiny_network):
    long = tiny_network([1, 3, 64, 64], [make_node("Flatten", ["x"], ["y"])])
    for path in (WEIGHTS / "person-detector.onnx", long):
        with pytest.raises(PasserbyError, match="is no embedder"):
            Embedder(path)


def test_nan_never_leaves_the_embedder(tiny_network):
    nodes = [make_node("Sqrt", ["x"], ["root"]), make_node("GlobalAveragePool", ["root"], ["y"])]
    with pytest.raises(PasserbyError, match="NaN"):
        Embedder(tiny_network([1, 3, 4, 4], nodes))(CROPS)


def rank1(embedder, data):
    views = (sorted((data / "stills/viper" / view).glob("*.bmp")) for view in ("cam_a", "cam_b"))
    probes, gallery = (embedder([cv2.imread(path) for path in view[:100]]) for view in views)
    return np.mean((probes @ gallery.T).argmax(1) == np.arange(100))


def test_the_built_in_embedder_finds_most_of_a_hundred_real_people(embedder, data):
    assert rank1(embedder, data) > 0.6


def test_osnet_works_as_published(published_weights, data):
    osnet = Embedder(published_weights / "osnet.onnx")
    assert osnet.signature.embedding_size == 512
    assert rank1(osnet, data) > 0.35
