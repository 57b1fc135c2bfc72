"""The five hand-built descriptors of Paisitkriangkrai, Wu, Shen and van den Hengel.

Each is a set of histograms over regions of the crop. A histogram h that sums to 1 is stored as
round(255 sqrt(h)), so that Euclidean distance between descriptors is Hellinger distance.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from passerby_edge.descriptors.colour import hue_saturation, lab_patches, rgb_stripes
from passerby_edge.descriptors.histograms import HEIGHT, WIDTH, to_bytes
from passerby_edge.descriptors.lbp import lbp_bands
from passerby_edge.descriptors.sift import sift_patches
from passerby_edge.embedder import resize
from passerby_shared.features import DESCRIPTOR_BYTES


def describe_crop(crop: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A BGR crop of any size -> DESCRIPTOR_BYTES bytes, in the order of DESCRIPTOR_SIZES."""
    bgr = resize(crop, WIDTH, HEIGHT)
    lab = cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab)
    hsv = cv2.cvtColor(bgr, cv2.COLOR_BGR2HSV_FULL)
    groups = (
        lab_patches(lab),
        *lbp_bands(bgr, hsv),
        hue_saturation(hsv),
        rgb_stripes(bgr),
        sift_patches(lab),
    )
    packed = np.empty(DESCRIPTOR_BYTES, np.uint8)
    start = 0
    for histograms in groups:
        to_bytes(histograms, packed[start : start + histograms.size].reshape(histograms.shape))
        start += histograms.size
    return packed
