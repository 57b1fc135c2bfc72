"""Takes what was forgotten out of the spools on this machine."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import Timeout

from passerby_edge.transport.backlog import spool_folders
from passerby_edge.transport.segment import LOCK_NAME, Segment
from passerby_edge.transport.spool import HEADER
from passerby_shared.private import instant_lock, write_private
from passerby_shared.protocol.erasure import Erasure, tracks_reaching, unforgotten
from passerby_shared.protocol.messages import Message, Sighting, decode, encode
from passerby_shared.protocol.requests import Forget

log = logging.getLogger("passerby")


def with_spooled_tracks(data: Path, request: Forget) -> Forget:
    """Adds the spooled tracks that began before the request's range and reach into it. The hub may
    hold their start, and cannot know yet that they went on."""
    if not request.between:
        return request
    erasure, tracks, later = Erasure(*request.between, request.camera), set(), set()
    for message in (m for folder in spool_folders(data) for m in _messages(folder)):
        tracks |= tracks_reaching([message], [erasure])
        if isinstance(body := message.body, Sighting) and body.started >= erasure.start:
            later.add((message.camera, message.spool, body.track))
    tracks -= later
    return request.model_copy(update={"tracks": (*request.tracks, *sorted(tracks))})


def scrub_spools(data: Path, erasures: Sequence[Erasure]) -> set[Path]:
    """Returns the folders that it did. A running worker's spool empties into the hub, which
    drops the same messages."""
    scrubbed = set()
    for folder in spool_folders(data):
        with suppress(Timeout), instant_lock(folder / LOCK_NAME):
            tracks = tracks_reaching(_messages(folder), erasures)
            whole = [Erasure(camera=c, spool=spool, track=track) for c, spool, track in tracks]
            for segment in Segment.find(folder):
                _scrub(segment, [*erasures, *whole])
            scrubbed.add(folder)
    return scrubbed


def _messages(folder: Path) -> Iterator[Message]:
    return (message for segment in Segment.find(folder) for message in segment.messages())


def _scrub(segment: Segment, erasures: Sequence[Erasure]) -> None:
    entries, damaged = segment.salvage()
    kept = []
    for entry in entries:
        message = decode(entry.message)
        if rest := unforgotten(message, erasures):
            kept.append(entry if rest is message else replace(entry, message=encode(rest)))
    if damaged:  # nobody can tell whom those bytes show
        log.warning("%s is damaged: %d messages are lost", segment.path, damaged)
    if damaged or kept != entries:
        status = segment.path.stat()
        write_private(segment.path, HEADER + b"".join(map(bytes, kept)))
        os.utime(segment.path, ns=(status.st_atime_ns, status.st_mtime_ns))  # its age
