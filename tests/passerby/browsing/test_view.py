import csv
import os
import re
import shutil
import signal
import subprocess
import sys

import httpx
import pytest
from typer.testing import CliRunner

from passerby.browsing.viewing import open_replay
from passerby.cli import app
from passerby_shared.config.site_file import load_site
from passerby_shared.errors import PasserbyError
from tests.hub.web.examples import DOCS, examples
from tests.hub.web.staging import serving, viewing


def tokens(folder, *words):
    words = ["tokens", *words, "--data", str(folder)]
    return CliRunner().invoke(app, words, catch_exceptions=False).stdout.strip()


def persons_listed(results):
    with (results / "journeys.csv").open(encoding="utf-8-sig") as file:
        return {row["person"] for row in csv.DictReader(file)}


def test_view_prints_an_address_that_signs_in_and_stops_cleanly(results):
    command = [sys.executable, "-m", "passerby", "view", results]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as view:
        try:
            link = view.stdout.readline().split()[-1]
            with httpx.Client(base_url=link.partition("?")[0], follow_redirects=True) as browser:
                assert "<nav" in browser.get(link).text
                assert len(browser.get("api/matches").json()["items"]) == 8
                assert browser.get("api/visitors").json()["total"]["ids"] == 5
            with pytest.raises(PasserbyError, match="open already"), open_replay(results):
                pass
        finally:
            view.send_signal(signal.SIGTERM)
        assert (view.communicate()[1], view.returncode) == ("", 0)


def test_answers_and_forgetting_reach_a_replays_files_and_nothing_ages(results):
    with viewing(results) as served:
        [match] = served.get("api/matches", limit=1)["items"]
        pair = {"track": match["later"]["id"], "other": match["earlier"]["id"]}
        [correction, *_] = served.api.post("api/answers", json=pair | {"same": False}).json()
        assert correction["time"].startswith("2025-07-01T06:00")
    assert str(correction["person"]) in persons_listed(results)
    with viewing(results) as served:
        assert served.person_of(pair["track"]) != served.person_of(pair["other"])
        assert len(served.get(f"api/search/track/{pair['track']}", among="gallery")) == 5
        served.api.delete(f"api/persons/{correction['person']}").raise_for_status()
        assert str(correction["person"]) not in persons_listed(results)


def test_the_files_catch_up_after_a_view_that_was_killed(results, replayed_once):
    script = f"""if True:
        import os, pathlib
        from passerby.browsing.viewing import open_replay
        with open_replay(pathlib.Path({str(results)!r})) as host:
            tracks = {replayed_once.visits[1].tracks}
            host.call(lambda hub, now: hub.separate(tracks, now) and os._exit(0))
    """
    subprocess.run([sys.executable, "-c", script], check=True)
    assert len(persons_listed(results)) == len(replayed_once.journeys)
    with open_replay(results):
        assert len(persons_listed(results)) == len(replayed_once.journeys) + 1


def test_a_folder_without_a_database_is_left_alone(tmp_path):
    with pytest.raises(PasserbyError, match=r"no hub\.db"), open_replay(tmp_path):
        pass
    with pytest.raises(PasserbyError, match=r"no hub\.db"):
        tokens(tmp_path, "add", "grafana")
    assert not list(tmp_path.iterdir())


def test_tokens_are_made_listed_and_revoked_while_the_hub_runs(served):
    headers = {"Authorization": f"Bearer {tokens(served.folder, 'add', 'grafana')}"}
    assert served.api.get("api/status", headers=headers).json()["may_write"] is False
    assert re.search("grafana +read-only +until revoked", tokens(served.folder, "list"))
    assert "Set-Cookie" in httpx.get(tokens(served.folder, "link")).headers
    for words, cause in (("add", "grafana"), "another name"), (("revoke", "x"), "no token"):
        with pytest.raises(PasserbyError, match=cause):
            tokens(served.folder, *words)
    tokens(served.folder, "revoke", "grafana")
    assert served.api.get("api/status", headers=headers).status_code == 401


def test_the_manuals_api_examples_work(results, portrait, tmp_path):
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    portrait[0].save(tmp_path / "photo.jpg")
    commands = [["sh", "-c", f"exec {line}"] for line in examples("api.md", "sh")]
    commands += [[sys.executable, "-c", script] for script in examples("api.md", "python")]
    signs = ('"why"', '"type":"match"', '"probability"', '"estimate"', " match ")
    with viewing(results) as served:
        env = os.environ | {"HUB": served.address[:-1], "TOKEN": served.read_only_token()}
        for command, sign in zip(commands, signs, strict=True):
            with subprocess.Popen(
                command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True
            ) as run:
                assert any(sign in line for line in run.stdout), command
                run.terminate()
        paths = served.get("api/openapi.json")["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    assert set(re.findall(r"`((?:GET|PUT|POST|DELETE) /[^`?]+)", manual)) == routes


def test_the_manuals_settings_are_valid(tmp_path):
    for text in examples("page.md", "toml") + examples("integrations.md", "toml"):
        (tmp_path / "site.toml").write_text(text)
        site = load_site(tmp_path / "site.toml")
        assert site.mqtt or site.webhook or site.web.proxy or site.web.key == tmp_path / "hub.key"


def test_the_page_serves_a_live_hub(live_hub, speaker):
    with serving(live_hub.server, live_hub.data) as served:
        for camera in ("door", "hall"):
            worker = speaker(live_hub.site, camera)
            worker.deliver(worker.track(1))
        first, second = (track["id"] for track in served.get("api/tracks")["items"])
        served.api.post("api/answers", json={"track": first, "other": second, "same": True})
        person = served.person_of(first)
        assert served.api.put(f"api/persons/{person}/staff", json={"staff": True}).is_success
        assert served.get(f"api/persons/{person}")["track_count"] == 2
        assert [camera["name"] for camera in served.get("api/status")["cameras"]] == [
            "door",
            "hall",
        ]
        metrics = served.api.get("metrics").text
        served.api.delete(f"api/persons/{person}").raise_for_status()
    assert live_hub.events()[-1].type == "forgotten" and not live_hub.rows("SELECT * FROM staff")
    for name in re.findall(r"`(passerby_\w+)`", (DOCS / "integrations.md").read_text()):
        assert f"# TYPE {name} " in metrics
