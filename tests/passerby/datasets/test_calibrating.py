import shutil
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from bench.calibrate import day, feed, true_persons
from passerby import describe, evaluate, train
from passerby.datasets.calibrating import SITE, calibrate
from passerby.datasets.site_links import read_links
from passerby_hub.hub import Hub
from passerby_hub.reid.model import Model
from passerby_hub.reid.refit import Refit
from passerby_shared.config.rules import Rules
from passerby_shared.config.settings import BASE_MODEL_NAME
from tests.fixtures.stills import write_crops, write_site

FIRST_DAY, SECOND_DAY = np.arange(45), np.arange(45, 75)


@pytest.fixture(scope="module")
def crops(tmp_path_factory):
    names = {f"{p}/{c}/0.png": (p, c, 0) for p in range(100, 175) for c in (1, 2)}
    return describe(write_crops(tmp_path_factory.mktemp("site"), names), cache=False)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """Fitted on a few other people, under other lights."""
    elsewhere = write_site(tmp_path_factory.mktemp("elsewhere"), range(12))
    return train(elsewhere, metric="linear", features="lab,hs,rgb", cache=False)


def hub_in(folder, model):
    return closing(Hub(folder / "hub.db", model, Rules(), durable=False))


def live_a_day(hub, crops, people, start=0):
    """They pass both cameras, and an operator says who is who."""
    feed(hub, crops, day(crops, people, 0, strangers=False)[0], start)
    truth = {track: who for track, who in true_persons(hub, crops).items() if who in people}
    for track in truth:
        hub.separate([track], start + 9000)
    for person in people:
        hub.judge(*(track for track in truth if truth[track] == person), True, start + 9000)


@pytest.fixture(scope="module")
def first_day(tmp_path_factory, crops, base):
    with hub_in(folder := tmp_path_factory.mktemp("hub"), base) as hub:
        live_a_day(hub, crops, FIRST_DAY)
    base.save(folder / "model.npz")
    return folder


@pytest.fixture
def folder(first_day, tmp_path):
    return shutil.copytree(first_day, tmp_path / "data")


def test_the_refitted_model_ranks_the_next_days_people_better(run, folder, crops, base):
    code, out, _ = run("calibrate", folder)
    assert code == 0
    assert all(word in out for word in ("45 people", "before", "after", "Wrote"))
    later = np.isin(crops.labels.persons, SECOND_DAY)
    data = replace(
        crops, features=crops.features[later], labels=crops.labels[later], parts=crops.parts[later]
    )
    before, after = (evaluate(data, model).rank1 for model in (base, folder / "model.npz"))
    assert after > before + 5


def test_the_refitted_model_holds_no_row_of_anyone_and_the_gallery_outlives_it(folder, crops):
    model = Model.load(calibrate(folder, folder / "model.npz").written)
    assert model.trained_on[-1] == SITE
    assert not any(projection.kernel for projection in model.projections.values())
    assert (model.negatives @ model.unit(model.project(crops.features)).T).max() < 0.9
    assert not model.has_seen(crops.features)
    with hub_in(folder, model) as hub:
        assert len(hub.state.gallery.persons) == 45


def test_a_later_refit_starts_from_the_users_model_and_is_judged_on_new_people(
    run, folder, crops, base
):
    assert "Run without --dry-run" in run("calibrate", "--data", folder, "--dry-run")[1]
    assert Model.load(folder / "model.npz").id == base.id
    first = Model.load(calibrate(folder, folder / "model.npz").written)
    assert Model.load(folder / BASE_MODEL_NAME).id == base.id
    assert "only 0 of them are new" in run("calibrate", folder)[1]
    with hub_in(folder, first) as hub:
        live_a_day(hub, crops, SECOND_DAY, start=100_000)
    result = calibrate(folder, folder / "model.npz", write=False)
    assert (result.people, result.held_out) == (75, 30)
    assert result.refit.model.trained_on == base.trained_on


def test_a_model_that_is_better_already_is_kept(run, folder, crops):
    train(crops, features="hs,rgb").save(folder / "model.npz")
    before = (folder / "model.npz").read_bytes()
    assert "no better" in run("calibrate", folder)[1]
    assert (folder / "model.npz").read_bytes() == before


def test_the_default_model_is_refitted_where_there_is_no_other(folder, monkeypatch):
    monkeypatch.setattr(Refit, "better", True)
    (folder / "model.npz").rename(
        folder / BASE_MODEL_NAME
    )  # left over from a model no longer in use
    assert Model.load(calibrate(folder, None).written).trained_on[:-1] == Model.load().trained_on
    assert not (folder / BASE_MODEL_NAME).exists()


def test_forgotten_expired_rejected_and_doubtful_links_teach_nothing(folder, base):
    with hub_in(folder, base) as hub, hub.db:
        query = "SELECT person, min(id), max(id) FROM tracks GROUP BY person"
        forgotten, expired, rejected, doubtful, *_ = hub.db.execute(query).fetchall()
        hub.forget([forgotten[0]], 9999)
        hub.judge(*rejected[1:], False, 9999)
        hub.db.execute("UPDATE sightings SET descriptors = NULL WHERE track = ?", expired[1:2])
        hub.db.execute(
            "UPDATE tracks SET probability = 0.6, by_operator = 0 WHERE id = ?", doubtful[2:]
        )
        hub.db.execute("DELETE FROM labels WHERE track = ?", doubtful[1:2])
    with hub_in(folder, base) as hub:
        links = read_links(hub.db, hub.model)
    assert len(links.labels.paired()) == 45 - 4
    assert len(links.labels) == 2 * 41 + 4  # what is left of three of them stays, as strangers


def test_too_few_links_or_no_store_is_said_plainly(run, tmp_path):
    assert "holds no hub.db" in run("calibrate", tmp_path)[2]
    with hub_in(tmp_path, Model.load()):
        code, _, error = run("calibrate", tmp_path)
    assert code == 1
    assert "0 are linked" in error
