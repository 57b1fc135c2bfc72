"""A decoded picture, converted only as far as it is used."""

from dataclasses import dataclass
from functools import cache, cached_property

import av
import cv2
import numpy as np

Corners = tuple[float, float, float, float]  # left, top, right, bottom, in the shown pixels

PLANAR = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p")
FULL_RANGE = 2
# Red's and blue's shares of brightness, by H.273 matrix number; 2 is "not stated". From a camera,
# any other number is a wrong tag.
BT601, BT709, BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)
LUMA_SHARES = {1: BT709, 2: BT601, 4: BT601, 5: BT601, 6: BT601, 9: BT2020}


@dataclass(frozen=True)
class Frame:
    time: float  # of capture, in seconds since 1970 UTC
    picture: av.VideoFrame
    pixel_aspect: float = 1.0  # a stored pixel's width over its height
    stated_turns: int | None = None  # for a picture that does not carry its container's rotation

    @cached_property
    def size(self) -> tuple[int, int]:
        """Width and height as a player shows it: upright, with square pixels."""
        return self._upright(round(self.picture.width * self.pixel_aspect), self.picture.height)

    @property
    def source_size(self) -> tuple[int, int]:
        """Width and height upright, in the stored pixels."""
        return self._upright(self.picture.width, self.picture.height)

    def colour(self, scale: float, region: Corners | None = None) -> np.ndarray:
        """The upright picture, or a region of it, in BGR. The cost goes by the pixels returned."""
        planes, to_bgr = self._planes
        return cv2.transform(cv2.merge([self._cut(p, scale, region) for p in planes]), to_bgr)

    def grey(self, scale: float) -> np.ndarray:
        return self._cut(self._planes[0][0], scale, None)

    @cached_property
    def turns(self) -> int:
        """Quarter turns anticlockwise."""
        if self.stated_turns is not None:
            return self.stated_turns
        return round(self.picture.rotation / 90) % 4

    @cached_property
    def _planes(self) -> tuple[list[np.ndarray], np.ndarray]:
        """Y, U and V upright, and the matrix that turns them into BGR."""
        picture = self.picture
        full = picture.color_range == FULL_RANGE or picture.format.name.startswith("yuvj")
        shares = LUMA_SHARES.get(picture.colorspace, BT709)
        if (
            picture.format.is_rgb
            or picture.format.has_palette
            or len(picture.format.components) < 3
        ):
            yuv = cv2.cvtColor(picture.to_ndarray(format="bgr24"), cv2.COLOR_BGR2YCrCb)
            planes, shares, full = [yuv[..., channel] for channel in (0, 2, 1)], BT601, True
        else:
            if picture.format.name not in PLANAR:
                same = {"src_colorspace": "ITU601", "dst_colorspace": "ITU601"}
                picture = picture.reformat(format="yuv420p", threads=1, **same)  # type: ignore[arg-type]
            planes = [
                np.asarray(memoryview(plane)).reshape(plane.height, -1)[:, : plane.width]
                for plane in picture.planes
            ]
        upright = [np.rot90(plane, self.turns) for plane in planes] if self.turns else planes
        return upright, _to_bgr(*shares, full)

    def _cut(self, plane: np.ndarray, scale: float, region: Corners | None) -> np.ndarray:
        width, height = self.size
        left, top, right, bottom = region or (0, 0, width, height)
        rows = _span(top, bottom, height, len(plane))
        columns = _span(left, right, width, plane.shape[1])
        size = max(round((right - left) * scale), 1), max(round((bottom - top) * scale), 1)
        return cv2.resize(plane[rows, columns], size)

    def _upright(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.turns % 2 else (width, height)


def _span(low: float, high: float, shown: int, stored: int) -> slice:
    start = min(round(low * stored / shown), stored - 1)
    return slice(start, max(round(high * stored / shown), start + 1))


@cache
def _to_bgr(red: float, blue: float, full: bool) -> np.ndarray:
    """(3, 4): B, G and R from Y, U, V and 1."""
    green, to_blue, to_red = 1 - red - blue, 2 * (1 - blue), 2 * (1 - red)
    matrix = np.array(
        [(1, to_blue, 0), (1, -blue * to_blue / green, -red * to_red / green), (1, 0, to_red)]
    )
    matrix *= 1 if full else (255 / 219, 255 / 224, 255 / 224)
    return np.column_stack((matrix, -matrix @ (0 if full else 16, 128, 128))).astype(np.float32)
