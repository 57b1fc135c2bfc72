"""Turns deliveries into one batch of messages that are valid, new and not forgotten."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from passerby_hub.hub import Hub
from passerby_shared.protocol.erasure import Erasure, unforgotten
from passerby_shared.protocol.link import Deliver
from passerby_shared.protocol.messages import BadMessage, Hello, Message, Sighting, decode


class Intake:
    def __init__(self, counters: Counter[str], complain: Callable[[str], None]) -> None:
        self._counters, self._complain = counters, complain
        self._erasures: dict[str | None, list[Erasure]] = {}

    def honour(self, erasures: Iterable[Erasure]) -> None:
        by_camera = defaultdict(list)
        for erasure in erasures:
            by_camera[erasure.camera].append(erasure)
        self._erasures = dict(by_camera)

    def store(self, hub: Hub, deliveries: Sequence[Deliver], now: float) -> None:
        """One transaction. Every cursor moves to the end of its delivery."""
        messages, ends, counts = [], dict[tuple[str, str], int](), Counter[str]()
        for delivery in deliveries:
            key = (delivery.camera, delivery.spool)
            cursor = ends.get(key) or hub.cursor(*key)
            erasures = self._erasures.get(None, []) + self._erasures.get(delivery.camera, [])
            for number, data in delivery.messages:
                if number <= cursor:
                    counts["duplicate_messages"] += 1
                    continue
                cursor = ends[key] = number
                try:
                    message = unforgotten(_checked(delivery, number, data), erasures)
                except BadMessage as error:
                    counts["refused_messages"] += 1
                    self._complain(f"{delivery.camera}: refused: {error}")
                    continue
                if message:
                    messages.append(message)
                    counts["sightings"] += isinstance(message.body, Sighting)
                counts["messages" if message else "forgotten_messages"] += 1
        messages.sort(key=_in_time_order(messages))
        hub.receive(messages, now, ends)
        self._counters.update(counts)


def _in_time_order(messages: Sequence[Message]) -> Callable[[Message], float]:
    """A sort key that merges cameras by time, and keeps each one's own order whatever its clock."""
    latest, keys = defaultdict[str, float](float), {}
    for message in messages:
        keys[id(message)] = latest[message.camera] = max(latest[message.camera], message.time)
    return lambda message: keys[id(message)]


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
