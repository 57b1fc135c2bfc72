"""A frame with its masks applied: the only way that the core sees pixels."""

import numpy as np

from passerby_edge.frames import Frame
from passerby_edge.looking.masks import Masks
from passerby_shared.messages import Box

Corners = tuple[float, float, float, float]  # left, top, right, bottom, in the frame's pixels

SKETCH_PIXELS = 160 * 120
NEAR_ENOUGH = 0.8
CROP_HEIGHT = 160  # what the embedder takes; more pixels than this are wasted


class View:
    def __init__(self, frame: Frame, masks: Masks) -> None:
        self.time, (self.width, self.height) = frame.time, frame.size
        self.sketch_scale = (SKETCH_PIXELS / (self.width * self.height)) ** 0.5
        self._frame, self._masks = frame, masks
        self.sketch = masks.apply(frame.grey(self.sketch_scale))  # small and grey, to see change
        self._scale, self._image = 0.0, np.empty(0)

    def colour(self, scale: float) -> np.ndarray:
        if scale != self._scale:
            self._scale, self._image = scale, self._masks.apply(self._frame.colour(scale))
        return self._image

    def crop(self, box: Corners) -> np.ndarray:
        """From the picture at hand if that has pixels enough, since converting another is dear."""
        wanted, scale = min(CROP_HEIGHT / (box[3] - box[1]), 1), 1.0
        while scale / 2 >= wanted:
            scale /= 2
        image = self._image
        if self._scale >= NEAR_ENOUGH * wanted:
            scale = self._scale
        else:  # not kept: a view may wait for seconds, and a whole picture is large
            image = self._masks.apply(self._frame.colour(scale))
        left, top, right, bottom = (round(side * scale) for side in box)
        return image[top : max(bottom, top + 1), left : max(right, left + 1)].copy()

    def shares(self, box: Corners) -> Box:
        left, top, right, bottom = box
        across, down = self.width, self.height
        return (
            min(max(left / across, 0.0), 1.0),
            min(max(top / down, 0.0), 1.0),
            min(max(right / across, 0.0), 1.0),
            min(max(bottom / down, 0.0), 1.0),
        )
