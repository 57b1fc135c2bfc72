import re

import numpy as np

from passerby_hub.reid.labels import Labels
from training import evaluate


def test_the_detector_scores_well_on_the_drawn_scene(drawn_sets, capsys):
    evaluate.detector([drawn_sets / "scene"])
    ap, recall, precision = map(float, re.findall(r"([\d.]+)%", capsys.readouterr().out))
    assert 80 < min(ap, recall, precision) <= 100


def test_the_embedder_beats_chance_on_the_drawn_stills(drawn_sets, capsys):
    evaluate.embedder([drawn_sets / "stills/drawn"])
    assert float(re.findall(r"rank-1 ([\d.]+)", capsys.readouterr().out)[0]) > 60


def test_equal_vectors_earn_the_last_rank_and_distinct_ones_the_first():
    persons = np.arange(16) // 2
    labels = Labels(persons, np.arange(16) % 2, np.zeros(16, int))
    assert evaluate.rank_scores(np.eye(8)[persons], labels) == (100, 100)
    assert evaluate.rank_scores(np.ones((16, 4)), labels) == (0, 25)
