"""Turns deliveries into one batch of messages that are valid, new and not forgotten."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from passerby_hub.forgetting import erase
from passerby_hub.hub import Hub
from passerby_hub.store.erasure import erasures_of
from passerby_shared.protocol.erasure import Erasure, TrackKey, tracks_reaching, unforgotten
from passerby_shared.protocol.messages import (
    BadMessage,
    Hello,
    Message,
    NewerVersion,
    Sighting,
    decode,
)
from passerby_shared.protocol.requests import Deliver, Forget


class Delivered(NamedTuple):
    source: tuple[str, str]  # camera and spool
    number: int
    message: Message | None  # None if it is refused for good


class Intake:
    def __init__(self, counters: Counter[str], warn: Callable[[str], None]) -> None:
        self._counters, self._warn = counters, warn
        self._erasures: dict[str | None, list[Erasure]] = {}  # by camera
        self._ranges: list[Erasure] = []
        self._tracks: set[tuple[object, ...]] = set()

    def load_erasures(self, hub: Hub) -> None:
        erasures = erasures_of(hub.db)
        self._erasures = {}
        for erasure in erasures:
            self._erasures.setdefault(erasure.camera, []).append(erasure)
        self._ranges = [erasure for erasure in erasures if erasure.track is None]
        self._tracks = {(erasure.camera, erasure.spool, erasure.track) for erasure in erasures}

    def unpack(self, delivery: Deliver) -> list[Delivered]:
        """Raises NewerVersion if any message is from a later release."""
        unpacked = []
        for number, data in delivery.messages:
            try:
                message = _checked(delivery, number, data)
            except NewerVersion:
                raise
            except BadMessage as error:
                message = None
                self._warn(f"{delivery.camera}: refused: {error}")
            unpacked.append(Delivered((delivery.camera, delivery.spool), number, message))
        return unpacked

    def store(self, hub: Hub, batch: Sequence[Delivered], now: float) -> None:
        """One transaction. Every cursor moves to the end of its delivery."""
        fresh, ends, counts = [], dict[tuple[str, str], int](), Counter[str]()
        for source, number, message in batch:
            if number <= (ends.get(source) or hub.cursor(*source)):
                counts["duplicate_messages"] += 1
                continue
            ends[source] = number
            if message:
                fresh.append(message)
            else:
                counts["refused_messages"] += 1
        self._forget_whole(hub, tracks_reaching(fresh, self._ranges))
        messages = [rest for message in fresh if (rest := self._unforgotten(message))]
        hub.receive(_in_time_order(messages), now, ends)
        self._counters.update(
            counts,
            messages=len(messages),
            forgotten_messages=len(fresh) - len(messages),
            sightings=sum(isinstance(message.body, Sighting) for message in messages),
        )

    def _forget_whole(self, hub: Hub, tracks: set[TrackKey]) -> None:
        """The start of a track that runs into a forgotten range may be stored already."""
        if tracks := tracks - self._tracks:
            erase(hub, Forget(tracks=tuple(sorted(tracks))), time.time())
            self.load_erasures(hub)

    def _unforgotten(self, message: Message) -> Message | None:
        erasures = self._erasures.get(None, []) + self._erasures.get(message.camera, [])
        return unforgotten(message, erasures) if erasures else message


def _in_time_order(messages: Sequence[Message]) -> list[Message]:
    """Merges cameras by time, and keeps each one's own order whatever its clock."""
    latest, keys = defaultdict[str, float](float), []
    for index, message in enumerate(messages):
        latest[message.camera] = max(latest[message.camera], message.time)
        keys.append((latest[message.camera], index))
    return [messages[index] for _, index in sorted(keys)]


def _checked(delivery: Deliver, number: int, data: bytes) -> Message:
    message = decode(data)
    if (message.camera, message.spool, message.number) != (delivery.camera, delivery.spool, number):
        raise BadMessage("a message's camera, spool or number is not that of its delivery")
    body = message.body
    if isinstance(body, Hello) and body.signature != delivery.signature:
        raise BadMessage("a hello names other features than its delivery does")
    if isinstance(body, Sighting):
        if len(body.embedding) != 4 * delivery.signature.embedding_size:
            raise BadMessage("a sighting's embedding is not of the size that its worker names")
        if not np.abs(np.frombuffer(body.embedding, "<f4")).max() <= 1.001:  # false for NaN too
            raise BadMessage("a sighting's embedding is not a unit vector")
    return message
