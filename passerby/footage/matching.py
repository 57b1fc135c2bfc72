"""Feeds the spools of all cameras to the hub, in order of capture."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, groupby

from passerby.footage.parts import Part
from passerby.footage.progress import Progress
from passerby.footage.watched import SPOOL, Watched
from passerby_edge.spool import read_spool
from passerby_hub.hub import Hub
from passerby_shared.events import Event

BATCH_SECONDS = 1.0


def match(hub: Hub, parts: Sequence[tuple[Part, Watched]], progress: Progress) -> list[Event]:
    spools = defaultdict(list)
    for part, watched in parts:
        spools[part.camera].append(watched.folder / SPOOL)
    streams = [chain.from_iterable(map(read_spool, paths)) for paths in spools.values()]
    merged = heapq.merge(*streams, key=lambda message: (message.time, message.camera))
    reached = min(part.clips[0].start for part, _ in parts)
    progress.begin("Matching", max(part.clips[-1].end for part, _ in parts) - reached)
    events = []
    for number, batch in groupby(merged, lambda message: message.time // BATCH_SECONDS):
        events += hub.receive(list(batch))
        progress.advance(number * BATCH_SECONDS - reached)
        reached = number * BATCH_SECONDS
    return events + hub.finish()
