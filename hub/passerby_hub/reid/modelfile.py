"""The model file: a zip of plain arrays and a JSON header. See docs/model-file.md."""

import json
import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from numpy.lib import format as npy
from pydantic import BaseModel, Field, PositiveInt, field_validator, model_validator
from pydantic_core import to_json

from passerby_hub.reid.calibration import Calibration, Matching
from passerby_hub.reid.olmans import Adaptation
from passerby_hub.reid.vectors import Distance
from passerby_shared.errors import check_format
from passerby_shared.private import atomic_write
from passerby_shared.protocol.features import DESCRIPTOR_SIZES, EMBEDDING, Signature

FORMAT_VERSION = 2
MAX_MODEL_BYTES = 256 << 20  # the largest that training makes has about 140 MB
MAX_HEADER_BYTES = 1 << 16
MAX_NEGATIVES = 5000


class KernelHeader(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    distance: Distance
    cuts: tuple[PositiveInt, ...] = Field(max_length=8)
    widths: tuple[Annotated[float, Field(ge=1e-6)], ...]

    @model_validator(mode="after")
    def _one_width_a_view(self) -> Self:
        if len(self.widths) != (len(self.cuts) + 2 if self.cuts else 1):
            raise ValueError("a kernel's widths do not fit its bands")
        return self


class BlockHeader(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    weight: float = Field(ge=0, le=1)
    ranking_weight: float = Field(ge=0, le=1)
    gain: float = Field(gt=0, le=1e9)
    kernel: KernelHeader | None = None


class Header(BaseModel, frozen=True, extra="forbid"):
    version: int = FORMAT_VERSION
    signature: Signature
    blocks: dict[str, BlockHeader] = Field(min_length=1)
    calibration: Calibration
    olmans: Adaptation
    trained_on: tuple[str, ...]
    matching: Matching = Matching()  # format 1 had none

    def identity(self) -> bytes:
        """What a model's id is taken over: the header as format 1 wrote it, with only those
        constants that are not the defaults. So an upgrade changes no id, and costs no store its
        negatives."""
        fields = self.model_dump(exclude={"matching"}) | {"version": 1}
        return to_json(fields | self.matching.model_dump(exclude_defaults=True))

    @field_validator("blocks")
    @classmethod
    def _known_and_weighted(cls, blocks: dict[str, BlockHeader]) -> dict[str, BlockHeader]:
        names = [name for block in blocks if block != EMBEDDING for name in block.split("+")]
        if len(set(names) & set(DESCRIPTOR_SIZES)) != len(names):
            raise ValueError("a descriptor is unknown or used twice")
        if not math.isclose(sum(block.weight for block in blocks.values()), 1, rel_tol=1e-4):
            raise ValueError("the weights do not sum to 1")
        return blocks


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """An .npz that appears whole or not at all, with the same bytes for the same arrays."""
    with atomic_write(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


class ModelArchive:
    """Reads arrays whose type and shape are checked before any memory is given to them."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
            raise ValueError(f"it unpacks to over {MAX_MODEL_BYTES >> 20} MB")

    def header(self) -> Header:
        fields = json.loads(self.array("header", "u", range(MAX_HEADER_BYTES)).tobytes())
        check_format(self._archive.filename, fields["version"], FORMAT_VERSION)
        return Header.model_validate(fields)

    def array(self, name: str, kind: str, *shape: int | range) -> np.ndarray:
        """`kind` is numpy's letter: f for floats, which must be finite; u for unsigned."""
        with self._archive.open(f"{name}.npy") as member:
            npy.read_magic(member)
            found, fortran, dtype = npy.read_array_header_1_0(member)
            allowed = [size if isinstance(size, range) else [size] for size in shape]
            fits = len(found) == len(shape) and all(map(lambda a, n: n in a, allowed, found))
            if dtype.kind != kind or not fits:
                raise ValueError(f"{name} has the wrong type or shape")
            array = np.frombuffer(member.read(), dtype).reshape(
                found, order="F" if fortran else "C"
            )
        if kind == "f" and not (abs(array.astype(np.float32)) < 1e9).all():
            raise ValueError(f"{name} holds numbers out of range")
        return array
