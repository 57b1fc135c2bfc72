"""A frame with its masks applied: the only way that the core sees pixels."""

from functools import cached_property

import numpy as np

from passerby_edge.frames import Frame
from passerby_edge.looking.masks import Masks
from passerby_shared.messages import Box

Corners = tuple[float, float, float, float]  # left, top, right, bottom, in the frame's pixels

SKETCH_PIXELS = 160 * 120
CROP_HEIGHT = 160  # what the embedder takes; more pixels than this are wasted


class View:
    def __init__(self, frame: Frame, masks: Masks) -> None:
        self.time, (self.width, self.height) = frame.time, frame.size
        self.sketch_scale = (SKETCH_PIXELS / (self.width * self.height)) ** 0.5
        self._frame, self._masks = frame, masks
        self._scaled: dict[float, np.ndarray] = {}

    @cached_property
    def sketch(self) -> np.ndarray:
        """A small grey copy, for noticing change."""
        return self._masks.apply(self._frame.grey(self.sketch_scale))

    def colour(self, scale: float) -> np.ndarray:
        if scale not in self._scaled:
            self._scaled[scale] = self._masks.apply(self._frame.colour(scale))
        return self._scaled[scale]

    def crop(self, box: Corners) -> np.ndarray:
        scale = 1.0
        while (box[3] - box[1]) * scale >= 2 * CROP_HEIGHT:
            scale /= 2
        left, top, right, bottom = (round(side * scale) for side in box)
        return self.colour(scale)[top:bottom, left:right].copy()

    def shares(self, box: Corners) -> Box:
        left, top, right, bottom = box
        across, down = self.width, self.height
        return (
            min(max(left / across, 0.0), 1.0),
            min(max(top / down, 0.0), 1.0),
            min(max(right / across, 0.0), 1.0),
            min(max(bottom / down, 0.0), 1.0),
        )
