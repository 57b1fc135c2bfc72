"""Finds ONVIF devices by WS-Discovery, and asks them for their streams."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from onvif import ONVIFError, ONVIFService
from wsdiscovery import QName
from wsdiscovery.discovery import ThreadedWSDiscovery
from zeep.exceptions import Error as SoapError
from zeep.exceptions import Fault, TransportError

from passerby.live.init.channels import Channel, Login, Stream
from passerby_edge.video.connection import CameraDown, LoginRefused

TRANSMITTER = QName("http://www.onvif.org/ver10/network/wsdl", "NetworkVideoTransmitter")
SERVICES = {
    "devicemgmt": "{http://www.onvif.org/ver10/device/wsdl}DeviceBinding",
    "media": "{http://www.onvif.org/ver10/media/wsdl}MediaBinding",
}
USUAL_PORTS = (80, 8000, 2020, 8080, 8899)  # most makers, Reolink, Tapo, and two of cheap boards
ANSWER_SECONDS = 3
FAILURES = (ONVIFError, SoapError, aiohttp.ClientError, OSError)


def discover() -> list[str]:
    """The device service of each camera and recorder that answers on the local network."""
    discovery = ThreadedWSDiscovery(ttl=1, relates_to=True)
    discovery.start()
    try:
        found = discovery.searchServices([TRANSMITTER], timeout=ANSWER_SECONDS)
    finally:
        discovery.stop()
    # A device lists one address for each of its interfaces; IPv4 is the likeliest to be routed.
    each = (min(found.getXAddrs(), key=lambda url: "[" in url, default="") for found in found)
    return sorted({url for url in each if url.startswith(("http://", "https://"))})


def find_service(host: str, port: int | None) -> str | None:
    """The device service of a host, if it has one. Sends no login."""

    async def answers(url: str) -> str | None:
        try:
            await asyncio.wait_for(_clock_offset(url), ANSWER_SECONDS)
        except FAILURES:
            return None
        return url

    async def first() -> str | None:
        urls = (
            f"http://{host}:{p}/onvif/device_service" for p in ([port] if port else USUAL_PORTS)
        )
        return next(filter(None, await asyncio.gather(*map(answers, urls))), None)

    return asyncio.run(first())


def onvif_channels(url: str, login: Login) -> list[Channel]:
    """Stops at the first request that fails, so a wrong password costs a single failed login."""
    try:
        return asyncio.run(_channels(url, login))
    except (*FAILURES, AttributeError, TypeError) as error:  # the last two: a reply lacks a part
        if _is_refusal(error):
            raise LoginRefused(
                "it refused the login. Some cameras keep separate ONVIF users: add one, or skip "
                f"ONVIF with --address rtsp://{host_of(url)}"
            ) from None
        raise CameraDown(
            f"its ONVIF service failed ({type(error).__name__}): try --address rtsp://{host_of(url)}"
        ) from None


def host_of(url: str) -> str:
    host = urlsplit(url).hostname or ""
    return f"[{host}]" if ":" in host else host


async def _channels(url: str, login: Login) -> list[Channel]:
    offset = await _clock_offset(url)
    async with _service("devicemgmt", url, login, offset) as device:
        media_url = (await device.GetCapabilities({"Category": "Media"})).Media.XAddr
    sources = defaultdict(list)
    async with _service("media", _on_host(media_url, url), login, offset) as media:
        for profile in await media.GetProfiles():
            if source := profile.VideoSourceConfiguration:
                setup = {"Stream": "RTP-Unicast", "Transport": {"Protocol": "RTSP"}}
                reply = await media.GetStreamUri(
                    {"StreamSetup": setup, "ProfileToken": profile.token}
                )
                stream = _stream(_on_host(reply.Uri, url), profile.VideoEncoderConfiguration)
                sources[source.SourceToken].append(stream)
    host = host_of(url)
    return [
        Channel(host if len(sources) == 1 else f"{host}-{number}", streams)
        for number, streams in enumerate(sources.values(), 1)
    ]


def _stream(url: str, encoder: Any) -> Stream:
    """ONVIF's first media service has no words for H.265, so such a profile may lack an encoder."""
    if not encoder:
        return Stream(url)
    rate = encoder.RateControl.FrameRateLimit if encoder.RateControl else 0
    size = encoder.Resolution.Width, encoder.Resolution.Height
    return Stream(url, size, rate, encoder.Encoding == "JPEG")


async def _clock_offset(url: str) -> timedelta | None:
    """A login is signed with the time, and a device whose clock is off would refuse ours."""
    async with _service("devicemgmt", url) as device:
        try:
            now = (await device.authless_GetSystemDateAndTime()).UTCDateTime
        except SoapError as error:
            if _is_refusal(error):  # Axis wants a login even for this
                return None
            raise
    if not now:
        return None
    day, clock = now.Date, now.Time
    stated = datetime(day.Year, day.Month, day.Day, clock.Hour, clock.Minute, clock.Second, 0, UTC)
    return stated - datetime.now(UTC)


@asynccontextmanager
async def _service(
    name: str, url: str, login: Login | None = None, offset: timedelta | None = None
) -> AsyncIterator[ONVIFService]:
    service = ONVIFService(
        url,
        login and login.username,
        login and login.password.get_secret_value(),
        str(files("onvif") / "wsdl" / f"{name}.wsdl"),
        no_cache=True,
        dt_diff=offset,
        binding_name=SERVICES[name],
        read_timeout=5 * ANSWER_SECONDS,
    )
    try:
        await service.setup()
        yield service
    finally:
        await service.close()


def _is_refusal(error: Exception) -> bool:
    if isinstance(error, Fault):
        return "auth" in f"{error.message} {[*map(str, error.subcodes or ())]}".lower()
    return isinstance(error, TransportError) and error.status_code in (401, 403)


def _on_host(stated: str, device: str) -> str:
    """A device may name another address than the one that reaches it. Its login goes to no other,
    and none of its text may pass for a ${reference} in site.toml."""
    parts = urlsplit(stated.strip())
    port = f":{parts.port}" if parts.port else ""
    return parts._replace(netloc=host_of(device) + port).geturl().replace("$", "%24")
