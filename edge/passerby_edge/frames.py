"""A decoded picture, converted only as far as it is used."""

import threading
from dataclasses import dataclass
from functools import cached_property, lru_cache

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
_MATRICES = {*range(8), 9}  # FFmpeg converts no others; from a camera, another is a wrong tag


@lru_cache(maxsize=8)
def _scaler(thread: int, width: int, height: int) -> VideoReformatter:
    """Setting a scaler up costs more than using it, so each size keeps its own."""
    return VideoReformatter()


@dataclass(frozen=True)
class Frame:
    time: float  # of capture, in seconds since 1970 UTC
    picture: av.VideoFrame
    pixel_aspect: float = 1.0  # a stored pixel's width over its height

    @cached_property
    def _turn(self) -> int:
        return round(self.picture.rotation / 90) % 4 * 90

    @cached_property
    def size(self) -> tuple[int, int]:
        """Width and height as a player shows it: upright, with square pixels."""
        width, height = round(self.picture.width * self.pixel_aspect), self.picture.height
        return (height, width) if self._turn % 180 else (width, height)

    @property
    def source_size(self) -> tuple[int, int]:
        """Width and height upright, in the stored pixels."""
        width, height = self.picture.width, self.picture.height
        return (height, width) if self._turn % 180 else (width, height)

    def colour(self, scale: float) -> np.ndarray:
        """The upright picture in BGR, at `scale` times its size."""
        width, height = self._stored_size(scale)
        matrix = None if self.picture.colorspace in _MATRICES else "ITU709"
        scaled = _scaler(threading.get_ident(), width, height).reformat(
            self.picture, width, height, "bgr24", matrix, interpolation="FAST_BILINEAR", threads=1
        )
        return self._upright(scaled.to_ndarray())

    def grey(self, scale: float) -> np.ndarray:
        """The upright picture's brightness: rough, but far cheaper than `colour`."""
        first = self.picture.format.components[0]
        if not (first.is_luma and first.bits == 8 and self.picture.format.is_planar):
            return cv2.cvtColor(self.colour(scale), cv2.COLOR_BGR2GRAY)
        plane = self.picture.planes[0]
        luma = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]
        return self._upright(cv2.resize(luma, self._stored_size(scale)))

    def _stored_size(self, scale: float) -> tuple[int, int]:
        """Even, since FFmpeg converts an odd width three times more slowly."""
        width, height = (2 * max(round(side * scale / 2), 1) for side in self.size)
        return (height, width) if self._turn % 180 else (width, height)

    def _upright(self, image: np.ndarray) -> np.ndarray:
        return cv2.rotate(image, _TURNS[self._turn]) if self._turn else image
