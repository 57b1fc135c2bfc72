"""Fetches a camera's video over HTTP, as a file for FFmpeg to read.

FFmpeg's own client takes its proxy from the environment, and cannot poll for snapshots.
"""

import logging
import ssl
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from urllib.parse import unquote, urlsplit

import httpx

POLL_SECONDS = 0.2  # between two snapshots
MAX_JPEG_BYTES = 32 << 20
START, END, START_OF_SCAN = b"\xff\xd8\xff", b"\xff\xd9", 0xDA  # JPEG markers
PART = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"

logging.getLogger("httpx").setLevel(logging.WARNING)  # below that it logs each whole URL


class HungUpAtLogin(Exception):
    """The camera asked for a login, and closed the connection when it got one."""


class Body:
    """The part of a file that PyAV needs. A read returns as soon as there are any bytes."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._rest = pieces, b""

    def read(self, size: int) -> bytes:
        piece = self._rest or next(filter(None, self._pieces), b"")
        self._rest = piece[size:]
        return piece[:size]


@contextmanager
def fetch(
    url: str, tls: ssl.SSLContext, proxy: str | None, timeout: float
) -> Iterator[tuple[Body, str | None]]:
    """The video, and its FFmpeg format if that is known. httpx's errors pass through."""
    with (
        httpx.Client(
            verify=tls, proxy=proxy, timeout=timeout, trust_env=False, follow_redirects=True
        ) as client,
        closing(_log_in(client, url)) as response,
    ):
        pieces = response.raise_for_status().iter_bytes()
        first, kind = next(pieces, b""), response.headers.get("content-type", "").lower()
        pieces = chain([first], pieces)
        if kind.startswith("multipart/") or first.lstrip().startswith(b"--"):
            jpegs = split_jpegs(pieces)
        elif first.startswith(START):
            jpegs = _poll(client, _without_login(url), pieces)
        else:
            yield Body(pieces), None
            return
        yield Body(PART % (len(jpeg), jpeg) for jpeg in jpegs), "mpjpeg"


def split_jpegs(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The JPEGs in a stream, whatever lies between them: cameras are careless with boundaries."""
    buffer = b""
    for piece in pieces:
        searched, buffer = len(buffer) - 1, buffer + piece
        while (start := buffer.find(START)) >= 0:
            at = start + 2  # past the headers, as those may hold a thumbnail with its own end
            while at + 4 <= len(buffer) and buffer[at] == 0xFF and buffer[at + 1] != START_OF_SCAN:
                at += 1 if buffer[at + 1] == 0xFF else 2 + int.from_bytes(buffer[at + 2 : at + 4])
            if (end := buffer.find(END, max(at, searched))) < 0:
                break
            yield buffer[start : end + 2]
            searched, buffer = 0, buffer[end + 2 :]
        if len(buffer) > MAX_JPEG_BYTES:
            return


def _poll(client: httpx.Client, url: str, pieces: Iterator[bytes]) -> Iterator[bytes]:
    due = time.monotonic()
    yield from split_jpegs(pieces)
    while True:
        due = max(due + POLL_SECONDS, now := time.monotonic())
        time.sleep(due - now)
        with client.stream("GET", url) as response:
            yield from split_jpegs(response.raise_for_status().iter_bytes())


def _log_in(client: httpx.Client, url: str) -> httpx.Response:
    """Sends the login only when asked, and by Digest where that is offered."""
    parts, url = urlsplit(url), _without_login(url)
    response = client.send(client.build_request("GET", url), stream=True)
    if response.status_code != httpx.codes.UNAUTHORIZED or parts.username is None:
        return response
    response.close()
    digest = "digest " in response.headers.get("www-authenticate", "").lower()
    method = httpx.DigestAuth if digest else httpx.BasicAuth
    client.auth = method(unquote(parts.username), unquote(parts.password or ""))
    try:
        return client.send(client.build_request("GET", url), stream=True)
    except (httpx.RemoteProtocolError, httpx.ReadError):
        raise HungUpAtLogin from None


def _without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
