"""A frame with its masks applied: the only way that the core sees pixels."""

import numpy as np

from passerby_edge.detection.masks import Masks
from passerby_edge.video.frames import Corners, Frame
from passerby_shared.protocol.messages import Box

SKETCH_PIXELS = 160 * 120  # more notices smaller people move, at a cost in every sampled frame
CROP_HEIGHT = 320  # twice what the embedder takes, so that its area filter has pixels to average


class View:
    def __init__(self, frame: Frame, masks: Masks) -> None:
        self.time, (self.width, self.height) = frame.time, frame.size
        self.sketch_scale = (SKETCH_PIXELS / (self.width * self.height)) ** 0.5
        self._frame, self._masks = frame, masks
        self.sketch = masks.apply(frame.grey(self.sketch_scale))  # small and grey, to see change

    def colour(self, scale: float, region: Corners) -> np.ndarray:
        return self._masks.apply(self._frame.colour(scale, region), self.shares(region))

    def crop(self, box: Corners) -> np.ndarray:
        return self.colour(min(CROP_HEIGHT / (box[3] - box[1]), 1), box)

    def shares(self, box: Corners) -> Box:
        left, top, right, bottom = box
        across, down = self.width, self.height
        return (
            min(max(left / across, 0.0), 1.0),
            min(max(top / down, 0.0), 1.0),
            min(max(right / across, 0.0), 1.0),
            min(max(bottom / down, 0.0), 1.0),
        )
