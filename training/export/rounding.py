"""Chooses the integers that stand for weights and activations."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

LEVELS = 63  # 7-bit weights: the 16-bit sums of processors without VNNI then cannot saturate
CLIPPING_COST = 4  # beside the same squared error from rounding
BLOCK = 128  # the errors of this many inputs are passed on at once, for speed


class Grid(NamedTuple):
    """A uint8 tensor stands for scale * (value - zero)."""

    scale: float
    zero: int


def choose_grid(values: Tensor) -> Grid:
    """The range that loses least, counting clipping as worse than rounding."""
    values = values.flatten()
    values = values[values != 0]
    best = []
    for share in np.linspace(0.5, 1.1, 7):
        low, high = share * min(float(values.min()), 0), share * float(values.max())
        scale = (high - low) / 255
        clipped = (values - values.clamp(low, high)).square().mean()
        best.append((scale**2 / 12 + CLIPPING_COST * float(clipped), scale, round(-low / scale)))
    return Grid(*min(best)[1:])


def round_weights(weight: Tensor, moments: Tensor) -> tuple[Tensor, Tensor]:
    """Integer weights, and each output channel's scale. Rounds one input at a time and lets the
    rest absorb the error (Frantar et al., 2022); `moments` is X'X of the layer's patches."""
    rows = weight.flatten(1)
    scale = rows.abs().amax(1).clamp(min=1e-6) / LEVELS
    columns = (rows / scale[:, None]).T.contiguous()
    damped = moments.double() + 0.02 * moments.diagonal().mean() * torch.eye(len(moments))
    spread = torch.linalg.cholesky(torch.linalg.inv(damped), upper=True).float()
    errors = torch.zeros_like(columns)
    for i, column in enumerate(columns):
        start = i - i % BLOCK
        if i == start:
            columns[i : i + BLOCK] -= spread[:i, i : i + BLOCK].T @ errors[:i]
        column -= spread[start:i, i] @ errors[start:i]
        errors[i] = (column - column.round().clamp(-LEVELS, LEVELS)) / spread[i, i]
    return columns.T.round().clamp(-LEVELS, LEVELS).reshape(weight.shape), scale
