import numpy as np
import pytest

from passerby_hub.reid.model import Ensemble
from passerby_hub.reid.projection import Projection
from passerby_hub.reid.ranking import Ranker

PLANE = Projection(np.eye(2), 1, np.zeros(2, np.float32))


def ranked(gallery, weight=0.5, olmans="off", negatives=((0, 1, 0, 1),)):
    ensemble = Ensemble({"lab": PLANE, "hs": PLANE}, {"lab": weight, "hs": 1 - weight})
    ranker = Ranker(ensemble, olmans, np.float32(negatives))
    return ranker.distances(np.float32([[1, 0, 1, 0]]), np.float32(gallery))[0]


def test_distances_are_rescaled_in_each_block_and_then_weighted():
    gallery = [[1, 0, 1, 30], [1, 2, 1, 0], [1, 1, 1, 15]]
    assert ranked(gallery, 0.8) == pytest.approx([0.2, 0.8, 0.25])
    assert ranked(gallery, 0.1) == pytest.approx([0.9, 0.1, 0.25])


@pytest.mark.parametrize("form", ["on", "published", "random"])
def test_olmans_demotes_the_candidate_that_lies_towards_a_stranger(form):
    gallery = [[0.8, 0.5, 0.8, 0.5], [0.8, -0.55, 0.8, -0.55], [-1, 0, -1, 0]]
    assert ranked(gallery).argmin() == 0
    assert ranked(gallery, olmans=form).argmin() == 1


@pytest.mark.parametrize("form", ["on", "published", "off"])
def test_a_gallery_of_one_and_a_negative_equal_to_the_probe_do_no_harm(form):
    assert np.isfinite(ranked([[1, 0, 1, 0]], olmans=form, negatives=[[1, 0, 1, 0]])).all()
