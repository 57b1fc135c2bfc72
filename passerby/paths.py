"""Paths as callers of the Python API give them."""

import os
from pathlib import Path
from typing import overload

PathLike = str | os.PathLike[str]


@overload
def as_path(path: PathLike) -> Path: ...
@overload
def as_path(path: None) -> None: ...
def as_path(path: PathLike | None) -> Path | None:
    """No shell has expanded its `~`."""
    return None if path is None else Path(os.path.expanduser(path))  # noqa: PTH111, never raises
