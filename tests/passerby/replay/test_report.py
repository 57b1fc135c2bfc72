import csv
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

import passerby
from passerby.replay.report import PAGE, write_report
from passerby.replay.watched import Source


@pytest.fixture(scope="module")
def visit():
    """Opens a file. Fails the test on a script's error, or on any request."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    faults = []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=program).new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda r: r.url.endswith("report.html") or faults.append(r.url))

        def go(path):
            page.goto(path.as_uri())
            assert not faults
            return page

        yield go
    assert not faults


def test_the_report_shows_each_journey_with_its_pictures(clean, visit):
    page = visit(clean.report)
    assert page.locator("article").count() == 5
    widths = page.eval_on_selector_all("img", "all => all.map(img => img.naturalWidth)")
    assert len(widths) == 13
    assert min(widths) > 20
    page.select_option("select", label="entrance")
    assert page.locator("article").count() == 4
    page.fill("[name=person]", "1")
    assert page.locator("h3").all_inner_texts() == ["Person 1"]


def test_a_long_report_draws_a_page_at_a_time_and_finds_anyone(clean, visit, tmp_path):
    visits = [replace(v, person=v.person + 100 * n) for n in range(30) for v in clean.visits]
    start = clean.timeline.cameras["hall"][0].start
    sources = {name: [Source("", start, start, start + 28)] for name in clean.timeline.cameras}
    with closing(sqlite3.connect(clean.out / "hub.db")) as db:
        write_report(tmp_path / "report.html", replace(clean, visits=visits), db, sources)
    page = visit(tmp_path / "report.html")
    assert page.locator("article").count() == PAGE
    page.click("#more")
    assert page.locator("article").count() == 2 * PAGE
    page.fill("[name=person]", "2901")
    assert page.locator("h3").all_inner_texts() == ["Person 2901"]
    assert page.locator("img").first.evaluate("img => img.decode().then(() => img.naturalWidth)")


def test_the_report_marks_an_operators_link_and_sets_no_count_beside_the_estimate(
    clean, visit, tmp_path
):
    first, second, *rest = clean.visits
    changed = replace(clean, visits=[first, replace(second, by_operator=True), *rest])
    start = clean.timeline.cameras["hall"][0].start
    sources = {name: [Source("", start, start, start + 28)] for name in clean.timeline.cameras}
    with closing(sqlite3.connect(clean.out / "hub.db")) as db:
        write_report(tmp_path / "report.html", changed, db, sources)
    page = visit(tmp_path / "report.html")
    links = page.locator(".link b").all_inner_texts()
    assert links[0] == "by operator" and all(link.endswith("%") for link in links[1:])
    assert page.locator(".figures dd").nth(1).inner_text() == "100%"


def test_a_cameras_name_stays_text(short, ffmpeg, visit, tmp_path):
    name = '=1+1,"<img src=x onerror=boom()>&amp;门'
    ffmpeg(short, "-t 4 -preset ultrafast", tmp_path / f"in/{name}.mp4")
    replay = passerby.replay(tmp_path / "in", tmp_path / "out")
    page = visit(replay.report)
    assert page.locator("figcaption b").first.text_content() == name
    assert page.locator("img[onerror]").count() == 0
    rows = list(csv.DictReader((replay.out / "journeys.csv").read_text("utf-8").splitlines()))
    assert rows[0]["camera"] == f"'{name}"
    assert (replay.out / "tracks" / f"{name}.txt").read_text()


def test_footage_with_nobody_in_it_gives_empty_results(ffmpeg, visit, tmp_path):
    path = ffmpeg("color=gray:s=64x48", "-frames:v 1", tmp_path / "cam.mp4", "-f lavfi")
    replay = passerby.replay(path, tmp_path / "out")
    assert (replay.out / "tracks/cam.txt").read_text() == ""
    assert (replay.out / "matches.jsonl").read_text() == ""
    assert "Nobody was seen" in visit(replay.report).inner_text("main")
