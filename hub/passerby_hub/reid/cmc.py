"""The cumulative matching characteristic (CMC) and mean average precision."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from passerby_hub.reid.estimator import BadArgument, check_labels, check_matrix
from passerby_hub.reid.labels import Labels

RANKED = np.dtype([("person", np.intp), ("rank", np.intp), ("precision", float)])


def cmc(
    distances: ArrayLike,
    probe_ids: ArrayLike | None = None,
    gallery_ids: ArrayLike | None = None,
    probe_cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
) -> NDArray[np.float64]:
    """The share of probes whose first match is within rank 1, 2, ... of the gallery.

    A tie goes to the wrong candidate. A probe with no match in the gallery is left out.

    Args:
        distances: (probes, gallery); lower is more alike.
        probe_ids, gallery_ids: Who each row and column shows. By default row i matches column i.
        probe_cameras, gallery_cameras: With these, the probe's person in the probe's own camera
            is passed over, as in Market-1501's protocol.

    Example:
        >>> cmc([[0.1, 0.9], [0.2, 0.3]]).tolist()
        [0.5, 1.0]
    """
    table = check_matrix("distances", distances)
    ranks = _rank_table(table, probe_ids, gallery_ids, probe_cameras, gallery_cameras)["rank"]
    return np.bincount(ranks - 1, minlength=table.shape[1]).cumsum() / len(ranks)


def mean_average_precision(
    distances: ArrayLike,
    probe_ids: ArrayLike | None = None,
    gallery_ids: ArrayLike | None = None,
    probe_cameras: ArrayLike | None = None,
    gallery_cameras: ArrayLike | None = None,
) -> float:
    """mAP, from 0 to 1. The arguments are those of `cmc`.

    Example:
        >>> mean_average_precision([[0.1, 0.9], [0.2, 0.3]])
        0.75
    """
    table = check_matrix("distances", distances)
    ranked = _rank_table(table, probe_ids, gallery_ids, probe_cameras, gallery_cameras)
    return float(ranked["precision"].mean())


def rank_matches(
    distances: Iterable[np.ndarray], probes: Labels, gallery: Labels, across: bool
) -> np.ndarray:
    """A RANKED for each probe that has a match: its first match's rank, and its average precision.

    With `across`, the probe's person in the probe's own camera is passed over.
    """
    results = []
    for row, person, camera in zip(distances, probes.persons, probes.cameras, strict=True):
        same = gallery.persons == person
        matches = np.sort(row[same & (gallery.cameras != camera) if across else same])
        if len(matches):
            found = np.arange(1, len(matches) + 1)
            wrong = np.sort(row[~same & (row <= matches[-1])])
            places = found + wrong.searchsorted(matches, "right")
            results.append((person, places[0], (found / places).mean()))
    return np.array(results, RANKED)


def label_axes(
    shape: tuple[int, ...], rows: ArrayLike | None, columns: ArrayLike | None, what: str = "ids"
) -> tuple[np.ndarray, np.ndarray]:
    """Numbers the labels of a (probes, gallery) table alike on both axes; by default 0, 1, ..."""
    if rows is None and columns is None:
        return np.arange(shape[0]), np.arange(shape[1])
    if rows is None or columns is None:
        raise BadArgument(f"give both probe_{what} and gallery_{what}, or neither")
    both = (
        check_labels(f"probe_{what}", rows, shape[0]),
        check_labels(f"gallery_{what}", columns, shape[1]),
    )
    numbers = np.unique(np.concatenate(both), return_inverse=True)[1]
    return numbers[: shape[0]], numbers[shape[0] :]


def _rank_table(
    table: np.ndarray,
    probe_ids: ArrayLike | None,
    gallery_ids: ArrayLike | None,
    probe_cameras: ArrayLike | None,
    gallery_cameras: ArrayLike | None,
) -> np.ndarray:
    persons = label_axes(table.shape, probe_ids, gallery_ids)
    cameras = label_axes(table.shape, probe_cameras, gallery_cameras, "cameras")
    probes, gallery = (Labels(p, c, 0 * p) for p, c in zip(persons, cameras, strict=True))
    ranked = rank_matches(table, probes, gallery, across=probe_cameras is not None)
    if not len(ranked):
        raise BadArgument("no probe has a match in the gallery: check the ids and the cameras")
    return ranked
