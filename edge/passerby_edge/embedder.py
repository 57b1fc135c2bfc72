"""Turns crops into unit vectors whose dot product is their similarity."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from passerby_edge.runtime import WEIGHTS, open_network
from passerby_shared.features import Signature


def resize(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Area filter to shrink, bilinear to enlarge."""
    method = cv2.INTER_AREA if len(image) > height else cv2.INTER_LINEAR
    return cv2.resize(image, (width, height), interpolation=method)


class Embedder:
    def __init__(self, path: Path | None = None, providers: Sequence[str] = ()) -> None:
        path = path or WEIGHTS / "person-embedder.onnx"
        self._network = open_network(path, providers)
        digest = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
        self.signature = Signature(embedder=digest, embedding_size=384)

    def __call__(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        """BGR crops of any size -> (n, embedding size) float32."""
        batch = np.stack([resize(crop, 80, 160) for crop in crops])
        return self._network.run(None, {"image": batch})[0]
