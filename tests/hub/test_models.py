"""A store outlives a change of model, and never mixes two embedders' features."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from passerby.cli import app
from passerby.datasets.site_links import read_links
from passerby_hub.hub import Hub
from passerby_hub.search.appearance import find_alike
from passerby_hub.store.features import project_tracks
from passerby_hub.store.queries.tracks import Scope
from passerby_shared.config.rules import Rules
from passerby_shared.protocol.messages import Hello
from tests.fixtures.stage import Stage, shipped

FORMAT_1 = Path(__file__).parents[1] / "samples" / "hub-1.db"


def only(block, embedder=None):
    """The shipped model cut down to one block, and said to be for that embedder."""
    model = shipped()
    return replace(
        model,
        projections={block: model.projections[block]},
        weights={block: 1.0},
        ranking_weights={block: 1.0},
        negatives=model.negatives[:, model.blocks[block]],
        signature=model.signature.model_copy(update={"embedder": embedder} if embedder else {}),
    )


def test_another_model_is_taken_up_with_the_gallery_whole(stage):
    first = stage.visit("door", 0, 1)
    prepared = stage.play().hub.prepare(only("embedding"))
    meanwhile = stage.visit("door", 60, 2)
    stage.play().hub.use(prepared)
    later = stage.visit("hall", 120, 1), stage.visit("hall", 130, 2)
    assert stage.play().linked(first, later[0]) and stage.linked(meanwhile, later[1])


def test_another_embedders_features_are_never_matched_searched_or_calibrated_on(stage):
    old = [stage.visit(camera, 10 * n, n) for n in range(6) for camera in ("door", "hall")]
    stage.play().model = only("embedding", "another")
    stage.restart()
    new = [stage.visit("yard", 200 + 10 * n, n) for n in range(6)]  # the very same numbers
    stage.play()
    assert len({stage.person(visit) for visit in old + new}) == 12
    db, ours = stage.hub.db, set(map(stage.track, new))
    hits = find_alike(db, stage.model, stage.track(new[0]), Scope(), 20)
    assert hits and {hit.track.id for hit in hits} <= ours
    assert len(read_links(db, stage.model).features) == len(new)


def test_a_model_without_the_embedding_records_the_workers_embedder(stages):
    stage = stages(only(next(name for name in shipped().blocks if name != "embedding")))
    theirs = shipped().signature.model_copy(update={"embedder": "another", "embedding_size": 2})
    stage.say("door", 0, Hello(signature=theirs))
    stage.visit("door", 1, 1, embedding=bytes(8))
    stage.visit("hall", 20, 1)
    assert project_tracks(stage.play().hub.db, stage.model, [1, 2]).keys() == {1, 2}
    assert project_tracks(stage.hub.db, shipped(), [1, 2]).keys() == {2}


def test_a_store_of_format_1_is_known_to_hold_the_first_embedders_features(tmp_path):
    other = only("embedding", "another")
    with closing(Hub(Path(shutil.copy(FORMAT_1, tmp_path)), other, Rules())) as hub:
        assert hub.state.gallery.persons
        assert not project_tracks(hub.db, other, list(range(1, 99)))


@pytest.mark.parametrize(
    "what", [["1"], ["--from", "1970-01-01T00:00:00Z", "--to", "1970-01-01T00:00:05Z"]]
)
def test_forgetting_with_another_model_converts_nothing(tmp_path, what):
    stage = Stage(tmp_path / "hub.db", only("embedding"), gallery_hours=0.05)
    for n, time in enumerate((0, 10, 20, 30, 400, 410)):
        stage.visit("door", time, n)
    stage.visit("hall", 8, 0)
    tables = (
        "SELECT model FROM hub",
        "SELECT * FROM vectors",
        "SELECT * FROM negatives WHERE person != 1",
    )
    before = [stage.play().rows(tables[0]), *map(stage.rows, tables[1:])]
    stage.hub.close()
    told = CliRunner().invoke(app, ["forget", "--data", str(tmp_path), *what]).output
    with closing(Hub(stage.path, shipped(), Rules(), convert=False)) as stage.hub:
        assert "Persons erased: 1" in told and list(map(stage.rows, tables)) == before
        assert [len(rows) for rows in before] == [1, 2, 3]
        assert not stage.rows("SELECT 1 FROM negatives WHERE person = 1")


@pytest.mark.parametrize("same_model", [True, False])
def test_format_1_features_of_an_own_model_are_used_by_that_model_alone(tmp_path, same_model):
    own, path = only("embedding"), Path(shutil.copy(FORMAT_1, tmp_path))
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE hub SET model = ?", (own.id,))
        db.execute("DELETE FROM negatives")
        db.execute("DELETE FROM vectors")
    model = own if same_model else only("embedding", "another")
    with closing(Hub(path, model, Rules())) as hub:
        assert bool(project_tracks(hub.db, model, list(range(1, 99)))) == same_model
