"""Parts of a view that are never looked at."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

Polygon = Sequence[Sequence[float]]  # corners as (x, y) shares of the upright picture

SPREAD = np.ones((5, 5), np.uint8)  # scaling smears a pixel over its neighbours


class Masks:
    def __init__(self, polygons: Sequence[Polygon]) -> None:
        self._polygons = [np.array(polygon, float) for polygon in polygons]
        self._stencil = lru_cache(maxsize=12)(self._draw_stencil)

    def apply(self, image: np.ndarray) -> np.ndarray:
        """The image, of any scale, with every polygon black."""
        if not self._polygons:
            return image
        return cv2.copyTo(image, self._stencil(*image.shape[:2]), np.zeros_like(image))

    def outlines(self, height: int, width: int) -> list[np.ndarray]:
        return [np.rint(polygon * (width, height)).astype(np.int32) for polygon in self._polygons]

    def _draw_stencil(self, height: int, width: int) -> np.ndarray:
        stencil = np.ones((height, width), np.uint8)
        for outline in self.outlines(height, width):  # one call would leave their overlaps open
            cv2.fillPoly(stencil, [outline], 0)
        return cv2.erode(stencil, SPREAD)
