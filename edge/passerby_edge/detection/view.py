"""A frame with its masks applied: the only way that the core sees pixels."""

import numpy as np

from passerby_edge.detection.masks import Masks
from passerby_edge.video.frames import Corners, Frame
from passerby_shared.protocol.messages import Box

CROP_HEIGHT = 320  # twice what the embedder takes, so that its area filter has pixels to average


class View:
    def __init__(self, frame: Frame, masks: Masks, motion_pixels: int) -> None:
        self.time, (self.width, self.height) = frame.time, frame.size
        self.whole: Corners = (0.0, 0.0, self.width, self.height)
        self._frame, self._masks = frame, masks
        self.motion_scale = (motion_pixels / (self.width * self.height)) ** 0.5
        self.motion_frame = masks.apply(frame.grey(self.motion_scale))

    def scale_for(self, pixels: int) -> float:
        """The scale at which the whole picture has this many pixels, or 1 if it has fewer."""
        return min((pixels / (self.width * self.height)) ** 0.5, 1.0)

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
