"""A data set's features with its labels as numbers: what training and measuring work on."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from passerby_hub.reid.labels import Labels
from passerby_hub.reid.vectors import Rows
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.features import Features, Signature

Names = Sequence[Hashable] | np.ndarray


@dataclass(frozen=True)
class Described:
    name: str
    features: Features
    labels: Labels
    signature: Signature
    parts: np.ndarray  # for each crop "train", "probe" or "gallery" if the split is fixed, else ""
    published: bool = False

    def __len__(self) -> int:
        return len(self.features)

    def training_rows(self) -> Rows:
        """All rows, or only the training part of a set whose split is fixed."""
        return np.flatnonzero(np.isin(self.parts, ["", "train"]))

    def require(self, people: int, purpose: str, rows: Rows) -> None:
        found = len(self.labels[rows].paired()) if len(rows) else 0
        if found < people:
            how = "by two cameras" if np.ptp(self.labels.cameras) else "in two images"
            raise PasserbyError(
                f"Too few people in {self.name}: {found} are seen {how}, and {purpose} needs "
                f"{people}. Add more people."
            )


def numbered(names: Names) -> Rows:
    """0, 1, ... in the sorted order of the names."""
    return np.unique(np.asarray(names), return_inverse=True)[1]


def one_site(persons: Names, cameras: Names) -> Labels:
    return Labels(numbered(persons), numbered(cameras), np.zeros(len(persons), np.intp))


def pooled(sets: Sequence[Described]) -> tuple[Features, Labels]:
    """The sets' training rows as one, each set a site of its own."""
    rows = [each.training_rows() for each in sets]
    features = [
        s.features if len(r) == len(s) else s.features[r] for s, r in zip(sets, rows, strict=True)
    ]
    labels = [s.labels[r] for s, r in zip(sets, rows, strict=True)]
    if len(sets) == 1:
        return features[0], labels[0]
    sites = np.repeat(np.arange(len(sets)), [len(r) for r in rows])
    return (
        Features(
            np.concatenate([each.descriptors for each in features]),
            np.concatenate([each.embeddings for each in features]),
        ),
        Labels(
            np.concatenate([each.persons for each in labels]) * len(sets) + sites,
            np.concatenate([each.cameras for each in labels]) * len(sets) + sites,
            sites,
        ),
    )
