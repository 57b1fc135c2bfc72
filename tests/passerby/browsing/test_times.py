import csv
from datetime import UTC

import pytest
from typer.testing import CliRunner

from passerby.browsing.folders import Timekeeping
from passerby.cli import app


def run(results, *words):
    return CliRunner().invoke(app, [*words, "--data", str(results)], catch_exceptions=False).stdout


def entries(results):
    with (results / "journeys.csv").open(encoding="utf-8-sig") as file:
        return [row["entry"] for row in csv.DictReader(file)]


def test_a_stretch_of_time_is_forgotten_from_the_results(results):
    before, report = entries(results), (results / "report.html").stat().st_size
    run(results, "forget", "--from", "2025-07-01 08:00", "--to", "2025-07-01 08:00:03")
    assert min(before) < (end := "2025-07-01T08:00:03")
    assert sorted(entries(results)) == sorted(entry for entry in before if entry > end)
    assert (results / "report.html").stat().st_size < report


def test_a_search_is_in_the_replays_zone_and_takes_in_its_last_minute(results):
    lines = run(results, "search", "--from", "2025-07-01 08:00", "--to", "2025-07-01 08:00")
    assert lines.startswith("2025-07-01 08:00:") and "CEST" in lines
    assert lines == run(results, "search")


@pytest.mark.parametrize(
    ("end", "seconds"),
    [("", 86400), (" 00:00", 60), ("T00:00Z", 60), ("T00:00+00:00", 60), (" 00:00:00", 1)],
)
def test_a_range_ends_after_the_last_unit_that_it_names(end, seconds):
    since, until = Timekeeping(UTC).read_range("2025-07-01", f"2025-07-01{end}")
    assert until - since == pytest.approx(seconds, abs=0.002)
