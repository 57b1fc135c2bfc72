"""Whether a hub would take this site's workers, and whether the clocks agree."""

import socket
import time
from collections.abc import Iterator

from passerby.live.doctor.finding import Finding
from passerby_edge.features.embedder import Embedder
from passerby_hub.reid.model import Model
from passerby_hub.server.store_owner import is_running
from passerby_shared.config.settings import Site
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.client import Client
from passerby_shared.protocol.features import Signature
from passerby_shared.protocol.requests import Acknowledgement, Check

CLOCK_TOLERANCE = 2.0  # seconds
EARLIEST_PLAUSIBLE = 1.75e9  # mid-2025: a machine without a battery clock boots far below this


def check_hub(site: Site) -> Iterator[Finding]:
    if time.time() < EARLIEST_PLAUSIBLE:
        yield Finding("FAIL", "clock", "this machine's date is in the past: switch on NTP")
    try:
        signature = Embedder(site.embedder).signature
        if site.hub.address or is_running(site.data):
            yield from _ask(site, signature)
        else:
            yield from _check_start(site, signature)
    except PasserbyError as error:
        yield Finding("FAIL", "hub", str(error))


def _ask(site: Site, signature: Signature) -> Iterator[Finding]:
    with Client(site) as client:
        for camera in site.camera:
            client.ask(Check(camera=camera.name, signature=signature), Acknowledgement)
        client.ask(Check(), Acknowledgement)  # so that the handshake is not timed
        asked = time.time()
        hub_time = client.ask(Check(), Acknowledgement).time
        trip = time.time() - asked
    yield Finding("ok", "hub", f"answers in {trip * 1000:.0f} ms, and accepts these cameras")
    if abs(offset := asked + trip / 2 - hub_time) > CLOCK_TOLERANCE + trip:
        way = "ahead of" if offset > 0 else "behind"
        advice = "workers correct for that, but one of the two is wrong: switch on NTP on both"
        yield Finding("warn", "clock", f"{abs(offset):.0f} s {way} the hub's; {advice}")
    else:
        yield Finding("ok", "clock", "agrees with the hub's")


def _check_start(site: Site, signature: Signature) -> Iterator[Finding]:
    reason = Model.load(site.model_path).refusal(signature)
    if reason and site.camera:
        raise PasserbyError(f"it would refuse every camera: {reason}")
    ports = [("web.port", site.web.host, site.web.port)]
    if site.hub.listen:
        host, port = site.hub.listen.replace("*", "0.0.0.0").rsplit(":", 1)
        ports += [("hub.listen", host.strip("[]"), int(port) + step) for step in (0, 1)]
    for key, host, number in ports:
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            socket.create_server((host, number), family=family).close()
        except OSError:
            raise PasserbyError(f"cannot listen at {host}:{number}: change {key}") from None
    yield Finding("ok", "hub", "not running; its model loads and its ports are free")
