"""Pairs true boxes with found ones, over all frames at once."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components

from passerby.datasets.mot import TrackedBoxes

BOXES_AT_ONCE = 20_000  # bounds the memory that their pairs take


@dataclass(frozen=True)
class Overlaps:
    """Pairs of a true and a found box that overlap in one frame, as rows of each."""

    truth: np.ndarray
    found: np.ndarray
    iou: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Overlaps":
        return Overlaps(self.truth[chosen], self.found[chosen], self.iou[chosen])


def iou(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """Intersection over union of boxes (..., 4), broadcast against each other."""
    sides = np.minimum(these[..., 2:], those[..., 2:]) - np.maximum(these[..., :2], those[..., :2])
    common = sides.clip(0).prod(axis=-1)
    ours, theirs = ((box[..., 2:] - box[..., :2]).prod(axis=-1) for box in (these, those))
    return common / np.maximum(ours + theirs - common, 1e-9)


def find_overlaps(people: TrackedBoxes, found: TrackedBoxes) -> Overlaps:
    """Tries each true box against the run of found boxes that has its frame."""
    parts = []
    for start in range(0, len(people) or 1, BOXES_AT_ONCE):
        frames = people.frame[start : start + BOXES_AT_ONCE]
        first = found.frame.searchsorted(frames)
        sizes = found.frame.searchsorted(frames, "right") - first
        ours = start + np.arange(len(frames)).repeat(sizes)
        theirs = np.arange(len(ours)) + (first - sizes.cumsum() + sizes).repeat(sizes)
        shares = iou(people.xyxy[ours], found.xyxy[theirs])
        parts.append([column[shares > 0] for column in (ours, theirs, shares)])
    return Overlaps(*map(np.concatenate, zip(*parts, strict=True)))


def assign(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Hungarian assignment on a list of edges: the indices of the one-to-one set that weighs most.

    Each connected component is solved on its own, and most are a single edge.
    """
    if not len(rows):
        return np.empty(0, np.intp)
    rows, columns = (np.unique(side, return_inverse=True)[1] for side in (rows, columns))
    size = rows.max() + columns.max() + 2
    graph = sparse.coo_array((np.ones(len(rows)), (rows, rows.max() + 1 + columns)), (size, size))
    component = connected_components(graph, directed=False)[1][rows]
    alone = np.bincount(component)[component] == 1
    rest = np.flatnonzero(~alone)
    rest = rest[component[rest].argsort(kind="stable")]
    row, column = (_rank_within(component[rest], side[rest]) for side in (rows, columns))
    starts = np.flatnonzero(np.diff(component[rest], prepend=-1))
    heights, widths = (np.maximum.reduceat(side, starts) + 1 for side in (row, column))
    # The components' tables lie end to end in one array, so that the loop only slices it.
    ends = (heights * widths).cumsum()
    table = starts.searchsorted(np.arange(len(rest)), "right") - 1
    cells = ends[table] - (heights[table] - row) * widths[table] + column
    values = np.zeros(ends[-1] if len(ends) else 0)
    values[cells], taken = weights[rest], np.zeros(len(values), bool)
    for end, height, width in zip(ends.tolist(), heights.tolist(), widths.tolist(), strict=True):
        span = slice(end - height * width, end)
        best = linear_sum_assignment(values[span].reshape(height, width), maximize=True)
        taken[span].reshape(height, width)[best] = True
    return np.sort(np.append(np.flatnonzero(alone), rest[taken[cells]]))


def _rank_within(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Numbers each group's distinct values from 0."""
    span = values.max(initial=0) + 1
    keys, ranks = np.unique(groups.astype(np.int64) * span + values, return_inverse=True)
    return ranks - keys.searchsorted(groups.astype(np.int64) * span)
