"""Checks what callers hand to a Tracker, and names the argument that is wrong."""

from collections.abc import Iterable
from datetime import datetime
from numbers import Real

import numpy as np
from pydantic import TypeAdapter, ValidationError

from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.messages import LATEST_TIME, CameraName

CAMERA_NAME: TypeAdapter[str] = TypeAdapter(CameraName)


def check_camera(camera: str) -> str:
    try:
        return CAMERA_NAME.validate_python(camera, strict=True)
    except ValidationError:
        raise PasserbyError(
            f"camera must be a name of 1 to 200 printable characters, not {camera!r:.60}"
        ) from None


def check_time(name: str, time: float | datetime) -> float:
    """Seconds since 1970. A datetime with no zone is in this machine's."""
    if isinstance(time, datetime):
        seconds = time.timestamp()
    elif isinstance(time, float | Real) and not isinstance(time, bool):
        seconds = float(time)
    else:
        raise PasserbyError(f"{name} must be seconds or a datetime, not {time!r:.60}")
    if not 0 <= seconds < LATEST_TIME:
        hint = ": are those milliseconds?" if seconds >= LATEST_TIME else ""
        raise PasserbyError(f"{name} must be from 0 to {LATEST_TIME:g} seconds, not {time}{hint}")
    return seconds


def check_image(name: str, image: np.ndarray) -> np.ndarray:
    """BGR, grey or BGRA, as OpenCV reads them -> a BGR view."""
    if not isinstance(image, np.ndarray):
        hint = ": was it read?" if image is None else ""
        raise PasserbyError(f"{name} must be a BGR numpy array, not {type(image).__name__}{hint}")
    if image.dtype != np.uint8:
        raise PasserbyError(f"{name} must have dtype uint8 (0 to 255), not {image.dtype}")
    shape = image.shape
    if len(shape) < 2 or shape[2:] not in ((3,), (), (1,), (4,)) or not image.size:
        raise PasserbyError(f"{name} must have shape (height, width, 3), not {shape}")
    if shape[2:] in ((), (1,)):
        return np.broadcast_to(image.reshape(*shape[:2], 1), (*shape[:2], 3))
    return image[..., :3]


def check_crops(name: str, crops: Iterable[np.ndarray] | np.ndarray) -> list[np.ndarray]:
    """One crop or several -> a list of contiguous BGR arrays."""
    if isinstance(crops, np.ndarray) and crops.dtype != object and crops.ndim < 4:
        return [np.ascontiguousarray(check_image(name, crops))]
    if isinstance(crops, str | bytes) or not isinstance(crops, Iterable):
        raise PasserbyError(f"{name} must be a list of BGR arrays, not {type(crops).__name__}")
    images = [check_image(f"{name}[{index}]", crop) for index, crop in enumerate(crops)]
    if not images:
        raise PasserbyError(f"{name} is empty: give at least one crop")
    return [np.ascontiguousarray(image) for image in images]
