"""Takes what was forgotten out of the spools of workers that are not running."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from filelock import Timeout

from passerby_edge.transport.segment import LOCK_NAME, Segment
from passerby_edge.transport.spool import HEADER
from passerby_shared.private import instant_lock, write_private
from passerby_shared.protocol.erasure import Erasure, unforgotten
from passerby_shared.protocol.messages import decode, encode


def scrub_spools(data: Path, erasures: Sequence[Erasure]) -> set[Path]:
    """Returns the folders that it did. A running worker's spool empties into the hub, which
    drops the same messages."""
    scrubbed = set()
    for folder in sorted((data / "spools").glob("*/")):
        try:
            with instant_lock(folder / LOCK_NAME):
                for segment in Segment.find(folder):
                    _scrub(segment, erasures)
        except Timeout:
            continue
        scrubbed.add(folder)
    return scrubbed


def _scrub(segment: Segment, erasures: Sequence[Erasure]) -> None:
    content = HEADER + b"".join(
        bytes(replace(entry, message=encode(rest)))
        for entry in segment.whole_entries()
        if (rest := unforgotten(decode(entry.message), erasures))
    )
    if content != segment.path.read_bytes():
        status = segment.path.stat()
        write_private(segment.path, content)
        os.utime(segment.path, ns=(status.st_atime_ns, status.st_mtime_ns))  # its age
