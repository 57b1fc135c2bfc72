"""How much a crop looks like a track, among the people whom this camera sees."""

import numpy as np

from passerby_edge.tracking.tracks import Track

EVEN_COSINE = 0.5  # at which a clear crop speaks neither for a track nor against it
POOR_ALLOWANCE = 0.12  # a poor crop is less like its own person, by up to this
UNCENTRED_ALLOWANCE = 0.15  # strangers are more alike while the camera's mean is unknown
SLOPE = 17.0  # log odds per unit of cosine, for a clear crop
REMEMBERED = 200  # crops in the camera's mean
SHRINKAGE = 3.0  # imagined people in it


class Likeness:
    """Compares embeddings less the camera's mean: dark coats on a grey terrace are all alike."""

    def __init__(self) -> None:
        self._mean: np.ndarray | float = 0.0
        self._crops = 0
        self._crowd = 0  # the most seen at once: so many are surely different people

    def learn(self, embedding: np.ndarray, present: int) -> None:
        self._crops = min(self._crops + 1, REMEMBERED)
        self._mean += (embedding - self._mean) / self._crops
        self._crowd = max(self._crowd, present)

    def log_odds(self, embedding: np.ndarray, quality: float, track: Track) -> float:
        share = self._crowd / (self._crowd + SHRINKAGE)
        rows = np.array([embedding, *track.embeddings]) - share * self._mean
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        cosine = float((rows[1:] @ rows[0] / lengths[1:]).max() / lengths[0])
        clarity = min(quality / 0.7, track.weight, 1)
        even = EVEN_COSINE + UNCENTRED_ALLOWANCE * (0.7 - share) - POOR_ALLOWANCE * (1 - clarity)
        return SLOPE * (0.6 + 0.4 * clarity) * (cosine - even)
