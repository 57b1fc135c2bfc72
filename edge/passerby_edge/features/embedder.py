"""Turns crops into unit vectors whose dot product is their similarity."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from passerby_edge.runtime import WEIGHTS, Network, fingerprint
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.features import MAX_EMBEDDING_SIZE, Signature

USUAL_SIZE = (128, 256)  # width and height, for a network that leaves them free
IMAGENET = {"mean": "0.485, 0.456, 0.406", "std": "0.229, 0.224, 0.225"}
BATCH = 4  # more crops at once take more memory and no less time


def resize(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Area filter to shrink, bilinear to enlarge."""
    method = cv2.INTER_AREA if len(image) > height else cv2.INTER_LINEAR
    return cv2.resize(image, (width, height), interpolation=method)


class Embedder:
    """The built-in network, or any that keeps the contract in docs/networks.md."""

    def __init__(self, path: Path | None = None, providers: Sequence[str] = ()) -> None:
        self._network = Network(Path(path or WEIGHTS / "person-embedder.onnx"), providers)
        self._size = self._network.size or USUAL_SIZE
        self._mean, self._spread = (self._channel_values(key) for key in IMAGENET)
        trial = self._run([np.full((1, 1, 3), 128, np.uint8)])
        size = np.size(trial)
        if np.ndim(trial) < 2 or size != max(trial.shape) or not 1 < size <= MAX_EMBEDDING_SIZE:
            raise PasserbyError(
                f"{self._network.path} is no embedder: its first output has shape "
                f"{np.shape(trial)}, not (batch, 2 to {MAX_EMBEDDING_SIZE})"
            )
        self.signature = Signature(embedder=fingerprint(self._network.path), embedding_size=size)

    def __call__(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        """BGR crops of any size -> (n, embedding size) float32."""
        vectors = np.empty((len(crops), self.signature.embedding_size), np.float32)
        batch = self._network.batch or BATCH
        for first in range(0, len(crops), batch):
            rows = vectors[first : first + batch]
            rows[:] = self._run(crops[first : first + batch]).reshape(rows.shape)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not np.isfinite(lengths).all():
            raise PasserbyError(f"{self._network.path} gives NaN or infinity; export it as float32")
        return vectors / lengths.clip(min=1e-12)

    def _run(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        images = np.stack([resize(crop, *self._size) for crop in crops])
        return self._network(images, self._mean, self._spread)[0]

    def _channel_values(self, key: str) -> np.ndarray:
        text = self._network.metadata.get(key, IMAGENET[key])
        try:
            return np.array(text.strip("[]() ").split(","), np.float32).reshape(3)
        except ValueError:
            raise PasserbyError(
                f"{self._network.path} gives {key} as {text!r:.60} in its metadata; "
                f"write three numbers, such as {IMAGENET[key]}"
            ) from None
