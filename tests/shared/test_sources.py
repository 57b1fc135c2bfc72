from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

from passerby_shared.config.settings import CameraSettings
from passerby_shared.config.sources import resolve
from passerby_shared.errors import PasserbyError

PUNCTUATION = "ab1 é!\"#$&'()*+,-./:;<=>?@[\\]^_`|~"


def resolved(url, **settings):
    camera = CameraSettings(name="door", url=url, **settings)
    return resolve(camera.url, camera.username, camera.password).get_secret_value()


@given(
    st.text(PUNCTUATION, min_size=1, max_size=12),
    st.sampled_from(["", "/", "/live/1", "/cam?channel=1&subtype=0"]),
)
def test_a_password_in_the_url_is_taken_as_typed(password, rest):
    parts = urlsplit(resolved(f"rtsp://admin:{password}@cam.example:554{rest}"))
    assert (parts.username, unquote(parts.password)) == ("admin", password)
    assert parts.geturl().endswith(f"@cam.example:554{rest}")


@given(st.text(PUNCTUATION + "%41", min_size=1))
def test_a_password_of_its_own_is_never_unescaped(password):
    parts = urlsplit(resolved("rtsp://admin@cam/live", password=password))
    assert (parts.username, unquote(parts.password), parts.hostname) == ("admin", password, "cam")


@pytest.mark.parametrize(
    ("typed", "given_to_ffmpeg"),
    [
        ("rtsp://a:p%40ss@cam/1", "rtsp://a:p%40ss@cam/1"),
        ("rtsp://a:100%@cam/1", "rtsp://a:100%25@cam/1"),
        ("rtsp://a:12/34@cam/1", "rtsp://a:12%2F34@cam/1"),
        ("rtsp://me@example.org:pw@cam/1", "rtsp://me%40example.org:pw@cam/1"),
        (" RTSP://[::1]:554/1 ", "rtsp://[::1]:554/1"),
        ("http://cam:80/flv?password=a@b#c", "http://cam:80/flv?password=a@b%23c"),
        ("http://cam?action=stream", "http://cam?action=stream"),
        ("http://a:b@cam/flv?mail=x@y", "http://a:b@cam/flv?mail=x@y"),
        ("rtsp://a:${WORD}@cam/1?key=${WORD}", "rtsp://a:%2541%26%40@cam/1?key=%2541%26%40"),
        ("${WHOLE}", "rtsp://a:b%23@cam/1"),
    ],
)
def test_urls_as_people_write_them(typed, given_to_ffmpeg, monkeypatch):
    monkeypatch.setenv("WORD", "%41&@")
    monkeypatch.setenv("WHOLE", "rtsp://a:b#@cam/1")
    assert resolved(typed) == given_to_ffmpeg


def test_a_password_file_may_end_in_a_newline(tmp_path):
    (tmp_path / "word").write_bytes(b"\xef\xbb\xbfse cret\r\n")
    assert resolved(f"rtsp://a:${{file:{tmp_path}/word}}@cam") == "rtsp://a:se%20cret@cam"


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("rtsp://a:${NOT_SET_ANYWHERE}@cam/hunter2", "NOT_SET_ANYWHERE is not set"),
        ("rtsp://a:hunter2@/live", "not of the form"),
        ("${BROKEN}", "start it with one of"),
    ],
)
def test_a_complaint_repeats_no_password(url, complaint, monkeypatch):
    monkeypatch.setenv("BROKEN", "rtps://a:hunter2@cam")
    with pytest.raises(PasserbyError, match=complaint) as caught:
        resolve(SecretStr(url))
    assert "hunter2" not in str(caught.value)


def test_settings_never_print_a_password():
    assert "hunter2" not in repr(
        CameraSettings(name="a", url="rtsp://a:hunter2@cam", password="hunter2")
    )


@pytest.mark.parametrize("url", ["camera:554", "192.0.2.1:554/stream", "192.0.2.1", "[::1]:554"])
def test_an_address_without_its_protocol_is_not_taken_for_a_file(url):
    with pytest.raises(ValueError, match="start an address with its protocol"):
        CameraSettings(name="door", url=url)
