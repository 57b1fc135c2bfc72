"""Scores that mean the same whatever the gallery holds, for deciding "nobody I know"."""

import numpy as np

from passerby_hub.reid.olmans import Adaptation, LocalMetric, Negatives
from passerby_hub.reid.vectors import Floats

# A negative nearer than this may be the probe's own person. Higher lets more of those spoil the
# metric; lower drops the hardest true negatives.
OWN_COSINE = 0.5
YARDSTICKS = 64  # the first negatives, against which local distances are measured: keep them fixed
LOCAL_SHARE = 0.5  # the weight of OL-MANS beside the plain distance
FLOOR = 1e-4  # of a distance, so that identical crops score finitely


def scores(
    probe: Floats, templates: Floats, negatives: Negatives, olmans: Adaptation = "on"
) -> np.ndarray:
    """s = ln(2 - 2 cos) + ln(local distance / its mean over the yardsticks) / 2; low is alike.

    probe (d,) and templates (k, d) have unit length. With OL-MANS off, or without a usable
    negative, plain distance stands in for the local one. As published, the two are added.
    """
    plain = np.maximum(2 - 2 * (templates @ probe), FLOOR)
    local = plain / 2
    if olmans != "off":
        metric = LocalMetric(probe, negatives, 2 - 2 * OWN_COSINE, nearest=olmans != "random")
        if (yardstick := metric.distances_to_first_negatives(YARDSTICKS).mean()) > 0:
            local = np.maximum(metric.distances(templates) / yardstick, FLOOR)
    if olmans == "published":
        plain = plain / 2 + local
        local = plain / 2
    return np.log(plain) + LOCAL_SHARE * np.log(local)
