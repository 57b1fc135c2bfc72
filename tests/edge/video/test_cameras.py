"""Real streams, from mediamtx, ffmpeg and a small HTTP server."""

import signal
import socket
import time
from base64 import b64encode
from itertools import islice, pairwise
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import av
import numpy as np
import pytest

from bench.processes import free_port
from bench.rtsp import encode_ramp
from passerby_edge.video import connection, reader, stream
from passerby_edge.video.connection import CameraDown, LoginRefused
from passerby_edge.video.health import HealthMonitor
from tests.fixtures.cameras import H264, first_frames, http_camera, sampling, trickle, watching

PASSWORD = "p@ss:w/0#r?d%zz &+'\"\\"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return encode_ramp(tmp_path_factory.mktemp("clip") / "clip.mp4", *H264)


@pytest.fixture(scope="module")
def rtsp(start_rtsp, clip, certificate):
    with start_rtsp(certificate=certificate) as server:
        server.publish("plain", clip)
        yield server


def test_h264_comes_over_tcp_and_on_request_over_udp(rtsp, start_rtsp, clip):
    assert first_frames(rtsp.url("plain"))[0].size == (320, 240)
    assert "with TCP" in rtsp.log.read_text()
    with start_rtsp() as server:
        first_frames(server.publish("plain", clip), transport="udp")
        assert "with UDP, 1 track" in server.log.read_text()


@pytest.mark.parametrize(
    ("codec", "options"),
    [
        ("libx264", {"g": "15", "bf": "3"}),
        ("libx265", {"x265-params": "keyint=20:log-level=none", "preset": "ultrafast"}),
        ("mjpeg", {"huffman": "default", "force_duplicated_matrix": "1"}),
    ],
)
def test_other_codecs_show_the_picture_from_the_first_frame(rtsp, tmp_path, codec, options):
    first_frames(rtsp.publish("other", encode_ramp(tmp_path / "clip.mkv", codec, options)), 6)
    rtsp.unpublish("other")


def test_rtsps_checks_the_certificate(rtsp, certificate):
    url = f"rtsps://localhost:{rtsp.tls_port}/plain"
    with pytest.raises(CameraDown, match="authority, or verify = false"):
        first_frames(url)
    first_frames(url, 1, authority=certificate[0])
    first_frames(url, 1, verify=False)


@pytest.mark.parametrize(  # as much punctuation as mediamtx takes; the HTTP tests have the rest
    ("method", "password"), [("basic", PASSWORD.replace(":", "")), ("digest", "a@b#c!$&*(+=;")]
)
def test_a_password_works_as_typed_and_is_never_repeated(start_rtsp, clip, method, password):
    with start_rtsp(login=("admin", password), method=method) as server:
        url = server.publish("locked", clip)
        first_frames(url.replace("//", f"//admin:{password}@"), 1)
        first_frames(url, 1, username="admin", password=password)
        with pytest.raises(LoginRefused) as refusal:
            first_frames(url.replace("//", "//admin:hunter2@"))
    assert "hunter2" not in repr(refusal.value)
    assert refusal.value.__cause__ is None and refusal.value.__suppress_context__


def test_http_mjpeg_is_timed_by_arrival(tmp_path):
    with av.open(str(encode_ramp(tmp_path / "clip.avi", "mjpeg", {}))) as container:
        jpegs = [bytes(packet) for packet in container.demux() if packet.size]
    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
    parts = [head % len(jpeg) + jpeg + b"\r\n" for jpeg in jpegs]
    kind = "multipart/x-mixed-replace; boundary=frame"

    def respond(request):
        login = b64encode(f"admin:{PASSWORD}".encode()).decode()
        if request.headers["Authorization"] == f"Basic {login}":
            return trickle(request, kind, parts, 0.15)
        request.send_response(401)
        request.send_header("WWW-Authenticate", 'Basic realm="camera"')
        return request.end_headers()

    with http_camera(respond) as url:
        frames = first_frames(url.replace("//", f"//admin:{PASSWORD}@") + "/video", 5)
    assert frames[-1].time - frames[0].time > 0.4  # at 25 a second it would be 0.16


def test_http_flv_takes_its_password_in_the_query(tmp_path, monkeypatch):
    content = encode_ramp(tmp_path / "clip.flv", *H264, frames=200).read_bytes()
    pieces = [content[at : at + 1000] for at in range(0, len(content), 1000)]

    def respond(request):
        if parse_qs(urlsplit(request.path).query).get("password") != [PASSWORD]:
            return request.send_error(401)
        return trickle(request, "video/x-flv", pieces, 0.02)

    monkeypatch.setenv("DOOR", PASSWORD)
    with http_camera(respond) as url:
        first_frames(f"{url}/flv?app=bcs&user=admin&password=${{DOOR}}")
        with pytest.raises(LoginRefused):
            first_frames(f"{url}/flv?password=wrong")


def test_a_change_of_resolution_needs_no_new_connection(tmp_path):
    halves = [
        encode_ramp(tmp_path / "a.ts", *H264, size, 30).read_bytes()
        for size in [(320, 240), (480, 272)]
    ]
    content = b"".join(halves)
    pieces = [content[at : at + 1880] for at in range(0, len(content), 1880)]
    with (
        http_camera(lambda r: trickle(r, "video/mp2t", pieces, 0.02)) as url,
        watching(url) as frames,
    ):
        seen = []
        with pytest.raises(CameraDown, match="connection"):
            for frame in frames:
                seen.append(frame)
    assert {frame.size for frame in seen} == {(320, 240), (480, 272)}
    assert all(earlier.time < later.time for earlier, later in pairwise(seen))


def test_a_distant_key_frame_is_waited_for(rtsp, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(stream, "BLANK_SECONDS", 0.5)
    monkeypatch.setattr(connection, "STALL_SECONDS", 1)
    options = H264[1] | {"g": "1500", "sc_threshold": "0"}
    url = rtsp.publish("smart", encode_ramp(tmp_path / "clip.mp4", "libx264", options, frames=75))
    time.sleep(0.2)
    first_frames(url, 1)
    rtsp.unpublish("smart")
    assert "waiting for a key frame" in caplog.text


def test_a_stall_is_noticed(rtsp, monkeypatch):
    monkeypatch.setattr(connection, "STALL_SECONDS", 0.7)
    with watching(rtsp.url("plain")) as frames:
        next(frames)
        rtsp.process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(CameraDown, match="stalled"):
                list(frames)
        finally:
            rtsp.process.send_signal(signal.SIGCONT)


def test_a_slow_reader_gets_fresh_frames_and_the_rest_are_counted(rtsp):
    health = HealthMonitor("test")
    with watching(rtsp.url("plain"), health) as frames:
        for _ in range(2):
            next(frames)
            time.sleep(1.2)
        resumed = time.time()
        assert next(frames).time > resumed - 0.8
    assert health.dropped > 30


@pytest.mark.parametrize(
    ("codec", "options", "room", "rests"),
    [
        (*H264, 96_000, True),
        ("libx264", {"g": "15", "bf": "3"}, 96_000, True),
        (*H264, 100, False),
        ("mjpeg", {"huffman": "default", "force_duplicated_matrix": "1"}, 10**9, False),
    ],
)
def test_only_wanted_frames_come_and_a_light_stream_is_slept_through_meanwhile(
    rtsp, tmp_path, monkeypatch, codec, options, room, rests
):
    naps, times = [], [0]
    napping = SimpleNamespace(sleep=lambda seconds: (naps.append(seconds), time.sleep(seconds)))
    monkeypatch.setattr(reader, "time", napping)
    monkeypatch.setattr(reader, "SOCKET_BYTES", room)
    url = rtsp.publish("paced", encode_ramp(tmp_path / "clip.mkv", codec, options, frames=100))
    with watching(url, core=sampling(lambda: times[-1] + 0.3)) as frames:
        for frame in islice(frames, 5):
            assert frame.colour(1).std() > 30
            times.append(frame.time)
    rtsp.unpublish("paced")
    assert len(times) == 6 and np.diff(times).min() >= 0.3 - 1e-6
    assert bool(naps) == rests and max(naps, default=0) < reader.LONGEST_REST + 0.01


def test_each_fault_is_named(rtsp, monkeypatch):
    monkeypatch.setattr(connection, "OPEN_SECONDS", 0.5)
    noise = [np.random.default_rng(0).bytes(1 << 20)] * 2
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        http_camera(lambda request: trickle(request, "text/html", noise, 0)) as garbage,
    ):
        for url, cause in (
            (f"rtsp://127.0.0.1:{free_port()}/a", "refused the connection"),
            (f"rtsp://127.0.0.1:{mute.getsockname()[1]}/a", "does not answer|no video"),
            (f"http://127.0.0.1:{mute.getsockname()[1]}/a", "does not answer"),
            (f"http://127.0.0.1:{free_port()}/a", "refused the connection"),
            (rtsp.url("absent"), "no stream at that path"),
            (garbage, "no video"),
            ("/dev/video-absent", "no such device"),
        ):
            with pytest.raises(CameraDown, match=cause):
                first_frames(url)


def test_a_file_plays_at_its_own_pace(clip):
    began = time.time()
    frames = first_frames(str(clip), 10)
    assert frames[-1].time - frames[0].time >= 0.359
    assert time.time() - began >= 0.359


def test_a_stream_of_garbage_is_given_up_with_its_cause(rtsp, clip, monkeypatch):
    monkeypatch.setattr(stream, "BLANK_SECONDS", 0.5)
    monkeypatch.setattr(stream, "KEY_FRAME_SECONDS", 1)
    url = rtsp.publish("noise", clip, "-c", "copy", "-bsf:v", "noise=amount=9")
    with watching(url) as frames, pytest.raises(CameraDown, match=r"decoded|key frame|stalled"):
        list(frames)
    rtsp.unpublish("noise")
