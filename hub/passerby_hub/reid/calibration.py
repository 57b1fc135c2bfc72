"""From a score to a likelihood ratio."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field
from scipy import optimize, special

# Averaging a person's crops draws strangers closer too. Stills cannot teach by how much, so this
# was chosen on video.
POOLED_OFFSET = -1.5
GALLERY_SIZES = (1, 10, 100, 1000)  # the fit weighs these alike
# The share of strangers who look most alike. Lower is nearer to where links are decided, and is
# thrown further by chance and by missed links among them.
TAIL = 0.01
# (intercept, slope) when there is no evidence, and how far evidence is expected to move them.
PRIOR, PRIOR_SPREAD = np.array([0.0, 5.0]), 2.0

LogRatio = Annotated[float, Field(ge=-100, le=100)]
Share = Annotated[float, Field(ge=0, le=1)]


class Calibration(BaseModel, frozen=True, extra="forbid"):
    """ln LR = intercept - slope x score, plus pooled_offset between means of many crops."""

    intercept: float = Field(default=PRIOR[0], ge=-100, le=100)
    slope: float = Field(default=PRIOR[1], ge=0, le=100)
    pooled_offset: float = Field(default=POOLED_OFFSET, ge=-100, le=100)


class Matching(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The matcher's constants that depend on the embedder. Training on stills cannot fit them, so
    the defaults were chosen on footage, with the embedder that ships. All but the last three change
    the calibration's ln LR."""

    offset: LogRatio = 0.6  # between tracks of several crops, which one odd pose cannot spoil
    same_view: LogRatio = -2.0  # between single crops of one camera, whose strangers are more alike
    cold: LogRatio = -1.0  # while the cameras' bias is unknown
    grey: LogRatio = -2.0  # when neither has colour, after
    grey_factor: Share = 0.85  # this factor
    knee: LogRatio = 11.0  # above it (half of it for single crops), since everyone has a double,
    bend: Share = 0.4  # this share is taken off
    steepening: Share = 1.0  # and this share is added below 0, where the line is too kind
    crop_noise: float = Field(1.5, gt=0, le=100)  # a crop's variance over that of a camera's view
    returning_cosine: Share = 0.6  # a newer negative this close to an older one takes its place
    duplicate_cosine: Share = 0.85  # at which two persons count as one in a camera's bias


def carry_over(line: Calibration, old: np.ndarray, new: np.ndarray) -> Calibration:
    """The line that gives strangers' new scores the likelihood ratios that their old ones had.

    It asks nothing of the matches, so it holds even where only the easy matches are known.
    """
    (old_tail, old_middle), (new_tail, new_middle) = (
        np.quantile(scores, [TAIL, 0.5]).tolist() for scores in (old, new)
    )
    slope = min(line.slope * (old_middle - old_tail) / max(new_middle - new_tail, 1e-6), 100)
    intercept = np.clip(line.intercept - line.slope * old_tail + slope * new_tail, -100, 100)
    return Calibration(intercept=intercept, slope=slope, pooled_offset=line.pooled_offset)


def log_loss(intercept: float, slope: float, tables: Sequence[np.ndarray]) -> np.ndarray:
    """Per probe, -ln p of the right answer, were its match in the gallery half of the time.

    Row i of a table holds probe i's scores against a shuffled gallery, its match in column i.
    """
    losses = []
    for table in tables:
        probes, columns = np.arange(len(table))[:, None], table.shape[1]
        ratios = intercept - slope * table[probes, (probes + np.arange(columns)) % columns]
        by_size = []
        for size in sorted({min(size, columns - 1) for size in GALLERY_SIZES}):
            odds = ratios[:, : size + 1] - np.log(size)
            present = np.logaddexp(0, special.logsumexp(odds[:, :-1], axis=1)) - odds[:, 0]
            absent = np.logaddexp(0, special.logsumexp(odds[:, 1:], axis=1))
            by_size.append((present + absent) / 2)
        losses.append(np.mean(by_size, axis=0))
    return np.concatenate(losses)


def fit_calibration(tables: Sequence[np.ndarray]) -> Calibration:
    """The most probable line, from scores of people that the metrics have not seen."""

    def cost(line: np.ndarray) -> float:
        doubt = ((line - PRIOR) ** 2).sum() / (2 * PRIOR_SPREAD**2)
        return log_loss(line[0], line[1], tables).sum() + doubt

    best = optimize.minimize(cost, PRIOR, method="L-BFGS-B", bounds=[(-100, 100), (0, 100)]).x
    return Calibration(intercept=round(best[0], 4), slope=round(best[1], 4))
