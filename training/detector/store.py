"""Holds every training photo in the GPU's memory, at four bytes a pixel."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import torch
from torch import Tensor

from training.detector.photos import Photo
from training.device import DEVICE, uniform

SLOTS = 64  # boxes kept per photo
PERSON, IGNORE = 1, 2


class Store:
    """Photos of any size, end to end in one buffer."""

    def __init__(self, photos: Sequence[Photo]) -> None:
        sizes = np.array([photo.size for photo in photos])
        ends = sizes.prod(1).cumsum()
        layout = np.column_stack((ends - sizes.prod(1), sizes))
        self.pixels = torch.empty(int(ends[-1]), dtype=torch.int32, device=DEVICE)

        def upload(photo: Photo, start: int) -> None:
            packed = cv2.cvtColor(photo.read(), cv2.COLOR_BGR2BGRA).view(np.int32).ravel()
            self.pixels[start : start + len(packed)] = torch.from_numpy(packed)

        with ThreadPoolExecutor() as pool:
            list(pool.map(upload, photos, layout[:, 0]))
        weights = np.cumsum([photo.weight for photo in photos])
        self._layout = torch.from_numpy(layout).to(DEVICE)
        self._boxes = torch.from_numpy(np.stack([_slots(photo) for photo in photos])).to(DEVICE)
        self._cumulative = torch.from_numpy(weights / weights[-1]).float().to(DEVICE)

    def draw(self, views: int) -> tuple[Tensor, Tensor]:
        """Four photos a view: their (start, width, height), and their boxes (SLOTS, 5)."""
        index = torch.searchsorted(self._cumulative, uniform(0, 1, views, 4))
        return self._layout[index], self._boxes[index]


def _slots(photo: Photo) -> np.ndarray:
    """Rows of (left, top, right, bottom, kind), padded with zeros."""
    rows = [(*box, PERSON) for box in photo.people] + [(*box, IGNORE) for box in photo.crowds]
    if len(rows) > SLOTS:  # ignore everything that the overflow spans
        rest = np.array(rows[SLOTS - 1 :])
        rows[SLOTS - 1 :] = [(*rest[:, :2].min(0), *rest[:, 2:4].max(0), IGNORE)]
    return np.array(rows + [(0,) * 5] * (SLOTS - len(rows)), np.float32)
