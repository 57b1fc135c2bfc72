import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby_edge.features.descriptors import describe_crop
from passerby_edge.features.embedder import Embedder
from passerby_edge.features.extractor import FeatureExtractor
from passerby_hub.reid.vectors import Vectors
from passerby_shared.protocol.features import DESCRIPTOR_BYTES, DESCRIPTOR_SLICES, Features
from tests.edge.features.plain_descriptors import PLAIN
from tests.fixtures.stills import drawn_crop


def noise(seed, height=128, width=48):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize(
    "crop", [noise(0), cv2.resize(drawn_crop(3, 1, 0), (48, 128))], ids=["noise", "figure"]
)
def test_each_descriptor_equals_its_plain_statement(name, crop):
    fast, plain = describe_crop(crop)[DESCRIPTOR_SLICES[name]], np.hstack(list(PLAIN[name](crop)))
    assert abs(fast - plain).max() <= 1  # rounding at a half
    assert (fast != plain).mean() < 0.005


@given(st.integers(1, 300), st.integers(1, 200), st.integers(0, 9))
def test_a_crop_of_any_size_gives_histograms_that_sum_to_one(height, width, seed):
    described = describe_crop(noise(seed, height, width))
    assert described.shape == (DESCRIPTOR_BYTES,)
    stripes = described[DESCRIPTOR_SLICES["hs"]].reshape(15, 64) / 255
    assert (stripes**2).sum(axis=1) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("level", [0, 77, 255])
def test_a_blank_crop_has_no_gradients(level):
    assert not describe_crop(np.full((90, 40, 3), level, np.uint8))[DESCRIPTOR_SLICES["sift"]].any()


def test_a_view_into_a_frame_is_described_like_its_copy():
    view = noise(1, 300, 300)[20:148, 100:148]
    assert (describe_crop(view) == describe_crop(view.copy())).all()


@pytest.mark.parametrize("name", PLAIN)
def test_other_shoes_change_only_the_lowest_band(name):
    crop, other = noise(2), noise(2)
    other[-12:] //= 3
    x = Vectors.of(Features(np.stack([describe_crop(crop), describe_crop(other)]), None), name)
    changed = [(a != b).any() for a, b in np.hsplit(x.stored(), x.bands)]
    assert changed == [False, False, True]


def test_the_extractor_gives_a_row_for_each_crop_and_none_for_none():
    extractor = FeatureExtractor(Embedder())
    features = extractor([noise(0), noise(1, 200, 90)])
    assert (features.descriptors[1] == describe_crop(noise(1, 200, 90))).all()
    assert features.embeddings.shape == (2, extractor.signature.embedding_size)
    assert len(extractor([])) == 0
