"""The ratchet: accuracy on real footage must not fall. Raise these floors as it rises."""

from collections import Counter

from bench.scenes import score
from passerby.datasets.tracking_scores import count_scene, figures

SCENES = ("wisenet_set1", "wisenet_set5_semi", "wisenet_set6", "wisenet_set8", "epfl_terrace1")
# A few points below what is measured: another processor's rounding sends tracks another way.
FLOORS = {"idf1": 75, "link_precision": 88, "link_recall": 75}


def test_five_real_scenes_keep_their_accuracy(data):
    pooled = figures(sum((score(data / "video" / scene) for scene in SCENES), Counter()))
    assert all(pooled[name] >= floor for name, floor in FLOORS.items()), pooled


def test_the_scorer_counts_a_missed_link_and_a_wrong_one(tmp_path):
    def write(folder, ids):
        (tmp_path / folder).mkdir()
        for camera, pair in zip("ab", ids, strict=True):
            rows = [
                f"{f},{id},{100 * n},0,40,90" for f in range(1, 31) for n, id in enumerate(pair)
            ]
            (tmp_path / folder / f"{camera}.txt").write_text("\n".join(rows))
        return tmp_path / folder

    truth = write("gt", [(1, 2), (1, 2)])
    assert set(figures(count_scene(truth, write("right", [(7, 8), (7, 8)]))).values()) == {100}
    missed = figures(count_scene(truth, write("missed", [(7, 8), (7, 9)])))
    assert list(missed.values()) == [75, 100, 50, 66.7]
    assert figures(count_scene(truth, write("wrong", [(7, 8), (8, 7)])))["link_precision"] == 0
