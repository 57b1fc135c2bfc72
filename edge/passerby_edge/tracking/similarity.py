"""How much a crop looks like a track, among the people whom this camera sees."""

import numpy as np

from passerby_edge.tracking.tracks import StitchedTrack
from passerby_shared.compiled import compiled

EVEN_COSINE = 0.5  # at which a clear crop speaks neither for a track nor against it
POOR_ALLOWANCE = 0.12  # a poor crop is less like its own person, by up to this
UNCENTRED_ALLOWANCE = 0.15  # strangers are more alike while the camera's mean is unknown
SLOPE = 17.0  # log odds per unit of cosine, for a clear crop
REMEMBERED = 200  # crops in the camera's mean
SHRINKAGE = 3.0  # imagined people in it


class Likeness:
    """Compares embeddings less the camera's mean: dark coats on a grey terrace are all alike."""

    def __init__(self) -> None:
        self._mean = np.zeros(1, np.float32)
        self._crops = 0
        self._crowd = 0  # the most seen at once: so many are surely different people

    def learn(self, embedding: np.ndarray, present: int) -> None:
        self._crops = min(self._crops + 1, REMEMBERED)
        self._mean = self._mean + (embedding - self._mean) / self._crops
        self._crowd = max(self._crowd, present)

    def log_odds(self, embedding: np.ndarray, quality: float, track: StitchedTrack) -> float:
        share = self._crowd / (self._crowd + SHRINKAGE)
        cosine = _best_cosine(embedding, track.embeddings, self._mean, share)
        clarity = min(quality / 0.7, track.weight, 1)
        even = EVEN_COSINE + UNCENTRED_ALLOWANCE * (0.7 - share) - POOR_ALLOWANCE * (1 - clarity)
        return SLOPE * (0.6 + 0.4 * clarity) * (cosine - even)


@compiled
def _best_cosine(probe: np.ndarray, known: np.ndarray, mean: np.ndarray, share: float) -> float:
    """Between the probe and any known row, with that share of the mean taken from each."""
    best = -1.0
    for row in known:
        product = ours = theirs = np.float32(0)
        for i in range(len(probe)):
            centre = np.float32(share) * mean[i]
            one, other = probe[i] - centre, row[i] - centre
            product, ours, theirs = product + one * other, ours + one**2, theirs + other**2
        best = max(best, product / np.sqrt(ours * theirs))
    return best
