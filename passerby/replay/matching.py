"""Feeds the spools of all cameras to the hub, in order of capture."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, groupby

from passerby.replay.parts import Part
from passerby.replay.progress import Progress
from passerby.replay.watched import SPOOL, Watched
from passerby_edge.transport.spool import read_spool
from passerby_hub.hub import Hub
from passerby_hub.store.erasure import erasures_of
from passerby_shared.process import allow_many_open_files
from passerby_shared.protocol.erasure import unforgotten

BATCH_SECONDS = 1.0  # of capture time; longer shares more work, and makes matches later
FEW_CAMERAS = 200  # macOS allows a process 256 open files at first


def match(hub: Hub, parts: Sequence[tuple[Part, Watched]], progress: Progress) -> None:
    spools = defaultdict(list)
    for part, watched in parts:
        spools[part.camera].append(watched.folder / SPOOL)
    if len(spools) > FEW_CAMERAS:  # each has a file open
        allow_many_open_files()
    streams = [chain.from_iterable(map(read_spool, paths)) for paths in spools.values()]
    merged = heapq.merge(*streams, key=lambda message: (message.time, message.camera))
    reached = min(part.clips[0].start for part, _ in parts)
    progress.begin("Matching", max(part.clips[-1].end for part, _ in parts) - reached)
    # Where footage is added to a store, it meets whoever was in the gallery at its own time.
    hub.recall_since(reached)
    erasures = erasures_of(hub.db)
    for number, batch in groupby(merged, lambda message: message.time // BATCH_SECONDS):
        hub.receive([kept for message in batch if (kept := unforgotten(message, erasures))])
        progress.advance(number * BATCH_SECONDS - reached)
        reached = number * BATCH_SECONDS
    hub.finish()
