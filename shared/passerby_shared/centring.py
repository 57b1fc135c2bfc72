"""Removes what a camera adds to everyone's appearance: the mean of the vectors that it gave.

A mean of few people is mostly their own appearance, so it is shrunk towards 0:
mean = sum / (count + PRIOR).
"""

import numpy as np
from scipy import sparse

PRIOR = 3.0  # people's worth of belief in no bias; less learns sooner, and takes clothes for light


def known_share(count: float) -> float:
    """The share of a plain mean of `count` people that is taken to be the camera's."""
    return count / (count + PRIOR)


class CameraMean:
    """One camera's shrunk mean, kept up as people are added and removed."""

    def __init__(self, size: int) -> None:
        self.total, self.count = np.zeros(size), 0.0
        self.mean = np.zeros(size, np.float32)

    def add(self, vector: np.ndarray, weight: float = 1.0) -> None:
        """A negative weight removes the vector. `mean` is replaced, not changed in place."""
        self.total += weight * vector.astype(np.float64)
        self.count += weight
        self.mean = (self.total / (self.count + PRIOR)).astype(np.float32)


def group_means(rows: np.ndarray, groups: np.ndarray, count: int, prior: float = 0) -> np.ndarray:
    """(count, d): the mean row of groups 0 to count - 1. An empty group's is 0."""
    shares = 1 / (np.bincount(groups, minlength=count)[groups] + prior)
    places = groups, np.arange(len(rows))
    return sparse.csr_array((shares.astype(rows.dtype), places), (count, len(rows))) @ rows


def camera_means(rows: np.ndarray, cameras: np.ndarray, count: int) -> np.ndarray:
    """(count, d): each camera's shrunk mean, to subtract from other rows than these."""
    return group_means(rows, cameras, count, PRIOR)


def centred(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each row less the exact mean of the rows with its label."""
    names, groups = np.unique(labels, return_inverse=True)
    return rows - group_means(rows, groups, len(names))[groups]
