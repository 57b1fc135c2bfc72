"""Runs the core once on made-up frames, so that nothing is compiled while a camera waits."""

from typing import cast

import av
import numpy as np

from passerby_edge.core import EdgeCore
from passerby_edge.detection.detector import Detector
from passerby_edge.features.extractor import FeatureExtractor
from passerby_edge.video.frames import Frame

FRAMES = 8  # enough for a track to be followed


class _TwoPeople:
    fixed_size = (256, 192)  # so it is shown whole frames

    def __call__(self, image: np.ndarray, least_score: float) -> np.ndarray:
        height, width = image.shape[:2]
        shares = np.array([(0.2, 0.1, 0.4, 0.9, 0.9), (0.6, 0.1, 0.8, 0.9, 0.9)])
        return shares * (width, height, width, height, 1)


def warm_up(extractor: FeatureExtractor) -> None:
    core, random = EdgeCore(cast(Detector, _TwoPeople()), extractor), np.random.default_rng(0)
    for step in range(FRAMES):
        blocks = np.zeros((12, 16, 3), np.uint8)
        blocks[2:10, 4:6] = blocks[2:10, 10:12] = random.integers(0, 256, (8, 2, 3))  # motion
        image = blocks.repeat(16, axis=0).repeat(16, axis=1)
        core.step(Frame(step / 4, av.VideoFrame.from_ndarray(image, "bgr24")))
    core.finish()
    extractor([image])
