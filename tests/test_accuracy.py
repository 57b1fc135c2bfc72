"""The ratchet: accuracy on real footage must not fall. Raise these floors as it rises."""

import pytest

from bench.accuracy import FIVE, cases, measure, pooled

# Within 3 points of what is measured: another processor's rounding sends tracks another way.
FLOORS = {
    FIVE: {"idf1": 75, "link_precision": 88, "link_recall": 75},
    ("nlpr_mct3_semi",): {"idf1": 70, "link_precision": 90, "link_recall": 80},
    ("pets09_s2l2",): {"idf1": 55},
    ("station_early_pairs",): {"link_precision": 93, "link_recall": 88},
}


@pytest.mark.parametrize(("names", "floors"), FLOORS.items(), ids=[names[-1] for names in FLOORS])
def test_real_sites_keep_their_accuracy(data, names, floors):
    scores = pooled(measure(cases(data, ()), names, {}).values())
    assert all(scores[name] >= floor for name, floor in floors.items()), scores
