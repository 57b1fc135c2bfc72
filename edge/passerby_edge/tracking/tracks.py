"""A track is one person's stay in one camera, put together from pieces of tracklets."""

from collections import deque

import numpy as np

from passerby_edge.parameters import Parameters
from passerby_edge.tracking.tracklets import Position
from passerby_shared.centring import known_share

RECENT_POSITIONS = 30  # a second of them, if every frame comes with boxes


class StitchedTrack:
    """Only the stitcher changes a track. Later stages read it."""

    def __init__(self, number: int, first: Position, parameters: Parameters) -> None:
        self.number, self._parameters = number, parameters
        self.first = self.last = first
        self.recent = deque([first], RECENT_POSITIONS)
        self.embedding = np.zeros(1, np.float32)  # its crops' mean, weighted by quality and age
        self.weight = 0.0  # the sum of its crops' qualities
        self._added, self._faded_weight = [first], 0.0

    @property
    def started(self) -> float:
        return max(self.first.time - self._parameters.unseen_margin, 0)

    @property
    def last_seen(self) -> float:
        return self.last.time + self._parameters.unseen_margin

    def extend(self, positions: list[Position]) -> None:
        for position in positions:
            if position.time > self.last.time:
                self.last = position
                self._added.append(position)
                self.recent.append(position)

    def take_positions(self) -> list[Position]:
        """Those added since the last call."""
        added, self._added = self._added, []
        return added

    def remember(self, embedding: np.ndarray, quality: float) -> None:
        self._faded_weight = self._parameters.crop_fading * self._faded_weight + quality
        self.embedding = self.embedding + quality / self._faded_weight * (
            embedding - self.embedding
        )
        self.weight += quality


class AppearanceModel:
    """Compares embeddings less the camera's mean: dark coats on a grey terrace are all alike."""

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._mean = np.zeros(1, np.float32)
        self._crops = 0
        self._crowd = 0  # the most seen at once: so many are surely different people

    def learn(self, embedding: np.ndarray, present: int) -> None:
        self._crops = min(self._crops + 1, self._parameters.mean_crops)
        self._mean = self._mean + (embedding - self._mean) / self._crops
        self._crowd = max(self._crowd, present)

    def log_odds(self, embedding: np.ndarray, quality: float, track: StitchedTrack) -> float:
        """That a crop shows the track's person, and not someone else whom the camera sees."""
        p, centring = self._parameters, known_share(self._crowd)
        centre = centring * self._mean
        probe, known = embedding - centre, track.embedding - centre
        cosine = (
            float(probe @ known) / max(float(probe @ probe) * float(known @ known), 1e-12) ** 0.5
        )
        clarity = min(quality / p.good_quality, track.weight, 1)
        even = (
            p.even_cosine
            + p.uncentred_allowance * (1 - centring)
            - p.poor_allowance * (1 - clarity)
        )
        return max(p.cosine_slope * (cosine - even), -p.most_against)
