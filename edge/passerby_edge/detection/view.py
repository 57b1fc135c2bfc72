"""A frame, masked, upright and stabilised: the only way that the core sees pixels."""

import cv2
import numpy as np

from passerby_edge.detection.masks import Masks
from passerby_edge.parameters import Parameters
from passerby_edge.video.frames import Corners, Frame
from passerby_shared.protocol.messages import Box

CROP_HEIGHT = 320  # twice what the embedder takes, so that its area filter has pixels to average


class View:
    """The frame after some clockwise quarter `turns`. Masks and messages keep to the frame."""

    def __init__(self, frame: Frame, masks: Masks, parameters: Parameters, turns: int = 0) -> None:
        self.time, self.turns, self._frame, self._masks = frame.time, turns, frame, masks
        self.width, self.height = frame.size[::-1] if turns % 2 else frame.size
        self.whole: Corners = (0.0, 0.0, self.width, self.height)
        usual = (parameters.motion_pixels / (self.width * self.height)) ** 0.5
        self.motion_scale = max(usual, parameters.least_motion_scale)
        self.motion_frame = self.grey(self.motion_scale)
        self.shake = (0.0, 0.0)  # pixels by which the scene is off its usual place

    def stabilise(self, shake: tuple[float, float]) -> None:
        """Takes the shake out of the motion frame. Boxes keep it."""
        rows, columns = self.motion_frame.shape
        across, down = self.width / columns, self.height / rows
        source = np.array(
            [(across, 0, shake[0] + across / 2 - 0.5), (0, down, shake[1] + down / 2 - 0.5)]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        self.shake = shake
        self.motion_frame = cv2.warpAffine(
            self.grey(1), source, (columns, rows), flags=flags, borderMode=cv2.BORDER_REPLICATE
        )

    def scale_for(self, pixels: float) -> float:
        """The scale at which the whole picture has this many pixels, or 1 if it has fewer."""
        return min((pixels / (self.width * self.height)) ** 0.5, 1.0)

    def cells(self, box: Corners) -> tuple[slice, slice]:
        """The rows and columns of the motion frame that a box covers."""
        left, top, right, bottom = (max(side * self.motion_scale, 0) for side in box)
        return slice(int(top), int(bottom) + 1), slice(int(left), int(right) + 1)

    def grey(self, scale: float) -> np.ndarray:
        return turned(self._masks.apply(self._frame.grey(scale)), self.turns)

    def colour(self, scale: float, region: Corners) -> np.ndarray:
        image = self._frame.colour(scale, self.in_frame(region))
        return turned(self._masks.apply(image, self.shares(region)), self.turns)

    def crop(self, box: Corners) -> np.ndarray:
        return self.colour(min(CROP_HEIGHT / (box[3] - box[1]), 1), box)

    def is_masked(self, box: Corners) -> bool:
        left, top, right, bottom = self.shares(box)
        return self._masks.covers((left + right) / 2, (top + bottom) / 2)

    def in_frame(self, box: Corners) -> Corners:
        return turned_back(box, self.width, self.height, self.turns)

    def shares(self, box: Corners) -> Box:
        """A box as messages give it."""
        (left, top, right, bottom), (across, down) = self.in_frame(box), self._frame.size
        return (
            min(max(left / across, 0.0), 1.0),
            min(max(top / down, 0.0), 1.0),
            min(max(right / across, 0.0), 1.0),
            min(max(bottom / down, 0.0), 1.0),
        )


def turned(image: np.ndarray, turns: int) -> np.ndarray:
    codes = (cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_COUNTERCLOCKWISE)
    return cv2.rotate(image, codes[turns - 1]) if turns else image


def turned_back(box: Corners, width: float, height: float, turns: int) -> Corners:
    """Where a box was before its picture, now of this size, was turned."""
    for _ in range(turns):
        box, width, height = (box[1], width - box[2], box[3], width - box[0]), height, width
    return box
