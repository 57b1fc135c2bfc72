"""The tests of `passerby init`. test_init.py runs them in a network namespace of their own."""

import json
import socket
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pydantic import SecretStr

from passerby import PasserbyError
from passerby.live.init import set_up
from passerby.live.init.channels import Login
from passerby_shared.config.secret import reveal
from passerby_shared.config.site_file import load_site
from tests.passerby.live.init.mock_devices import Network

PASSWORD = "p@ss#$1"
LARGE, FIT, SMALL = (1280, 720), (640, 360), (352, 288)
CAMERA = {"main": ("a", LARGE), "sub": ("a", FIT), "third": ("a", SMALL)}


@pytest.fixture
def network(monkeypatch):
    assert {name for _, name in socket.if_nameindex()} >= {"cameras"}, "not in the namespace"
    monkeypatch.setattr("passerby.live.init.check_cameras", lambda site, seconds: ())
    with Network() as network:
        yield network


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site.toml"


def init(site, *addresses, password=PASSWORD):
    findings = set_up(site, addresses, lambda: Login("admin", SecretStr(password)), 1)
    return "\n".join(map(str, findings))


def urls(site):
    return {camera.name: reveal(camera.url) for camera in load_site(site).camera}


def test_the_command_finds_checks_and_writes_each_channels_best_stream(network, site):
    network.add("192.0.2.10", CAMERA)
    recorder = {"1m": ("a", LARGE), "1s": ("a", SMALL), "2m": ("b", LARGE), "2s": ("b", FIT)}
    network.add("192.0.2.11", recorder, onvif_port=8000)
    command = [sys.executable, "-m", "passerby", "init", site, "--seconds", "1"]
    done = subprocess.run(command, input=f"admin\n{PASSWORD}\n", text=True, capture_output=True)
    assert urls(site) == {
        "192.0.2.10": "rtsp://192.0.2.10:554/sub",
        "192.0.2.11-1": "rtsp://192.0.2.11:554/1m",
        "192.0.2.11-2": "rtsp://192.0.2.11:554/2s",
    }, done
    assert "192.0.2.11-1: 1280x720" in done.stdout
    assert PASSWORD not in done.stdout + done.stderr + site.read_text()
    assert {reveal(camera.password) for camera in load_site(site).camera} == {PASSWORD}
    assert {path.stat().st_mode & 0o777 for path in site.parent.iterdir()} == {0o600}
    assert [device.failed_logins for device in network.devices] == [0, 0]


def test_a_second_run_adds_only_what_is_new_and_keeps_what_was_typed(network, site):
    typed = (
        '# mine\n[[camera]]\nname = "door"  # front\nurl = "rtsp://a:${UNSET}@192.0.2.10/main"\n'
    )
    site.write_text(typed + "\n[keep]\nevents_days = 3\n")
    network.add("192.0.2.10", CAMERA)
    network.add("192.0.2.11", CAMERA, onvif_port=2020)
    init(site, "192.0.2.10", "192.0.2.11")
    written = site.read_text()
    assert written.startswith(typed)
    assert [camera.name for camera in load_site(site).camera] == ["door", "192.0.2.11"]
    assert load_site(site).keep.events_days == 3
    assert init(site, "192.0.2.10", "192.0.2.11:2020").count("is there already") == 2
    assert site.read_text() == written


@pytest.mark.parametrize("onvif_port", [80, None])
def test_a_wrong_password_costs_each_device_one_failed_login(onvif_port, network, site):
    streams = {f"Streaming/Channels/{n}02": (n, FIT) for n in range(1, 9)}
    device = network.add("192.0.2.10", streams, onvif_port)
    assert "FAIL  192.0.2.10: it refused the login" in init(site, "192.0.2.10", password="wrong")
    assert device.failed_logins == 1
    assert not any(site.parent.iterdir())


@pytest.mark.parametrize(
    ("paths", "settings"),
    [
        ("Streaming/Channels/102 Streaming/Channels/302", {}),
        ("cam/realmonitor?channel=1&subtype=1", {"realm": "Login to 4L0", "stray": 401}),
        ("h264Preview_01_sub", {}),
        ("axis-media/media.amp?camera=1&resolution=640x360", {}),
        ("stream2", {}),
    ],
)
def test_without_onvif_the_makers_usual_addresses_are_tried(paths, settings, network, site):
    device = network.add("192.0.2.10", dict.fromkeys(paths.split(), ("a", FIT)), None, **settings)
    init(site, "192.0.2.10")
    assert list(urls(site).values()) == [f"rtsp://192.0.2.10:554/{path}" for path in paths.split()]
    assert device.failed_logins <= 1


def test_go2rtc_lists_its_own_streams(network, site):
    class Api(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/api/streams" else 404)
            self.end_headers()
            self.wfile.write(json.dumps({"door": {}, "gone": {}}).encode())

    network.serve(HTTPServer(("192.0.2.10", 1984), Api))
    network.add("192.0.2.10", {"door": ("a", FIT)}, None, rtsp_port=8554)
    assert "gone: left out" in init(site, "192.0.2.10")
    assert urls(site) == {"door": "rtsp://192.0.2.10:8554/door"}


def test_an_address_that_holds_a_password_is_kept_out_of_the_file(network, site):
    network.add("192.0.2.10", {"user=admin_password=Zx81": ("a", FIT)})
    init(site, "192.0.2.10")
    assert "Zx81" not in site.read_text()
    assert urls(site) == {"192.0.2.10": "rtsp://192.0.2.10:554/user=admin_password=Zx81"}


def test_finding_nothing_says_what_to_do(network, site):
    with pytest.raises(PasserbyError, match="--address HOST"):
        init(site)
    assert "neither ONVIF nor RTSP" in init(site, "192.0.2.10")
    with pytest.raises(PasserbyError, match="with no login") as error:
        init(site, "rtsp://admin:hunter2@192.0.2.10")
    assert "hunter2" not in str(error.value)
