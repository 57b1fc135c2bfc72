import re
import socket
import ssl
import time

import httpx
import pytest
from pydantic import ValidationError

from bench.processes import free_port
from passerby_hub import tokens
from passerby_hub.web.app import MAX_UPLOAD_BYTES
from passerby_shared.config.outputs import Web
from passerby_shared.errors import PasserbyError
from tests.hub.web.staging import serving


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def operations(served):
    for path, methods in served.get("api/openapi.json")["paths"].items():
        for method in methods:
            yield method, re.sub(r"{\w+}", "1", path.replace("{table}", "flows"))


@pytest.fixture
def browser(served):
    """A client that was signed in by the printed address."""
    with httpx.Client(base_url=served.address, follow_redirects=True) as client:
        client.get(served.link).raise_for_status()
        yield client


def test_everything_but_the_health_check_needs_a_token(served):
    files = [("get", path) for path in ("/", "/app.js", "/api/openapi.json", "/nowhere")]
    with httpx.Client(base_url=served.address) as stranger:
        for method, path in [*operations(served), *files]:
            for headers in ({}, bearer("0" * 48), bearer("../hub.db")):
                status = stranger.request(method, path, headers=headers).status_code
                assert status == (200 if path == "/health" else 401), path


def test_the_health_check_tells_only_whether_the_hub_is_well(served):
    served.hub.fault = "the disk of /srv/secret is full"
    answer = httpx.get(served.address + "health")
    assert (answer.status_code, answer.json()) == (503, {"healthy": False})


def test_the_printed_address_signs_in_and_leaves_the_address_bar(served):
    answer = httpx.get(served.link)
    cookie = answer.headers["Set-Cookie"]
    assert answer.headers["Location"] == "./"
    assert "HttpOnly" in cookie and served.link.partition("=")[2] not in cookie


def test_a_link_runs_out_but_the_browser_stays_signed_in(served, browser, monkeypatch):
    later = time.time() + 3601
    monkeypatch.setattr(tokens.time, "time", lambda: later)
    assert httpx.get(served.link, follow_redirects=True).status_code == 401
    assert "still signed in as an operator" in browser.get(served.link).text
    assert browser.get("").status_code == 200


def test_a_bad_token_and_a_revoked_sign_in_are_each_explained(served, browser):
    assert "wrong, has run out" in httpx.get(served.address, params={"token": "0" * 48}).text
    assert 'role="alert">' not in httpx.get(served.address).text
    store = tokens.Tokens(served.folder)
    store.revoke(next(token.name for token in store.listed() if token.kind == "browser"))
    assert "sign-in has run out, or was revoked" in browser.get("").text


def test_signing_out_ends_the_session_for_whoever_copied_its_cookie(served, browser):
    [secret] = browser.cookies.values()
    assert browser.post("sign-out").status_code == 401 and not browser.cookies
    assert served.api.get("api/status", headers=bearer(secret)).status_code == 401


def test_a_wall_displays_cookie_is_renewed_and_its_token_outlives_a_sign_out(served):
    secret = served.read_only_token()
    with httpx.Client(base_url=served.address) as wall:
        for answer in wall.get("", params={"token": secret}), wall.head(""):
            assert f"Max-Age={400 * 86400}" in answer.headers["Set-Cookie"]
        wall.post("sign-out")
    assert served.api.get("api/status", headers=bearer(secret)).is_success


def test_no_secret_is_stored_or_logged(served, browser, caplog):
    caplog.set_level("DEBUG", "uvicorn")
    browser.get(served.link)
    secrets = [served.link.partition("=")[2], served.read_only_token(), *browser.cookies.values()]
    files = [*served.folder.glob("tokens/*"), served.folder / "page.txt"]
    kept = caplog.text + "".join(f"{file.name} {file.read_text()}" for file in files)
    assert not [secret for secret in secrets if secret in kept]
    assert {file.stat().st_mode & 0o077 for file in files} == {0}


def test_a_programs_token_reads_and_never_writes_until_it_is_revoked(served):
    served.hub.walk(1, "door")
    headers = bearer(served.read_only_token("grafana"))
    writes = [(m, p) for m, p in operations(served) if m != "get" and "/search/" not in p]
    assert len(writes) >= 3
    assert {served.api.request(*write, headers=headers).status_code for write in writes} == {403}
    assert served.api.get("api/persons/1", headers=headers).status_code == 200
    tokens.Tokens(served.folder).revoke("grafana")
    assert served.api.get("api/persons/1", headers=headers).status_code == 401


def test_signing_in_with_a_programs_token_gives_no_more_rights(served):
    with httpx.Client(base_url=served.address, follow_redirects=True) as wall:
        wall.get("", params={"token": served.read_only_token()}).raise_for_status()
        assert wall.delete("api/persons/1").status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "rebound.example"},
    ],
)
def test_other_sites_cannot_use_a_signed_in_browser(served, browser, headers):
    served.hub.walk(1, "door")
    for method, path in ("GET", "api/tracks/1/picture"), ("DELETE", "api/persons/1"):
        assert browser.request(method, path, headers=headers).status_code == 403
    assert browser.delete("api/persons/1", headers={"Origin": served.address[:-1]}).is_success


def test_nothing_is_cached_framed_or_fetched_from_elsewhere(served):
    served.hub.walk(1, "door")
    for path in ("", "api/tracks/1/picture"):
        headers = served.api.get(path).raise_for_status().headers
        assert headers["Cache-Control"] == "no-store"
        assert "frame-ancestors 'none'; default-src 'self'" in headers["Content-Security-Policy"]
    assert served.api.get("docs").status_code == served.api.get("redoc").status_code == 404


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(served):
    url = httpx.URL(served.address)
    with socket.create_connection((url.host, url.port), timeout=10) as connection:
        connection.sendall(
            f"POST /api/search/photo HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: {served.api.headers['Authorization']}\r\n"
            f"Content-Length: {MAX_UPLOAD_BYTES + 1}\r\n\r\n".encode()
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_an_upload_of_unstated_length_is_cut_off_at_the_limit(served):
    chunks = (bytes(1 << 20) for _ in range((MAX_UPLOAD_BYTES >> 20) + 1))
    assert served.api.post("api/search/photo", content=chunks).status_code == 413


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.168.1.5", "hub.lan", ""])
def test_beyond_loopback_the_page_needs_tls_or_a_proxy(host):
    with pytest.raises(ValidationError, match="needs TLS"):
        Web(host=host)
    with pytest.raises(ValidationError, match="https"):
        Web(host=host, proxy="http://hub.example")
    assert Web(host=host, proxy="https://hub.example").proxy


def test_with_a_certificate_the_page_speaks_tls(staged, tmp_path, certificate):
    web = Web(host="localhost", port=0, certificate=certificate[0], key=certificate[1])
    with serving(staged, tmp_path / "data", web) as served:
        answer = httpx.get(served.link, verify=ssl.create_default_context(cafile=certificate[0]))
    assert served.link.startswith("https://") and "Secure" in answer.headers["Set-Cookie"]


def test_behind_a_proxy_its_name_is_printed_and_accepted(staged, tmp_path):
    port = free_port()
    with serving(staged, tmp_path / "data", Web(port=port, proxy="https://a.example/hub")) as site:
        headers = {"Host": "a.example", "Origin": "https://a.example"}
        answer = site.api.get(f"http://127.0.0.1:{port}/api/status", headers=headers)
    assert answer.is_success and site.link.startswith("https://a.example/hub/?token=")


def test_a_taken_port_or_a_bad_certificate_is_named(served, certificate):
    for web, cause in (
        (Web(port=httpx.URL(served.address).port), "another port"),
        (Web(port=0, certificate=certificate[0]), "matching pair"),
        (Web(port=0, certificate="missing.pem"), "No such file"),
    ):
        with pytest.raises(PasserbyError, match=cause), serving(served.hub, served.folder, web):
            pass
