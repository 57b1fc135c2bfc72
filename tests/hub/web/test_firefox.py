"""The page in a real Firefox, driven by its Marionette protocol: Playwright cannot drive ESR."""

import json
import shutil
import socket
import subprocess

import pytest

from tests.hub.web.staging import eventually, viewing

PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True}


@pytest.fixture
def firefox(tmp_path):
    """A function that sends one WebDriver command."""
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("firefox is not installed")
    (profile := tmp_path / "profile").mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    port_file, quiet = profile / "MarionetteActivePort", subprocess.DEVNULL
    with subprocess.Popen(command, stdout=quiet, stderr=quiet) as browser:
        try:
            port = eventually(lambda: port_file.exists() and port_file.read_text(), 120)
            with (
                socket.create_connection(("127.0.0.1", int(port))) as line,
                line.makefile("rb") as file,
            ):

                def receive():
                    return json.loads(file.read(int(b"".join(iter(lambda: file.read(1), b":")))))

                def send(name, **arguments):
                    message = json.dumps([0, 1, f"WebDriver:{name}", arguments]).encode()
                    line.sendall(b"%d:%s" % (len(message), message))
                    _, _, error, result = receive()
                    assert not error
                    return result.get("value")

                receive()
                send("NewSession")
                yield send
        finally:
            browser.terminate()


def test_every_view_is_drawn_and_a_journey_plays(firefox, results, replayed_once):
    def run(script):
        return firefox("ExecuteScript", script=f"return {script}", args=[])

    def count(selector):
        return run(f"document.querySelectorAll('{selector}').length")

    with viewing(results) as served:
        firefox("Navigate", url=served.link)
        eventually(lambda: count(".pair"))
        run("document.querySelector('.pair .yes').click()")
        eventually(lambda: count(".chip.good"))
        views = {"answers": ".pair", "search?upper=red": ".tile", "site": ".node"}
        for view, selector in (views | {"cameras": ".still img"}).items():
            run(f"location.hash = '#/{view}'")
            eventually(lambda selector=selector: count(selector))
        [first, *_] = replayed_once.visits
        run(f"location.hash = '#/journey?track={first.tracks[0]}&play'")
        shown = "document.querySelector('canvas')?.dataset.time / 1000"
        eventually(lambda: (run(shown) or 0) > first.entry.timestamp() + 0.5)
        assert "8:00:0" in run("document.querySelector('.transport').textContent")
