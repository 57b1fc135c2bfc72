import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from passerby import PasserbyError, Reidentifier, describe, evaluate, same_person, train
from passerby.datasets import features as features_module
from passerby.datasets.splits import draw_splits
from passerby_hub.reid import folds, vectors
from passerby_hub.reid.labels import Labels
from tests.fixtures.stills import drawn_crop, write_crops, write_site


def test_splits_keep_tested_people_out_of_training_and_differ_by_seed(drawn_stills):
    persons = drawn_stills.labels.persons
    plans = [draw_splits(drawn_stills, 2, seed, trains=True) for seed in (0, 0, 1)]
    for split in plans[0]:
        assert len(split.trials[-1].probes) == len(set(persons[split.training])) == 24
        assert not set(persons[split.training]) & set(persons[split.trials[-1].gallery])
    drawn = [tuple(split.trials[-1].probes) for plan in plans for split in plan]
    assert drawn[:2] == drawn[2:4]
    assert len(set(drawn)) == 4
    assert len(draw_splits(drawn_stills, 1, 0, trains=True, one_pair=True)[0].training) == 48


def test_true_labels_are_learned_and_shuffled_ones_score_by_chance(drawn_stills):
    true = drawn_stills.labels
    shuffled = Labels(np.random.default_rng(0).permutation(true.persons), true.cameras, true.sites)
    assert evaluate(drawn_stills, splits=2, features="five").rank1 > 70
    assert evaluate(replace(drawn_stills, labels=shuffled), splits=2, features="five").rank1 < 20


def test_a_model_knows_its_training_crops_under_another_name(drawn_model, tmp_path):
    assert evaluate(write_site(tmp_path / "part", range(5)), drawn_model).trained_on_data
    assert not evaluate(write_site(tmp_path / "drawn", range(90, 95)), drawn_model).trained_on_data


def test_several_sets_give_a_linear_model_and_another_set_can_give_negatives(
    drawn_stills, tmp_path
):
    second, third = (write_site(tmp_path / str(n), range(n, n + 7), cameras=3) for n in (60, 70))
    model = train([drawn_stills, second], features="hs,embedding", negatives=third)
    assert model.trained_on == ("drawn", "60")
    assert model.projections["hs"].kernel is None
    assert len(model.negatives) == 21


def test_more_crops_than_can_be_cached_train_as_well(drawn_stills, monkeypatch):
    for module in (folds, vectors):
        monkeypatch.setattr(module, "MAX_CACHED_ROWS", 60)
    assert evaluate(drawn_stills, splits=1, features="five", landmarks=50).rank1 > 70


def test_a_fixed_split_is_kept(tmp_path):
    places = [("bounding_box_train", range(1, 9), [0, 1]), ("query", range(9, 14), [0])]
    places.append(("bounding_box_test", [0, *range(9, 14)], [0, 1, 2]))
    names = {
        f"{part}/{p:04}_c{c + 1}s1_000451_03.jpg": (p, c, 0)
        for part, persons, cameras in places
        for p in persons
        for c in cameras
    }
    figures = evaluate(write_crops(tmp_path / "market", names), features="hs").as_dict()
    assert (figures["splits"], figures["probes"], figures["gallery"]) == (1, 5, 18)
    assert len(train(tmp_path / "market", features="hs").negatives) == 16


def test_features_are_cached_until_an_image_changes(tmp_path, monkeypatch):
    folder, read, reads = write_site(tmp_path / "set", range(2)), features_module.read_photo, []
    monkeypatch.setattr(
        features_module, "read_photo", lambda path: reads.append(path) or read(path)
    )
    first = describe(folder).features.descriptors
    assert (describe(folder).features.descriptors == first).all()
    assert len(reads) == 4
    write_crops(folder, {"person 001/cam1/0.png": (7, 1, 0)})
    changed = (describe(folder).features.descriptors != first).any(axis=1)
    assert changed.tolist() == [False, False, False, True]
    [kept] = (tmp_path / "cache").glob("**/*.npz")
    kept.write_bytes(kept.read_bytes()[:999])
    assert len(describe(folder)) == 4
    os.utime(kept, (0, 0))
    describe(write_site(tmp_path / "other", range(2)))
    assert not kept.exists()


def test_a_reidentifier_learns_from_arrays_and_ranks_other_people(tmp_path):
    whos = [(person, camera, 0) for person in range(30) for camera in (0, 1)]
    crops, (persons, cameras, _) = [drawn_crop(*who) for who in whos], zip(*whos, strict=True)
    learner = Reidentifier().set_params(features="five")
    assert Reidentifier(**learner.get_params()).features == "five"
    with pytest.raises(PasserbyError, match="not fitted"):
        learner.transform(crops[:1])
    with pytest.raises(PasserbyError, match="40 crops and 60 persons"):
        learner.fit(crops[:40], persons)
    vectors = learner.fit_transform(crops[:40], persons[:40], cameras[:40])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert learner.score(crops[40:], persons[40:], cameras[40:]) >= 0.7
    learner.model_.save(tmp_path / "model.npz")
    firsts = Reidentifier.load(tmp_path / "model.npz").rank(crops[40::2], crops[41::2])[:, 0]
    assert (firsts == np.arange(10)).mean() >= 0.7


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/training.md").read_text(encoding="utf-8")
    write_site(tmp_path / "crops", range(20))
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    assert sorted(names["order"][0]) == list(range(19))


def test_a_pairs_probability_is_symmetric_and_follows_the_prior():
    one, again, other = drawn_crop(1, 0, 0), drawn_crop(1, 0, 1), drawn_crop(125, 1, 0)
    even = same_person(one, other)
    assert same_person(one, again) > max(even, 0.9)
    assert same_person(other, one) == pytest.approx(even)
    rare = same_person(one, other, prior=0.1)
    assert rare / (1 - rare) == pytest.approx(even / (1 - even) / 9)
    table = Reidentifier.load().probabilities([one], [again, other])
    assert table[0, 1] == pytest.approx(even, abs=1e-3)


def test_probabilities_are_calibrated_on_real_pairs(viper):
    trial = viper.labels.draw_trial(np.random.default_rng(0))
    table = Reidentifier.load().probabilities(
        *(viper.features[r[:200]] for r in vars(trial).values())
    )
    same, different = np.diag(table), table[~np.eye(200, dtype=bool)]
    assert -(np.log(same).mean() + np.log1p(-different).mean()) / 2 < 0.25
    assert (same > 0.9).mean() > 9 * (different > 0.9).mean() > 0


def test_a_crop_that_is_no_colour_image_is_refused():
    with pytest.raises(PasserbyError, match="uint8"):
        Reidentifier.load().transform([np.zeros((128, 48, 3), float)])


@pytest.mark.parametrize(("features", "least"), [("five", 47), ("all", 69)])
def test_viper_keeps_its_accuracy(viper, features, least):
    assert evaluate(viper, splits=1, features=features).rank1 > least


@pytest.fixture(scope="module")
def viper(data):
    return describe(data / "stills/viper", cache=False)
