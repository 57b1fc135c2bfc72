"""Ranking a gallery that is known to hold the probe's person, as the papers do."""

import numpy as np

from passerby_hub.reid.model import Ensemble
from passerby_hub.reid.olmans import Adaptation, LocalMetric, Negatives
from passerby_hub.reid.vectors import Floats
from passerby_shared.protocol.features import EMBEDDING

LOCAL_SHARE = 0.5  # of OL-MANS beside the ensemble; the paper has 1
CLEARANCE = 1e-3  # a negative nearer than this is a copy of the probe


def base_distances(ensemble: Ensemble, probes: Floats, gallery: Floats) -> Floats:
    """(probes, gallery, blocks): squared distances, each probe's rescaled to 0..1 in each block."""
    tables = np.empty((len(ensemble.blocks), len(probes), len(gallery)), np.float32)
    for table, (name, block) in zip(tables, ensemble.blocks.items(), strict=True):
        ours, theirs = probes[:, block], gallery[:, block]
        if name == EMBEDDING:  # it was trained for cosines; a descriptor's length is evidence
            ours, theirs = _unit(ours), _unit(theirs)
        table[:] = np.vecdot(theirs, theirs) - 2 * ours @ theirs.T
        table -= table.min(axis=1, keepdims=True)
        table /= _largest(table)
    return np.moveaxis(tables, 0, -1)


class Ranker:
    """Takes projections less their cameras' means, for the negatives as for the rest."""

    def __init__(self, ensemble: Ensemble, olmans: Adaptation, negatives: Floats) -> None:
        self._ensemble, self._olmans = ensemble, olmans
        self._weights = np.array([ensemble.weights[name] for name in ensemble.blocks], np.float32)
        self._negatives = Negatives(self._local_space(negatives))

    def distances(self, probes: Floats, gallery: Floats) -> np.ndarray:
        """(probes, gallery). They order one probe's gallery, and mean nothing beyond it."""
        overall = base_distances(self._ensemble, probes, gallery) @ self._weights
        if self._olmans == "off":
            return overall
        gallery, nearest = self._local_space(gallery), self._olmans != "random"
        local = np.empty_like(overall)
        for row, probe in zip(local, self._local_space(probes), strict=True):
            row[:] = LocalMetric(probe, self._negatives, CLEARANCE, nearest).distances(gallery)
        share = 1 if self._olmans == "published" else LOCAL_SHARE
        return overall / _largest(overall) + share * local / _largest(local)

    def _local_space(self, r: Floats) -> Floats:
        weighted = r * self._ensemble.roots
        return weighted if self._olmans == "published" else _unit(weighted)


def _unit(rows: Floats) -> Floats:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def _largest(table: Floats) -> Floats:
    return np.maximum(table.max(axis=1, keepdims=True), np.float32(1e-20))
