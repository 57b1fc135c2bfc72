"""Made-up people and the messages that cameras would send about them, for loading a hub.

Embeddings come from a space small enough that among thousands of people some look alike, so the
matcher has doubts to settle. No accuracy figure can be taken from them.
"""

import numpy as np

from passerby_hub.reid.model import Model
from passerby_shared.protocol.features import DESCRIPTOR_BYTES
from passerby_shared.protocol.messages import Body, Box, Boxes, Sighting, TrackEnd

TRAITS = 48
WARDROBE = 512
SIGHTINGS_PER_TRACK = 4
BOX = (0.0, 0.2, 0.1, 0.8)  # where everyone enters


def box_at(seconds: float) -> Box:
    """Everyone walks across the picture in three seconds, and waits at the far side."""
    left = 0.9 * min(seconds / 3, 1)
    return left, BOX[1], left + 0.1, BOX[3]


class Crowd:
    def __init__(self, model: Model, seed: int = 0) -> None:
        self.signature = model.signature
        self.random = np.random.default_rng(seed)
        fixed = np.random.default_rng(0)
        self._space = fixed.standard_normal((TRAITS, model.signature.embedding_size), np.float32)
        bins = fixed.random((WARDROBE, DESCRIPTOR_BYTES), np.float32)
        self._wardrobe = [row.tobytes() for row in (255 * bins**8).astype(np.uint8)]
        self._thumbnail = fixed.bytes(3000)

    def sighting(self, person: int, track: int, started: float, taken: float) -> Sighting:
        traits = np.random.default_rng(person).standard_normal(TRAITS, np.float32)
        embedding = (traits + 0.4 * self.random.standard_normal(TRAITS, np.float32)) @ self._space
        return Sighting(
            track=track,
            started=started,
            origin=BOX,
            taken=taken,
            box=box_at(taken - started),
            quality=self.random.uniform(0.4, 0.9),
            descriptors=self._wardrobe[person % WARDROBE],
            embedding=(embedding / np.linalg.norm(embedding)).astype("<f4").tobytes(),
            thumbnail=self._thumbnail,
        )

    def step(self, person: int, track: int, started: float, now: float, count: int) -> list[Body]:
        """What a camera says along with a track's `count`th sighting."""
        times = (max(now - 0.2 * n, started) for n in range(4, -1, -1))
        positions = tuple((track, time, box_at(time - started), 0.9) for time in times)
        bodies = [
            self.sighting(person, track, started, now),
            Boxes(positions=positions, open=((track, now, True),)),
        ]
        if count == SIGHTINGS_PER_TRACK:
            bodies.append(TrackEnd(track=track, last_seen=now, box=box_at(now - started)))
        return bodies
