"""Parts of a view that are blacked out before anything sees them."""

from collections.abc import Sequence

import cv2
import numpy as np

from passerby_shared.protocol.messages import Box

Polygon = Sequence[Sequence[float]]  # corners as (x, y) shares of the upright picture

WHOLE = (0.0, 0.0, 1.0, 1.0)
RIM = 5  # pixels across a polygon's edge: scaling smears a pixel over its neighbours


class Masks:
    def __init__(self, polygons: Sequence[Polygon]) -> None:
        self._polygons = [np.array(polygon, float) for polygon in polygons]

    def apply(self, image: np.ndarray, region: Box = WHOLE) -> np.ndarray:
        """Blacks out every polygon in an image, of any scale, that shows this region."""
        for outline in self.outlines(image, region):  # one call would leave their overlaps open
            cv2.fillPoly(image, [outline], 0)
            cv2.polylines(image, [outline], True, 0, RIM)
        return image

    def covers(self, x: float, y: float) -> bool:
        """Whether a point, given as shares, is under a mask."""
        return any(
            cv2.pointPolygonTest(p.astype(np.float32), (x, y), False) >= 0 for p in self._polygons
        )

    def outlines(self, image: np.ndarray, region: Box = WHOLE) -> list[np.ndarray]:
        left, top, right, bottom = region
        pixels = image.shape[1] / (right - left), image.shape[0] / (bottom - top)
        return [np.rint((p - (left, top)) * pixels).astype(np.int32) for p in self._polygons]
