"""Cameras that are slow, careless or strict, played by small servers on loopback."""

import hashlib
import re
import socket
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.rtsp import encode_ramp
from passerby_edge.video import connection, reader
from passerby_edge.video.connection import CameraDown, LoginRefused
from passerby_edge.video.http_camera import split_jpegs
from passerby_shared.errors import PasserbyError
from tests.fixtures.cameras import H264, first_frames, http_camera, trickle

RAMP = np.linspace(0, 255, 320).astype(np.uint8)[None].repeat(240, 0)
JPEG = cv2.imencode(".jpg", RAMP)[1].tobytes()
MD5, SHA = (f'Digest realm="c", nonce="n", algorithm={name}' for name in ("MD5", "SHA-256"))


@pytest.fixture(scope="module")
def rtsp(start_rtsp, certificate, tmp_path_factory):
    with start_rtsp(certificate=certificate) as server:
        server.publish("plain", encode_ramp(tmp_path_factory.mktemp("clip") / "clip.mp4", *H264))
        yield server


@contextmanager
def relay(rtsp, meddle):
    """The RTSP server's stream. `meddle(method, request)` may delay a request, or return the reply
    to give instead; an empty one hangs up. It is also called as "DATA" before the first packet."""

    def copy(server, client):
        with suppress(OSError), server.makefile("rb") as source:
            while source.peek(1)[:1] == b"R":
                head = b"".join(iter(source.readline, b"\r\n"))
                size = re.search(rb"Content-Length: (\d+)", head)
                client.sendall(head + b"\r\n" + source.read(int(size[1]) if size else 0))
            meddle("DATA", "")
            while data := source.read1():
                client.sendall(data)

    class Handler(StreamRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", rtsp.port)) as server, suppress(OSError):
                threading.Thread(target=copy, args=(server, self.connection), daemon=True).start()
                while self.rfile.peek(1)[:1].isalpha():
                    request = b"".join(iter(self.rfile.readline, b"\r\n")).decode()
                    if (reply := meddle(request.split()[0], request)) is None:
                        server.sendall(f"{request}\r\n".encode())
                    elif reply:
                        number = re.search(r"CSeq: \d+", request)[0]
                        self.wfile.write(f"RTSP/1.0 {reply}\r\n{number}\r\n\r\n".encode())
                    else:
                        return
                self.rfile.read()

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"rtsp://admin:secret@127.0.0.1:{server.server_address[1]}/plain"
        finally:
            server.shutdown()


def challenge(*offers):
    return "401 Unauthorized" + "".join(f"\r\nWWW-Authenticate: {offer}" for offer in offers)


@pytest.mark.parametrize("slow", ["DESCRIBE", "DATA"])
def test_the_stall_limit_does_not_cut_a_slow_start(slow, rtsp, monkeypatch):
    for module in (connection, reader):
        monkeypatch.setattr(module, "STALL_SECONDS", 0.7)
    with relay(rtsp, lambda method, _: time.sleep(1.5 * (method == slow))) as url:
        first_frames(url, 1)


def test_hanging_up_counts_as_a_refused_login_only_if_one_was_sent(rtsp):
    logins = []

    def strict(method, request):
        logins.extend(re.findall("Authorization", request))
        return "" if "Authorization" in request else challenge(MD5)

    with relay(rtsp, strict) as url, pytest.raises(LoginRefused, match="hung up at the login"):
        first_frames(url)
    assert len(logins) == 1
    with relay(rtsp, lambda *_: "") as url, pytest.raises(CameraDown, match="no video"):
        first_frames(url)


def test_hanging_up_on_an_http_login_counts_as_refusing_it():
    def respond(request):
        if not request.headers["Authorization"] and "password" not in request.path:
            request.send_response(401)
            request.send_header("WWW-Authenticate", 'Basic realm="camera"')
            request.end_headers()

    with http_camera(respond) as url:
        for wrong in (url.replace("//", "//admin:wrong@"), f"{url}/flv?password=wrong"):
            with pytest.raises(LoginRefused, match="hung up at the login"):
                first_frames(wrong)


@pytest.mark.parametrize("offers", [[SHA], [MD5, SHA]])
def test_a_sha_256_login_works(offers, rtsp):
    def respond(method, request):
        if method == "DESCRIBE" and 'response="' not in request:
            return challenge(*offers)
        return None

    with relay(rtsp, respond) as url:
        assert first_frames(url, 1)


@pytest.mark.parametrize(
    ("method", "reply", "cause"),
    [
        ("SETUP", "453 Not Enough Bandwidth", "too many viewers"),
        ("PLAY", "454 Session Not Found", "lost the session"),
        ("PLAY", "455 Method Not Valid in This State", "status 455"),
        ("SETUP", "461 Unsupported Transport", 'set transport = "udp"'),
        ("DESCRIBE", "503 Service Unavailable", "busy or still starting"),
    ],
)
def test_an_rtsp_refusal_is_named(method, reply, cause, rtsp):
    with (
        relay(rtsp, lambda asked, _: reply if asked == method else None) as url,
        pytest.raises(CameraDown, match=cause),
    ):
        first_frames(url)


def test_a_cameras_own_certificate_need_not_name_its_address(rtsp, certificate, tmp_path):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out other -subj /CN=localhost"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*certificate)
    with http_camera(lambda request: trickle(request, "image/jpeg", [JPEG], 0), tls) as https:
        for url in (f"rtsps://127.0.0.1:{rtsp.tls_port}/plain", https):
            first_frames(url, 1, authority=certificate[0])
            with pytest.raises(CameraDown, match="certificate is not trusted"):
                first_frames(url, authority=tmp_path / "other")
            with pytest.raises(CameraDown, match="not a PEM file"):
                first_frames(url, authority=tmp_path / "key")


def test_a_snapshot_url_is_polled_with_its_digest_login():
    def digest(*words):
        return hashlib.sha256(":".join(words).encode()).hexdigest()

    right = digest(digest("admin", "c", "p@ss"), "n", digest("GET", "/snap.jpg"))

    def respond(request):
        if right in request.headers.get("Authorization", ""):
            return trickle(request, "image/jpeg", [JPEG], 0)
        request.send_response(401)
        request.send_header("WWW-Authenticate", SHA)
        return request.end_headers()

    with http_camera(respond) as url:
        frames = first_frames(url.replace("//", "//admin:p@ss@") + "/snap.jpg", 7)
    assert frames[-1].time - frames[-3].time > 0.3


def test_mjpeg_needs_no_leading_boundary():
    parts = [b"Content-Type: image/jpeg\r\n\r\n" + JPEG + b"\r\n--frame\r\n"] * 30
    kind = "multipart/x-mixed-replace; boundary=frame"
    with http_camera(lambda request: trickle(request, kind, parts, 0.05)) as url:
        first_frames(url)


@given(st.lists(st.binary(max_size=9).filter(lambda junk: b"\xff" not in junk)), st.integers(1, 99))
def test_jpegs_are_found_whole_however_the_stream_is_cut(between, size):
    thumbnail = b"\xff\xe1\x00\x09\xff\xd8\xff\x00\x00\xff\xd9"
    jpeg = JPEG[:2] + thumbnail + JPEG[2:700] + JPEG[-2:]
    stream = b"".join(junk + jpeg for junk in between)
    pieces = (stream[at : at + size] for at in range(0, len(stream), size))
    assert list(split_jpegs(pieces)) == [jpeg] * len(between)


def test_a_silent_http_camera_is_noticed(monkeypatch):
    monkeypatch.setattr(reader, "STALL_SECONDS", 0.3)
    with (
        http_camera(lambda request: trickle(request, "multipart/x", [JPEG * 30], 2)) as url,
        pytest.raises(CameraDown, match="stalled"),
    ):
        first_frames(url, 31)


def test_only_a_proxy_that_the_settings_name_is_used(rtsp, certificate, monkeypatch):
    asked = []

    def proxy(request):
        asked.append(request.path)
        trickle(request, "image/jpeg", [JPEG], 0)

    with (
        http_camera(lambda request: trickle(request, "image/jpeg", [JPEG], 0)) as url,
        http_camera(proxy) as proxy_url,
    ):
        monkeypatch.setenv("http_proxy", proxy_url)
        monkeypatch.setenv("no_proxy", "")
        first_frames(url, 1)
        first_frames(f"rtsps://localhost:{rtsp.tls_port}/plain", 1, authority=certificate[0])
        assert asked == []
        first_frames(f"{url}/snap", 1, proxy=proxy_url)
    assert asked[0] == f"{url}/snap"


@pytest.mark.parametrize("name", ["qsv", "drm", "amf", "none"])
def test_hardware_that_cannot_decode_is_refused_and_not_suggested(name, rtsp):
    with pytest.raises(PasserbyError, match="cannot decode on") as refusal:
        first_frames(rtsp.url("plain"), hardware=name)
    assert not re.search("can on:.*(qsv|drm|amf)", str(refusal.value))
