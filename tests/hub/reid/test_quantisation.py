import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby_hub.reid.quantisation import QuantisedMatrix
from passerby_shared.protocol.features import DESCRIPTOR_BYTES


@given(
    st.integers(0, 99), st.integers(0, 70), st.integers(1, 3000), st.sampled_from([1e-6, 1, 1e6])
)
def test_a_byte_map_gives_the_matrix_product(seed, count, size, scale):
    random = np.random.default_rng(seed)
    matrix = (scale * random.standard_normal((size, 5))).astype(np.float32)
    rows = random.integers(256, size=(count, size), dtype=np.uint8)
    bound = 1e-3 * scale * 255 * size**0.5
    assert QuantisedMatrix(matrix)(rows) == pytest.approx(rows @ matrix.astype(float), abs=bound)


def test_the_largest_bytes_overflow_no_sum():
    matrix = np.ones((DESCRIPTOR_BYTES, 1), np.float32) * [1, -1, 0]
    rows = np.full((1, DESCRIPTOR_BYTES), 255, np.uint8)
    assert QuantisedMatrix(matrix)(rows) == pytest.approx(rows @ matrix, rel=1e-5)
