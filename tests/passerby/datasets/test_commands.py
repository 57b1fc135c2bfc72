import json

import pytest

from passerby_hub.reid.model import Model
from tests.fixtures.stills import write_site


def test_a_trained_model_can_be_evaluated_and_owns_up_to_its_training_set(run, tmp_path):
    folder, model = write_site(tmp_path / "my site", range(12)), tmp_path / "new/model.npz"
    code, out, progress = run("train", folder, "--out", model, "--features", "five")
    assert code == 0
    assert Model.load(model).id in out
    assert "Describing my site" in progress
    _, out, warning = run("evaluate", folder, "--model", model, "--json")
    assert json.loads(out).keys() >= {"rank1", "rank5", "rank10", "rank20", "mrr", "map"}
    assert "trained on my site" in warning
    _, out, warning = run("evaluate", folder, "--model", "default", "--json")
    assert not json.loads(out)["trained_on_data"]
    assert "trained on" not in warning


def test_evaluate_prints_a_table_and_draws_a_curve(run, tmp_path):
    folder = write_site(tmp_path / "$set$", range(12))
    code, out, _ = run(
        "evaluate", folder, "--splits", 2, "--plot", tmp_path / "cmc.png", "--no-cache"
    )
    assert code == 0
    assert "6 probes" in out
    assert "std dev" in out
    assert (tmp_path / "cmc.png").read_bytes().startswith(b"\x89PNG")
    assert not (tmp_path / "cache/passerby").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("evaluate few", "Too few people in few: 5 are seen by two cameras"),
        ("train few --out m", "training needs 6"),
        ("train single --out m", "one camera only"),
        ("train broken --out m", "bad.jpg"),
        ("train absent --out m", "absent is not a folder"),
        ("train few --out few", "is a folder"),
        ("train few --out single/notes.txt", "would be replaced"),
        ("train few few --out m", "twice"),
        ("train few --out m --features lab,nose", "'nose' is no feature"),
        ("train few --out m --metric svm", "choose from"),
        ("train few --out m --embedder absent.onnx", "absent.onnx"),
        ("evaluate few --model absent.npz", "no model file"),
        ("evaluate few --model default --features five", "when you train"),
        ("evaluate few --plot cmc.doc", ".png"),
        ("evaluate few --splits 0", "at least one split"),
    ],
)
def test_a_mistake_ends_in_a_line_that_names_it(run, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    write_site(tmp_path / "few", range(5))
    write_site(tmp_path / "single", range(2), cameras=1)
    (tmp_path / "single/notes.txt").touch()
    (write_site(tmp_path / "broken", range(2)) / "person 000/cam0/bad.jpg").write_text("?")
    code, out, error = run(*words.split())
    assert (code, out) == (1, "")
    assert cause in error.splitlines()[-1]
    assert not (tmp_path / "m").exists()
