"""Measures small movements of a figure that stays in its place, whatever the light does."""

import cv2
import numpy as np

from passerby_edge.detection.boxes import body_height, grown, shifted
from passerby_edge.detection.view import View
from passerby_edge.video.frames import Corners

# In pixels of a patch.
FIGURE_HEIGHT = 72
LEEWAY = 5  # around its box, which count as the figure
BAND = 15  # and up to here, as its surroundings
SEARCH = 3  # by which two patches may be out of line
BLUR = 0.9
CONTRAST_WINDOW = (7, 7)
NOISE_VARIANCE = 9.0  # keeps flat and dark areas from being amplified


def pose_patch(view: View, steady_box: Corners) -> np.ndarray:
    """The figure and a band around it, with local contrast normalised. It is 0 off the picture."""
    box = shifted(steady_box, *view.shake)
    scale = min(FIGURE_HEIGHT / body_height(box), 1)
    left, top, right, bottom = grown(box, BAND / scale)
    size = [max(round(side * scale), 2 * BAND + 1) for side in (right - left, bottom - top)]
    region = max(left, 0), max(top, 0), min(right, view.width), min(bottom, view.height)
    fine = min(2 * scale, 1)
    zoom, green = scale / fine, view.colour(fine, region)[..., 1].astype(np.float32)
    place = np.array([(zoom, 0, (region[0] - left) * scale), (0, zoom, (region[1] - top) * scale)])
    blurred = cv2.GaussianBlur(green, (0, 0), BLUR / zoom)
    image = cv2.warpAffine(blurred, place, size, borderMode=cv2.BORDER_REPLICATE)
    detail = image - cv2.blur(image, CONTRAST_WINDOW)
    detail *= cv2.warpAffine(np.ones_like(green), place, size)
    return detail / np.sqrt(cv2.blur(detail**2, CONTRAST_WINDOW) + NOISE_VARIANCE)


def changed_shares(patch: np.ndarray, reference: np.ndarray, step: float) -> tuple[float, float]:
    """The shares of the figure and of its surroundings that differ by more than `step`, once the
    patches are aligned to a fraction of a pixel."""
    inner = reference[SEARCH:-SEARCH, SEARCH:-SEARCH]
    costs = cv2.matchTemplate(patch, inner, cv2.TM_SQDIFF)
    (x, y), (height, width) = cv2.minMaxLoc(costs)[2], inner.shape
    across, down = _minimum(costs[y], x), _minimum(costs[:, x], y)
    centre = across + (width - 1) / 2, down + (height - 1) / 2
    changed = abs(cv2.getRectSubPix(patch, (width, height), centre) - inner) > step
    rim = BAND - LEEWAY - SEARCH
    figure = changed[rim:-rim, rim:-rim]
    inside, everywhere = int(np.count_nonzero(figure)), int(np.count_nonzero(changed))
    return inside / figure.size, (everywhere - inside) / (changed.size - figure.size)


def _minimum(costs: np.ndarray, least: int) -> float:
    """Where the parabola through the least cost and its neighbours is lowest."""
    if not 0 < least < len(costs) - 1:
        return least
    before, at, after = costs[least - 1 : least + 2].tolist()
    return least + (before - after) / max(2 * (before + after - 2 * at), 1e-6)
