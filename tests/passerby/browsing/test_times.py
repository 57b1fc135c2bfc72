import csv
import json

from typer.testing import CliRunner

from passerby.cli import app


def run(results, *words):
    return CliRunner().invoke(app, [*words, "--data", str(results)], catch_exceptions=False).stdout


def entries(results):
    with (results / "journeys.csv").open(encoding="utf-8-sig") as file:
        return [float(row["entry"]) for row in csv.DictReader(file)]


def test_a_stretch_of_undated_footage_is_forgotten_from_the_results(results):
    before, report = entries(results), (results / "report.html").stat().st_size
    run(results, "forget", "--from", "0:00:00", "--to", "0:00:03")
    assert min(before) < 3
    assert sorted(entries(results)) == sorted(entry for entry in before if entry > 3)
    assert (results / "report.html").stat().st_size < report


def test_times_are_read_and_shown_in_the_replays_zone(results):
    manifest = json.loads((results / "replay.json").read_text())
    dated = manifest | {"dated": True, "origin": None, "zone": "+05:45"}
    (results / "replay.json").write_text(json.dumps(dated))
    lines = run(results, "search", "--from", "2000-01-01 05:45", "--to", "2000-01-01 05:45")
    assert lines.startswith("2000-01-01 05:45:") and "+05:45" in lines
    assert lines == run(results, "search")
