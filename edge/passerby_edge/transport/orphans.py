"""Delivers the spools of cameras that were renamed or removed, and expires any with no worker."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from filelock import Timeout

from passerby_edge.transport.backlog import is_expired, spool_folder, spool_folders
from passerby_edge.transport.segment import LOCK_NAME, Segment
from passerby_edge.transport.uplink import Uplink
from passerby_edge.video.health import HealthMonitor
from passerby_shared.config.settings import Site
from passerby_shared.errors import PasserbyError
from passerby_shared.private import instant_lock
from passerby_shared.protocol.client import Client
from passerby_shared.protocol.features import Signature
from passerby_shared.protocol.messages import Hello, Sighting
from passerby_shared.protocol.requests import Acknowledgement, Check

PAUSE_SECONDS = 5.0  # between two rounds; workers that start along with this one go first

log = logging.getLogger("passerby")


def find_orphans(site: Site) -> list[Path]:
    """Spool folders with messages in them, no running worker, and no camera in these settings."""
    own, orphans = {spool_folder(site.data, camera.name) for camera in site.camera}, []
    for folder in spool_folders(site.data):
        if folder not in own and any(segment.pending for segment in Segment.find(folder)):
            with suppress(Timeout), instant_lock(folder / LOCK_NAME):
                orphans.append(folder)
    return orphans


def manage_orphans(settings: Callable[[], Site], stop: threading.Event) -> None:
    """Runs until `stop` is set."""
    said = set[str]()
    while not stop.wait(PAUSE_SECONDS):
        site, troubles = settings(), set[str]()
        try:
            for folder in spool_folders(site.data):  # a camera's own worker may be failing to start
                _expire(site, folder)
            for folder in find_orphans(site):
                try:
                    _deliver(site, folder, stop)
                except PasserbyError as error:
                    troubles.add(f"{folder} has no worker, and is not delivered yet: {error}")
        except (PasserbyError, OSError) as error:
            troubles.add(str(error))
        for trouble in troubles - said:
            log.warning("%s", trouble)
        said = troubles


def _expire(site: Site, folder: Path) -> None:
    with suppress(Timeout), instant_lock(folder / LOCK_NAME):
        for segment in Segment.find(folder):
            if segment.pending and is_expired(segment, site.keep):
                entries, damaged = segment.salvage()
                count = len(entries) + damaged
                log.warning("%s: lost %d messages older than keep.spool_hours", folder, count)
                segment.path.unlink()


def _deliver(site: Site, folder: Path, stop: threading.Event) -> None:
    if not (found := _identify(folder)):
        return
    camera, signature = found
    with Client(site, stop) as client:
        client.ask(Check(camera=camera, signature=signature), Acknowledgement)
    monitor, refused = HealthMonitor(camera), threading.Event()
    monitor.down("no worker runs under this name; what the last one had spooled is delivered")
    with closing(Uplink(site, camera, signature, monitor, refused)) as uplink:
        while uplink.backlog.pending and not (uplink.away or refused.is_set() or stop.wait(0.05)):
            pass
    if uplink.failure:
        raise PasserbyError(str(uplink.failure))


def _identify(folder: Path) -> tuple[str, Signature] | None:
    """The camera and the features. None if the spool holds only the ends of tracks."""
    for segment in Segment.find(folder):
        descriptors, _, embedder = segment.features.partition("-")
        for message in segment.messages():
            if isinstance(message.body, Hello):
                return message.camera, message.body.signature
            if isinstance(message.body, Sighting):
                size = len(message.body.embedding) // 4
                return message.camera, Signature(
                    descriptors=int(descriptors), embedder=embedder, embedding_size=size
                )
    return None
