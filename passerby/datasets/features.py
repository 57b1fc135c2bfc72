"""A data set's features, computed on every core and kept in the user's cache."""

import hashlib
import os
import time
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs

from passerby.datasets.layouts import Stills
from passerby.paths import as_path
from passerby_edge.features.extractor import FeatureExtractor
from passerby_edge.video.photos import read_photo
from passerby_hub.reid.labels import Labels
from passerby_hub.reid.modelfile import write_arrays
from passerby_hub.reid.vectors import Rows
from passerby_shared.cores import usable_cores
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.features import DESCRIPTOR_BYTES, Features, Signature

Crop = np.ndarray | Path | str  # a BGR image, or its file
OnProgress = Callable[[str, int, int], None]  # (what is being done, steps done, steps in all)
CACHE_SECONDS = 7 * 24 * 3600  # features are personal data
BATCH = 32


@dataclass(frozen=True)
class Described:
    """A data set's features and labels, as `describe` returns them.

    Example:
        data = describe("viper")
        X, y = data.features.block("lab"), data.labels.persons
    """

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


def no_progress(stage: str, done: int, total: int) -> None:
    """Ignores progress."""


def describe_crops(
    crops: Sequence[Crop],
    extractor: FeatureExtractor,
    progress: OnProgress = no_progress,
    stage: str = "",
) -> Features:
    features = Features(
        np.empty((len(crops), DESCRIPTOR_BYTES), np.uint8),
        np.empty((len(crops), extractor.signature.embedding_size), np.float32),
    )

    def fill(start: int) -> int:
        rows = slice(start, min(start + BATCH, len(crops)))
        for row, crop in enumerate(crops[rows], start):  # singly: a user's "crop" may be huge
            one = extractor([_image(crop)])
            features.descriptors[row], features.embeddings[row] = one.descriptors, one.embeddings
        return rows.stop

    with ThreadPoolExecutor(usable_cores()) as pool:
        for done in pool.map(fill, range(0, len(crops), BATCH)):
            progress(stage, done, len(crops))
    return features


def describe_stills(
    stills: Stills,
    extractor: FeatureExtractor,
    cache: bool = True,
    progress: OnProgress = no_progress,
) -> Features:
    """One cache file per folder and embedder, replaced when any image in the folder changes."""
    paths = [still.path for still in stills.images]
    name = _digest([stills.folder, extractor.signature])
    file = platformdirs.user_cache_path("passerby") / "features" / f"{name}.npz"
    state = _digest([(path, (stat := path.stat()).st_size, stat.st_mtime_ns) for path in paths])
    for old in file.parent.glob("*.npz"):
        with suppress(OSError):
            if old.stat().st_mtime < time.time() - CACHE_SECONDS:
                old.unlink()
    if cache:
        with (
            suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
            np.load(file) as kept,
        ):
            if kept["state"] == state:
                return Features(kept["descriptors"], kept["embeddings"])
    features = describe_crops(paths, extractor, progress, f"Describing {stills.name}")
    if cache:
        with suppress(OSError):  # a cache that cannot be written only costs time
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_arrays(file, {"state": np.array(state), **vars(features)})
    return features


def _image(crop: Crop) -> np.ndarray:
    if isinstance(crop, str | os.PathLike):
        return read_photo(as_path(crop))
    if not isinstance(crop, np.ndarray):
        raise PasserbyError(f"A crop is {type(crop).__name__}: give a BGR array, or an image file.")
    if crop.dtype != np.uint8 or crop.shape[2:] != (3,) or not crop.size:
        raise PasserbyError(
            f"A crop is {crop.dtype} of shape {crop.shape}: give (height, width, 3) uint8, BGR."
        )
    return crop


def _digest(things: list) -> str:
    return hashlib.sha256(ascii(things).encode()).hexdigest()[:24]
