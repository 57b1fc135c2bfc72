import numpy as np
import pytest

from passerby.datasets.evaluation import Evaluation, SplitResult
from passerby_hub.reid.cmc import RANKED, rank_matches
from passerby_hub.reid.labels import Labels


def labels(persons, cameras):
    return Labels(np.array(persons), np.array(cameras), np.zeros(len(persons), int))


def test_rank_and_precision_follow_the_market_protocol():
    gallery = labels([1, 2, 1, 3, 1, 4], [0, 1, 1, 1, 2, 0])
    results = rank_matches([np.arange(6.0)] * 2, labels([1, 4], [0, 0]), gallery, across=True)
    # Person 1's own camera is passed over, leaving matches 2nd and 4th. Person 4 has no match.
    assert results["rank"].tolist() == [2]
    assert results["precision"] == pytest.approx([(1 / 2 + 2 / 4) / 2])


def test_equal_distances_earn_the_last_rank():
    everyone = labels([1, 2, 3], [0, 0, 0])
    assert rank_matches(np.zeros((3, 3)), everyone, everyone, across=False)["rank"].tolist() == [
        3,
        3,
        3,
    ]


def test_figures_are_percentages_with_their_spread_over_splits():
    splits = [[(0, rank, 1 / rank) for rank in ranks] for ranks in ([1, 5], [10, 25])]
    outcomes = [SplitResult(np.array([results], RANKED), 30) for results in splits]
    figures = Evaluation("set", "by hand", outcomes).as_dict()
    expected = {"rank1": 25, "rank5": 50, "rank10": 75, "rank20": 75, "mrr": 33.5, "map": 33.5}
    assert figures.items() >= expected.items()
    assert figures["spread"]["rank1"] == pytest.approx(50 / 2**0.5, abs=0.01)
    assert [split["rank5"] for split in figures["by_split"]] == [100, 0]
    assert figures["cmc"][3:5] == [25, 50]
