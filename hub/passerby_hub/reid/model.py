"""A trained model: the base metrics, their weights, the calibration and the first negatives."""

import hashlib
import zipfile
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from passerby_hub.reid.calibration import Calibration, Matching
from passerby_hub.reid.modelfile import (
    MAX_MODEL_BYTES,
    MAX_NEGATIVES,
    BlockHeader,
    Header,
    KernelHeader,
    ModelArchive,
    write_arrays,
)
from passerby_hub.reid.olmans import Adaptation
from passerby_hub.reid.projection import Kernel, Projection
from passerby_hub.reid.vectors import MAX_CACHED_ROWS, Blocks, Floats, Vectors, blocks_of
from passerby_shared.compiled import compiled
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.features import (
    DESCRIPTOR_SIZES,
    EMBEDDING,
    MAX_EMBEDDING_SIZE,
    Features,
    Signature,
)

DEFAULT_MODEL = Path(__file__).with_name("default.npz")
MAX_FINGERPRINTS = 2000


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Base metrics side by side, each a block of columns."""

    projections: dict[str, Projection]
    weights: dict[str, float]  # they sum to 1

    @cached_property
    def blocks(self) -> dict[str, slice]:
        ends = list(accumulate((len(p.mean) for p in self.projections.values()), initial=0))
        return {name: slice(*ends[i : i + 2]) for i, name in enumerate(self.projections)}

    def project(self, features: Features) -> Floats:
        """(n, d): every block's projection, less the training mean."""
        return self.project_blocks(blocks_of(features, self.blocks))

    def project_blocks(self, blocks: Blocks) -> Floats:
        return np.hstack([project(blocks[name]) for name, project in self.projections.items()])

    def unit(self, r: ArrayLike, in_place: bool = False) -> Floats:
        """Scales each block to length sqrt(weight), so that a dot product is a weighted cosine."""
        rows = np.array(r, np.float32, order="C", copy=not in_place)
        _scale_blocks(rows.reshape(-1, rows.shape[-1]), *self._layout)
        return rows

    def as_stored(self, r: np.ndarray) -> Floats:
        """Unit vectors at the precision of a model file, so that saving changes nothing."""
        return self.unit(r).astype(np.float16).astype(np.float32)

    @cached_property
    def roots(self) -> Floats:
        """For each column, the root of its block's weight."""
        _, sizes, weights = self._layout
        return np.sqrt(weights).repeat(sizes)

    @cached_property
    def _layout(self) -> tuple[np.ndarray, np.ndarray, Floats]:
        starts, stops = np.array([(block.start, block.stop) for block in self.blocks.values()]).T
        return starts, stops - starts, np.array([self.weights[n] for n in self.blocks], np.float32)


@dataclass(frozen=True, eq=False)
class Model(Ensemble):
    """A trained model, as `train` returns it.

    `weights` are for the hub, which weighs each block's cosine.

    Example:
        passerby.train("crops").save("site.npz")
        tracker = passerby.Tracker(model=passerby.Model.load("site.npz"))
    """

    ranking_weights: dict[str, float]  # of each block's distance, rescaled over a closed gallery
    signature: Signature
    negatives: Floats  # (m, d): unit, and centred on their own cameras
    calibration: Calibration
    olmans: Adaptation = "on"  # how scores adapt to the probe, as they did for the calibration
    trained_on: tuple[str, ...] = ()
    fingerprints: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    matching: Matching = field(default_factory=Matching)

    @cached_property
    def id(self) -> str:
        """A hash of the content: the same before saving and after loading."""
        digest = hashlib.sha256(self._header().identity())
        for array in self._arrays().values():
            digest.update(array.tobytes())
        return digest.hexdigest()[:16]

    @property
    def ranking(self) -> Ensemble:
        return Ensemble(self.projections, self.ranking_weights)

    @property
    def projected_negatives(self) -> np.ndarray:
        """The negatives with each block back at about the length of a projection."""
        return self.negatives / np.maximum(self.roots, np.float32(1e-6))

    def refusal(self, signature: Signature) -> str | None:
        """Why features of that signature cannot be used with this model, if they cannot."""
        own = self.signature
        if set(self.blocks) != {EMBEDDING} and signature.descriptors != own.descriptors:
            return (
                f"its descriptors are version {signature.descriptors} and the model was fitted for "
                f"version {own.descriptors}: use one release of passerby for both"
            )
        if EMBEDDING in self.blocks and (
            signature.embedder != own.embedder or signature.embedding_size != own.embedding_size
        ):
            return (
                f"its embedder is {signature.embedder} and the model was fitted for "
                f"{own.embedder}: use that one, or fit a model with `passerby train --embedder`"
            )
        return None

    def has_seen(self, features: Features) -> bool:
        """Whether any of these crops is among a sample of those that it was trained on."""
        return bool(np.isin(fingerprints(features), self.fingerprints).any())

    def save(self, path: Path | str) -> None:
        header = np.frombuffer(self._header().model_dump_json().encode(), np.uint8)
        write_arrays(Path(path), {"header": header, **self._arrays()})
        Path(path).chmod(0o644)  # a hub may run as another user than the one who trained

    @classmethod
    def load(cls, path: Path | str | None = None) -> "Model":
        """Opens a model file, or the one that ships with passerby."""
        path = DEFAULT_MODEL if path is None else Path(path)
        if not path.is_file():
            raise PasserbyError(f"There is no model file at {path}: `passerby train` makes one.")
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise PasserbyError(f"{path} is over {MAX_MODEL_BYTES >> 20} MB, so it is no model.")
        with path.open("rb") as file:
            try:
                return cls._read(ModelArchive(zipfile.ZipFile(file)))
            except PasserbyError:
                raise
            except Exception as error:  # zipfile, zlib, numpy and json each have their own kinds
                cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
                raise PasserbyError(
                    f"{path} is damaged or is no passerby model ({str(cause)!r:.100}): copy it "
                    "again, or make one with `passerby train`."
                ) from None

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays = {"negatives": self.negatives.astype("<f2"), "fingerprints": self.fingerprints}
        for name, projection in self.projections.items():
            arrays |= {f"{name}.matrix": projection.matrix, f"{name}.mean": projection.mean}
            if kernel := projection.kernel:
                arrays[f"{name}.landmarks"] = kernel.landmarks.stored()
        return arrays

    def _header(self) -> Header:
        blocks = {}
        for name, projection in self.projections.items():
            kernel = projection.kernel
            blocks[name] = BlockHeader(
                weight=self.weights[name],
                ranking_weight=self.ranking_weights[name],
                gain=projection.gain,
                kernel=KernelHeader.model_validate(kernel, from_attributes=True)
                if kernel
                else None,
            )
        return Header(
            signature=self.signature,
            blocks=blocks,
            calibration=self.calibration,
            olmans=self.olmans,
            trained_on=self.trained_on,
            matching=self.matching,
        )

    @classmethod
    def _read(cls, archive: ModelArchive) -> "Model":
        header = archive.header()
        sizes = {**DESCRIPTOR_SIZES, EMBEDDING: header.signature.embedding_size}
        projections = {}
        for name, block in header.blocks.items():
            inputs, kernel, step = sum(sizes[part] for part in name.split("+")), None, 1
            if block.kernel:
                rows = archive.array(
                    f"{name}.landmarks", "u", range(1, MAX_CACHED_ROWS + 1), inputs
                )
                kernel = Kernel(Vectors(rows), **dict(block.kernel))
                inputs, step = len(rows), len(kernel.widths)
            outputs = range(step, MAX_EMBEDDING_SIZE + 1, step)
            matrix = archive.array(f"{name}.matrix", "f", inputs, outputs)
            mean = archive.array(f"{name}.mean", "f", matrix.shape[1]).astype(np.float32)
            projections[name] = Projection(matrix, block.gain, mean, kernel)
        width = sum(len(projection.mean) for projection in projections.values())
        negatives = archive.array("negatives", "f", range(1, MAX_NEGATIVES + 1), width)
        return cls(
            projections,
            {name: block.weight for name, block in header.blocks.items()},
            {name: block.ranking_weight for name, block in header.blocks.items()},
            header.signature,
            negatives.astype(np.float32),
            header.calibration,
            header.olmans,
            header.trained_on,
            archive.array("fingerprints", "u", range(MAX_FINGERPRINTS + 1)),
            header.matching,
        )


def fingerprints(features: Features) -> np.ndarray:
    """A 64-bit hash of each crop's descriptors."""
    return np.frombuffer(
        b"".join(hashlib.sha256(row.tobytes()).digest()[:8] for row in features.descriptors), "<u8"
    )


@compiled
def _scale_blocks(rows: Floats, starts: np.ndarray, sizes: np.ndarray, weights: Floats) -> None:
    """In place. An empty block gives way to the others."""
    squares = np.empty(len(starts), np.float32)
    for row in range(len(rows)):
        total = np.float32(0)
        for b in range(len(starts)):
            block, square = rows[row, starts[b] : starts[b] + sizes[b]], np.float32(0)
            for i in range(len(block)):
                square += block[i] * block[i]
            squares[b] = square
            total += weights[b] if square > 1e-20 else np.float32(0)
        for b in range(len(starts)):
            share = weights[b] if squares[b] > 1e-20 else np.float32(0)
            factor = np.float32(np.sqrt(share / max(squares[b] * total, 1e-30)))
            block = rows[row, starts[b] : starts[b] + sizes[b]]
            for i in range(len(block)):
                block[i] *= factor
