"""A track is one person's stay in one camera, put together from pieces of tracklets."""

import numpy as np

from passerby_edge.parameters import Parameters
from passerby_edge.tracking.tracklets import Position


class StitchedTrack:
    """Only the stitcher changes a track. Later stages read it."""

    def __init__(self, number: int, first: Position, parameters: Parameters) -> None:
        self.number, self._parameters = number, parameters
        self.first = self.last = first
        self.embeddings = np.empty((0, 0), np.float32)
        self.weight = 0.0  # the sum of its crops' qualities
        self._added = [first]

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

    def take_positions(self) -> list[Position]:
        """Those added since the last call."""
        added, self._added = self._added, []
        return added

    def remember(self, embedding: np.ndarray, quality: float) -> None:
        """A poor crop may hold two people, so it is kept only for want of better."""
        p = self._parameters
        if quality >= min(p.fair_quality, self.weight / 2):
            self.embeddings = np.array([*self.embeddings[1 - p.track_crops :], embedding])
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
        """That a crop shows the track's person, by the most similar of the track's crops."""
        p = self._parameters
        centring = self._crowd / (self._crowd + p.mean_shrinkage)
        centre = centring * self._mean
        probe, known = embedding - centre, track.embeddings - centre
        cosine = float((known @ probe / np.sqrt((known**2).sum(1) * (probe @ probe))).max())
        clarity = min(quality / p.good_quality, track.weight, 1)
        even = p.even_cosine + p.uncentred_allowance * (p.usual_centring - centring)
        even -= p.poor_allowance * (1 - clarity)
        return p.cosine_slope * (p.poor_slope + (1 - p.poor_slope) * clarity) * (cosine - even)
