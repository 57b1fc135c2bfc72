"""Search by the colours of clothes and by a backpack: a linear head on the stored embedding."""

import sqlite3
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, Self, get_args

import numpy as np

from passerby_hub.search import Hit, load_hits
from passerby_hub.store.queries.embeddings import scan_embeddings
from passerby_hub.store.queries.tracks import Scope
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.features import Signature

Colour = Literal[
    "black", "grey", "white", "brown", "red", "orange", "yellow", "green", "blue", "purple", "pink"
]
COLOURS: tuple[Colour, ...] = get_args(Colour)
ATTRIBUTES = (
    *(f"{part} {colour}" for part in ("upper", "lower") for colour in COLOURS),
    "backpack",
)
SHIPPED_HEAD = Path(__file__).with_name("clothing.npz")  # training/clothing.py makes it
LEAST_PROBABILITY = 0.05  # of a hit worth showing


@dataclass(frozen=True)
class ClothingHead:
    """embedding @ weights + intercepts gives the log odds of each of ATTRIBUTES."""

    signature: Signature
    weights: np.ndarray  # (embedding size, attributes)
    intercepts: np.ndarray  # (attributes,)

    def save(self, path: Path) -> None:
        arrays = {"weights": self.weights.astype("<f2"), "intercepts": self.intercepts}
        np.savez(path, allow_pickle=False, embedder=self.signature.embedder, **arrays)

    @classmethod
    @cache
    def load(cls, path: Path = SHIPPED_HEAD) -> Self:
        with np.load(path) as file:
            weights = file["weights"].astype(np.float32)
            signature = Signature(embedder=str(file["embedder"]), embedding_size=len(weights))
            return cls(signature, weights, file["intercepts"])


@dataclass(frozen=True)
class Clothes:
    upper: Colour | None = None
    lower: Colour | None = None
    backpack: bool = False

    @property
    def attributes(self) -> list[int]:
        asked = f"upper {self.upper}", f"lower {self.lower}", self.backpack and "backpack"
        return [at for at, name in enumerate(ATTRIBUTES) if name in asked]


def read_colour(text: str | None) -> Colour | None:
    if text is None:
        return None
    for colour in COLOURS:
        if colour == text.strip().lower().replace("gray", "grey"):
            return colour
    raise PasserbyError(f"{text!r} is not one of the colours: {', '.join(COLOURS)}")


def find_dressed(
    db: sqlite3.Connection, embedder: Signature, clothes: Clothes, scope: Scope, limit: int
) -> list[Hit]:
    """The persons most likely to wear all of `clothes`, by the mean of their tracks. Best first."""
    head, asked = ClothingHead.load(), clothes.attributes
    if not asked:
        raise PasserbyError("give an upper colour, a lower colour or a backpack")
    if embedder.embedder != head.signature.embedder:
        raise PasserbyError("search by clothes needs the built-in embedder; this site has its own")
    in_colour = bool(clothes.upper or clothes.lower)  # an infrared picture has no colours
    tracks, persons, products = scan_embeddings(
        db, embedder, scope, head.weights[:, asked], in_colour
    )
    logits = products + head.intercepts[asked]
    _, owners, counts = np.unique(persons, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(owners, column) / counts for column in logits.T])
    probabilities, own_fit = _all_hold(means), _all_hold(logits)
    by_person = np.lexsort((-own_fit, owners))
    best = tracks[by_person[np.cumsum(counts) - counts]]
    order = np.argsort(-probabilities, kind="stable")[:limit]
    order = order[probabilities[order] >= LEAST_PROBABILITY]
    return load_hits(db, zip(best[order].tolist(), probabilities[order].tolist(), strict=True))


def _all_hold(logits: np.ndarray) -> np.ndarray:
    """The product of each row's probabilities."""
    return np.exp(-np.logaddexp(0, -logits).sum(axis=1))
