import io
import json
import pickle
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.calibrate import feed
from passerby.datasets.api import train
from passerby_edge.features.embedder import Embedder
from passerby_hub.hub import Hub
from passerby_hub.reid import openset
from passerby_hub.reid.calibration import Matching
from passerby_hub.reid.model import DEFAULT_MODEL, Model
from passerby_hub.reid.modelfile import MAX_MODEL_BYTES, write_arrays
from passerby_hub.reid.olmans import Negatives
from passerby_hub.search.appearance import find_alike
from passerby_hub.store.queries.tracks import Scope
from passerby_shared.config.rules import Rules
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.features import DESCRIPTOR_BYTES, DESCRIPTOR_SIZES, Features

SAMPLES = Path(__file__).parents[2] / "samples"
SAMPLE = SAMPLES / "model-1.npz"


def hub_scores(model, features):
    """Camera 0's first shots against camera 1's, as the hub scores them."""
    r = model.project(features)
    probes, gallery = (model.unit(r[at::4] - r[at::4].mean(axis=0)) for at in (0, 2))
    negatives = Negatives(model.negatives)
    return np.array([openset.scores(probe, gallery, negatives, model.olmans) for probe in probes])


@pytest.mark.parametrize(
    "choices",
    [
        {},
        {"features": "five", "metric": "linear", "weighting": "triplet"},
        {"features": "hs,rgb", "metric": "kissme", "olmans": "off"},
        {"features": "lab", "metric": "klfda-chi2", "olmans": "published"},
        {"metric": "klfda", "fusion": "early", "landmarks": 40, "olmans": "random"},
        {"features": "embedding", "weighting": "average"},
    ],
    ids=str,
)
def test_every_kind_of_model_serves_the_hub_the_same_after_saving(tmp_path, drawn_stills, choices):
    first = np.where(drawn_stills.labels.persons < 30, "train", "gallery")
    model = train(replace(drawn_stills, parts=first), **choices)
    model.save(tmp_path / "model")
    loaded, unseen = Model.load(tmp_path / "model"), drawn_stills.features[first != "train"]
    assert loaded.id == model.id
    table = hub_scores(loaded, unseen)
    assert table == pytest.approx(hub_scores(model, unseen), abs=1e-3)
    ratios = loaded.calibration.intercept - loaded.calibration.slope * table
    assert np.median(ratios.diagonal()) > 0 > np.median(ratios)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    with closing(Hub(tmp_path / "hub.db", loaded, Rules(), durable=False)) as hub:
        feed(hub, drawn_stills, [(2 * row, row) for row in range(120, 192, 12)])
        [best] = find_alike(hub.db, loaded, drawn_stills.features[133:134], Scope(), 1)
        assert best.track.person == 2


def test_a_blocks_weight_is_its_share_of_the_likeness(drawn_model, drawn_stills):
    ours = drawn_model.project(drawn_stills.features[:1])[0]
    theirs = ours.copy()
    theirs[drawn_model.blocks["hs"]] *= -5
    negatives, scores = Negatives(drawn_model.negatives), []
    for weight in (0, 0.1, 0.5):
        weights = dict.fromkeys(drawn_model.blocks, (1 - weight) / 5) | {"hs": weight}
        a, b = replace(drawn_model, weights=weights).unit([ours, theirs])
        assert a @ b == pytest.approx(1 - 2 * weight, abs=1e-5)
        scores.append(openset.scores(a, b[None], negatives)[0])
    assert scores[0] < scores[1] - 1 < scores[2] - 2


def test_an_empty_block_gives_way_to_the_others(drawn_model):
    r = np.ones((2, drawn_model.negatives.shape[1]))
    r[0, drawn_model.blocks["embedding"]] = r[1] = 0
    assert np.linalg.norm(drawn_model.unit(r), axis=1) == pytest.approx([1, 0], abs=1e-5)


def test_a_worker_is_refused_only_for_what_the_model_uses(drawn_model, drawn_stills):
    five, own = train(drawn_stills, features="hs"), drawn_model.signature
    other = own.model_copy(update={"embedder": "0123", "embedding_size": 512})
    assert drawn_model.refusal(own) is five.refusal(other) is None
    assert "0123" in drawn_model.refusal(other)
    assert "version 9" in five.refusal(own.model_copy(update={"descriptors": 9}))


def test_the_default_model_fits_our_embedder_and_holds_no_crop():
    model = Model.load()
    assert model.refusal(Embedder().signature) is None
    assert list(model.blocks) == [*DESCRIPTOR_SIZES, "embedding"]
    assert not any(projection.kernel for projection in model.projections.values())
    assert np.linalg.norm(model.negatives, axis=1) == pytest.approx(1, abs=1e-3)
    assert DEFAULT_MODEL.stat().st_size < 6e6


@pytest.mark.parametrize("version", [1, 2])
def test_a_model_of_any_format_opens_whole(version):
    random = np.random.RandomState(0)  # whose stream numpy promises to keep
    features = Features(
        random.randint(0, 60, (1, DESCRIPTOR_BYTES)).astype(np.uint8),
        random.normal(0, 0.05, (1, 384)).astype(np.float32),
    )
    model, expected = (
        Model.load(SAMPLES / f"model-{version}.npz"),
        json.loads((SAMPLES / "model-1.json").read_text()),
    )
    assert model.calibration.pooled_offset == -2
    # The second is the first with one constant changed, which is all that a new id may mean.
    assert (model.matching.knee == 7.5) == (model.id != expected["id"]) == (version == 2)
    assert replace(model, matching=Matching()).id == expected["id"]
    assert model.trained_on == ("drawn",)
    assert model.unit(model.project(features))[0, ::16] == pytest.approx(expected["unit"], abs=1e-3)


def altered(tmp_path, header=None, **arrays):
    with np.load(SAMPLE) as sample:
        fields = json.loads(sample["header"].tobytes()) | (header or {})
        text = np.frombuffer(json.dumps(fields).encode(), np.uint8)
        write_arrays(tmp_path / "model.npz", {**sample, "header": text, **arrays})
    return tmp_path / "model.npz"


def test_a_newer_format_is_refused_by_its_number(tmp_path):
    with pytest.raises(PasserbyError, match=r"format 3.*upgrade"):
        Model.load(altered(tmp_path, {"version": 3, "novelty": 1}))


@pytest.mark.parametrize(
    "change",
    [
        {"negatives": np.zeros((3, 7), np.float16)},
        {"hs.mean": np.full(44, np.nan, np.float32)},
        {"hs.landmarks": np.zeros((3, 960), np.float32)},
        {"header": {"blocks": {"nose": {"weight": 1, "ranking_weight": 1, "gain": 1}}}},
        {"header": {"calibration": {"slope": -1}}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_parts_that_do_not_fit_are_refused(tmp_path, change):
    Model.load(altered(tmp_path))
    with pytest.raises(PasserbyError, match="damaged"):
        Model.load(altered(tmp_path, **change))


def test_a_pickle_is_never_run(tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.savez(tmp_path / "inside.npz", header=np.array([Payload()], object))
    (tmp_path / "plain").write_bytes(pickle.dumps(Payload()))
    for name in ("inside.npz", "plain", "missing"):
        with pytest.raises(PasserbyError, match=name):
            Model.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_file_that_is_or_unpacks_too_large_is_refused_unread(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(MAX_MODEL_BYTES + 1)
    with zipfile.ZipFile(tmp_path / "bomb", "w") as archive:
        archive.writestr("header.npy", b"")
        archive.infolist()[0].file_size = MAX_MODEL_BYTES + 1
    for name in ("large", "bomb"):
        with pytest.raises(PasserbyError, match="over 256 MB"):
            Model.load(tmp_path / name)


@settings(max_examples=200)
@given(st.data())
def test_a_damaged_file_is_refused_or_still_works(tmp_path_factory, drawn_stills, data):
    def damaged(content):
        at = data.draw(st.integers(-400, 800)) % len(content)
        return content[:at] + data.draw(st.binary(max_size=2)) + content[at + 1 :]

    file = io.BytesIO()
    with zipfile.ZipFile(SAMPLE) as sample, zipfile.ZipFile(file, "w") as archive:
        victim = data.draw(st.sampled_from([None, *sample.namelist()]))
        for name in sample.namelist():  # with true checksums, so that the damage gets past zipfile
            archive.writestr(
                name, damaged(sample.read(name)) if name == victim else sample.read(name)
            )
    path = tmp_path_factory.getbasetemp() / "fuzzed.npz"
    path.write_bytes(file.getvalue() if victim else damaged(file.getvalue()))
    try:
        model = Model.load(path)
    except PasserbyError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(hub_scores(model, drawn_stills.features[:8])).all()
