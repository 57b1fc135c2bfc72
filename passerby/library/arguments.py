"""Checks what callers hand to a Tracker, and names the argument that is wrong."""

from collections.abc import Iterable
from datetime import datetime
from numbers import Real
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike
from pydantic import TypeAdapter, ValidationError

from passerby_edge.detection.detections import GivenBoxes
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.messages import LATEST_TIME, MAX_TRACKS, CameraName

CAMERA_NAME: TypeAdapter[str] = TypeAdapter(CameraName)


class HasBoxes(Protocol):
    """Such as `supervision.Detections`, whose `confidence` and `tracker_id` are read too."""

    @property
    def xyxy(self) -> ArrayLike: ...


class CheckedBoxes(NamedTuple):
    boxes: GivenBoxes  # those to track
    rows: list[int]  # which of the caller's they are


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
    elif isinstance(time, (float, Real)) and not isinstance(time, bool):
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
    if shape[2:] == (3,) and image.size:
        return image
    if len(shape) < 2 or shape[2:] not in ((), (1,), (4,)) or not image.size:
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


def check_boxes(
    boxes: ArrayLike | HasBoxes, scores: ArrayLike | None, track_ids: ArrayLike | None
) -> CheckedBoxes:
    if hasattr(boxes, "xyxy"):
        scores = getattr(boxes, "confidence", None) if scores is None else scores
        track_ids = getattr(boxes, "tracker_id", None) if track_ids is None else track_ids
    xyxy = _check_corners(_numbers("boxes", getattr(boxes, "xyxy", boxes)))
    rows, sureness, ids = np.arange(len(xyxy)), None, None
    if track_ids is not None:
        ids = _one_each("track_ids", np.asarray(track_ids), len(xyxy))
        if ids.dtype.kind not in "iuU" and not (ids.dtype.kind == "f" and not (ids % 1).any()):
            raise PasserbyError(f"track_ids must be whole numbers or text, not {ids!r:.60}")
        if ids.dtype.kind != "U":
            rows = np.flatnonzero(ids >= 0)  # trackers give -1 to a box that has no track yet
        ids = ids[rows]
        if len(set(ids.tolist())) < len(ids):
            raise PasserbyError(f"track_ids has one id twice in a frame: {ids.tolist()!r:.80}")
    if scores is not None:
        sureness = _one_each("scores", _numbers("scores", scores), len(xyxy))[rows]
        if ((sureness < 0) | (sureness > 1)).any():
            raise PasserbyError(f"scores must be from 0 to 1, not {sureness.tolist()!r:.60}")
    return CheckedBoxes(GivenBoxes(xyxy[rows], sureness, ids), rows.tolist())


def _check_corners(xyxy: np.ndarray) -> np.ndarray:
    if not xyxy.size:
        return np.empty((0, 4))
    if xyxy.shape[1:] != (4,):
        raise PasserbyError(f"boxes must have shape (n, 4), not {xyxy.shape}")
    if len(xyxy) > MAX_TRACKS:
        raise PasserbyError(f"boxes has {len(xyxy)} rows: give the best {MAX_TRACKS} at most")
    if (reversed_ := (xyxy[:, 2:] < xyxy[:, :2]).any(axis=1)).any():
        raise PasserbyError(
            f"boxes must be (left, top, right, bottom), not {xyxy[reversed_][0].tolist()}: "
            "are those a width and a height?"
        )
    if 0 < xyxy.max() <= 1:
        raise PasserbyError("boxes must be in pixels, not in shares of the frame")
    return xyxy


def _numbers(name: str, values: object) -> np.ndarray:
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError):
        raise PasserbyError(f"{name} must be an array of numbers, not {values!r:.60}") from None
    if not np.isfinite(array).all():
        raise PasserbyError(f"{name} holds NaN or infinity")
    return array


def _one_each(name: str, values: np.ndarray, count: int) -> np.ndarray:
    if values.shape not in ((count,), (count, 1)):
        raise PasserbyError(f"{name} must have shape ({count},), one a box, not {values.shape}")
    return values.reshape(count)
