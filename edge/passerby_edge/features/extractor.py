"""Crops in, features out."""

from collections.abc import Sequence

import numpy as np

from passerby_edge.features.descriptors import describe_crop
from passerby_edge.features.embedder import Embedder
from passerby_shared.protocol.features import DESCRIPTOR_BYTES, Features


class FeatureExtractor:
    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self.signature = embedder.signature

    def __call__(self, crops: Sequence[np.ndarray]) -> Features:
        """BGR crops of any size -> their five descriptors and their embeddings."""
        if len(crops) == 0:
            return Features(
                np.empty((0, DESCRIPTOR_BYTES), np.uint8),
                np.empty((0, self.signature.embedding_size), np.float32),
            )
        return Features(np.stack([describe_crop(crop) for crop in crops]), self.embedder(crops))
