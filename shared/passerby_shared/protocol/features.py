"""What a crop is described by, and how the two sides check that they mean the same thing."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

DESCRIPTOR_VERSION = 1  # raise it with any change to a descriptor's bytes
DESCRIPTOR_SIZES = {"lab": 4032, "lbp": 9352, "hs": 960, "rgb": 7680, "sift": 5376}
DESCRIPTOR_BYTES = sum(DESCRIPTOR_SIZES.values())
DESCRIPTOR_SLICES = {
    name: slice(end - size, end)
    for (name, size), end in zip(
        DESCRIPTOR_SIZES.items(), accumulate(DESCRIPTOR_SIZES.values()), strict=True
    )
}
EMBEDDING = "embedding"
MAX_EMBEDDING_SIZE = 4096


class Signature(BaseModel, frozen=True, extra="forbid"):
    """Names the code and the network behind a set of features."""

    descriptors: int = DESCRIPTOR_VERSION
    embedder: str = Field(max_length=64)  # the start of the ONNX file's SHA-256
    embedding_size: int = Field(ge=1, le=MAX_EMBEDDING_SIZE)


@dataclass(frozen=True)
class Features:
    """The features of n crops.

    Example:
        colours = passerby.describe("viper").features.block("lab")
    """

    descriptors: NDArray[np.uint8]  # (n, DESCRIPTOR_BYTES)
    embeddings: NDArray[np.float32]  # (n, embedding size), unit length

    def __len__(self) -> int:
        return len(self.descriptors)

    def __getitem__(self, rows: slice | np.ndarray) -> "Features":
        return Features(self.descriptors[rows], self.embeddings[rows])

    def block(self, name: str) -> NDArray[np.float32]:
        """One descriptor, scaled to 0..1, or the embedding: (n, its size)."""
        if name == EMBEDDING:
            return self.embeddings
        return self.descriptors[:, DESCRIPTOR_SLICES[name]] * np.float32(1 / 255)
