"""`passerby init`: from the cameras on a network to a site.toml that has been checked."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from passerby.live.doctor.cameras import check_cameras
from passerby.live.doctor.finding import Finding
from passerby.live.init.channels import Channel, Login, best_stream
from passerby.live.init.makers import usual_channels
from passerby.live.init.onvif_devices import discover, find_service, host_of, onvif_channels
from passerby.live.init.site_draft import SiteDraft
from passerby_edge.video.connection import CameraDown, LoginRefused
from passerby_shared.errors import PasserbyError

ADDRESS = re.compile(
    r"(?i)(?:(?P<scheme>rtsp|http)://)?(?P<host>[a-z\d.-]+|\[[\da-f:]+\])(?::(?P<port>\d{1,5}))?/?"
)


@dataclass(frozen=True)
class Device:
    host: str
    port: int | None = None
    onvif: str | None = None  # the URL of its device service

    def channels(self, login: Login) -> Iterable[Channel]:
        if self.onvif:
            return onvif_channels(self.onvif, login)
        return usual_channels(self.host, self.port, login)


def set_up(
    path: Path, addresses: Sequence[str], ask_login: Callable[[], Login], seconds: float
) -> Iterator[Finding]:
    """Adds each new channel that gives a picture. The login is asked for once the devices that it
    will be sent to have been named."""
    draft = SiteDraft(path)
    devices = list(map(_device_at, dict.fromkeys(addresses)))
    devices = devices or [Device(host_of(url), onvif=url) for url in discover()]
    if not devices:
        raise PasserbyError(
            "no ONVIF camera or recorder answers on this network: name each with --address HOST"
        )
    yield Finding("ok", "devices", ", ".join(device.host for device in devices))
    login = ask_login()
    for device in devices:
        try:
            yield from _add_channels(device, login, draft)
        except CameraDown as error:
            yield Finding("FAIL", device.host, str(error))
    if draft.added:
        yield from check_cameras(draft.save(), seconds)
        yield Finding("ok", str(path), f"added {len(draft.added)}; next: passerby run {path}")


def _device_at(address: str) -> Device:
    found = ADDRESS.fullmatch(address.strip())
    if not found or int(found["port"] or 0) > 65535:  # not repeated: it may hold a password
        raise PasserbyError("write --address as HOST, HOST:PORT or rtsp://HOST, with no login")
    host, port = found["host"], int(found["port"] or 0) or None
    return Device(host, port, None if found["scheme"] == "rtsp" else find_service(host, port))


def _add_channels(device: Device, login: Login, draft: SiteDraft) -> Iterator[Finding]:
    for channel in device.channels(login):
        if draft.has(channel):
            yield Finding("ok", channel.name, "is there already")
            continue
        try:
            draft.add(channel, best_stream(channel, login).url, login)
        except LoginRefused:
            raise
        except CameraDown as error:
            yield Finding("warn", channel.name, f"left out: {error}")
