"""The five hand-built descriptors of Paisitkriangkrai, Wu, Shen and van den Hengel.

Each is a set of histograms over regions of the crop. A histogram h that sums to 1 is stored as
round(255 sqrt(h)), so that Euclidean distance between descriptors is Hellinger distance.
Each descriptor's bytes run from head to feet, so that a slice of them is a part of the body.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from passerby_edge.features.descriptors.colour import hue_saturation, lab_patches, rgb_stripes
from passerby_edge.features.descriptors.histograms import HEIGHT, WIDTH, to_bytes
from passerby_edge.features.descriptors.lbp import BANDS, lbp_bands
from passerby_edge.features.descriptors.sift import sift_patches
from passerby_edge.features.embedder import resize


def describe_crop(crop: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A BGR crop of any size -> DESCRIPTOR_BYTES bytes, in the order of DESCRIPTOR_SIZES."""
    bgr = resize(crop, WIDTH, HEIGHT)
    lab = cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab)
    hsv = cv2.cvtColor(bgr, cv2.COLOR_BGR2HSV_FULL)
    textures = np.hstack([to_bytes(group).reshape(BANDS, -1) for group in lbp_bands(bgr, hsv)])
    colours = [to_bytes(stripes) for stripes in (hue_saturation(hsv), rgb_stripes(bgr))]
    return np.concatenate(
        [to_bytes(lab_patches(lab)), textures, *colours, to_bytes(sift_patches(lab))], axis=None
    )
