"""The usual stream addresses of the common makers, for a device whose ONVIF is off."""

import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

import httpx

from passerby.live.init.channels import Channel, Login, Stream, best_stream
from passerby_edge.video.connection import CameraDown, LoginRefused, NoSuchStream

RTSP_PORT = 554
GO2RTC_API, GO2RTC_PORT = 1984, 8554
MAX_CHANNELS = 64
MAX_GAP = 4  # a recorder's unused inputs in a row, after which no more are tried
ANSWER_SECONDS = 5


@dataclass(frozen=True)
class Maker:
    name: str
    realm: str  # how its RTSP server's challenge tends to begin
    paths: tuple[str, ...]  # of channel {0}, the sub-stream first


MAKERS = (
    Maker("Hikvision", "IP Camera", ("Streaming/Channels/{0}02", "Streaming/Channels/{0}01")),
    Maker("Dahua", "Login to", tuple(f"cam/realmonitor?channel={{0}}&subtype={s}" for s in "10")),
    Maker("Reolink", "BC Streaming", ("h264Preview_{0:02}_sub", "h264Preview_{0:02}_main")),
    Maker(
        "Axis",
        "AXIS",
        ("axis-media/media.amp?camera={0}&resolution=640x360", "axis-media/media.amp?camera={0}"),
    ),
    Maker("Tapo", "TP-Link", ("stream2", "stream1")),
)


def usual_channels(host: str, port: int | None, login: Login) -> Iterator[Channel]:
    if port in (None, GO2RTC_API, GO2RTC_PORT) and (names := _go2rtc_streams(host)):
        for name in names:
            yield Channel(name, [Stream(f"rtsp://{host}:{GO2RTC_PORT}/{quote(name)}")])
        return
    port = port or RTSP_PORT
    # Some answer a wrong path as they do a wrong login, so the likeliest maker goes first.
    challenge = _challenge(host, port)
    for maker in sorted(MAKERS, key=lambda maker: f'realm="{maker.realm}' not in challenge):
        if channels := _channels(maker, host, port, login):
            yield from channels
            return
    makers = ", ".join(maker.name for maker in MAKERS)
    raise CameraDown(f"it has no stream where {makers} or go2rtc do: write its url by hand")


def _channels(maker: Maker, host: str, port: int, login: Login) -> list[Channel]:
    def numbered(number: int) -> Channel:
        streams = [Stream(f"rtsp://{host}:{port}/{path.format(number)}") for path in maker.paths]
        return Channel(f"{host}-{number}", streams)

    def exists(number: int) -> bool:
        try:
            best_stream(numbered(number), login)
        except NoSuchStream:
            return False
        return True

    found = [1] if exists(1) else []
    # The login is right by now, so a refusal means a wrong path, and it is not risked again.
    with suppress(LoginRefused):
        for number in range(2, MAX_CHANNELS + 2) if found and "{" in maker.paths[0] else ():
            if number <= found[-1] + MAX_GAP and exists(number):
                found.append(number)
    if len(found) > MAX_CHANNELS:  # more than any recorder has: a camera that ignores the number
        found = [1]
    return [Channel(host, numbered(1).streams)] if found == [1] else list(map(numbered, found))


def _go2rtc_streams(host: str) -> list[str]:
    with suppress(httpx.HTTPError, ValueError, AttributeError):
        reply = httpx.get(f"http://{host}:{GO2RTC_API}/api/streams", trust_env=False)
        return list(reply.raise_for_status().json().keys())
    return []


def _challenge(host: str, port: int) -> str:
    """The reply to a request with no login, which counts as no failed one."""
    try:
        with socket.create_connection((host.strip("[]"), port), ANSWER_SECONDS) as server:
            server.sendall(f"DESCRIBE rtsp://{host}:{port}/ RTSP/1.0\r\nCSeq: 1\r\n\r\n".encode())
            return server.recv(4096).decode("latin-1")
    except OSError:
        raise CameraDown(
            "it answers neither ONVIF nor RTSP: check its address, and switch one of them on"
        ) from None
