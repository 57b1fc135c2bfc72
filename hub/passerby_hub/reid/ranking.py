"""Closed-set ranking, as in the papers: the gallery is known to hold the probe's person."""

import numpy as np

from passerby_hub.reid.model import Ensemble
from passerby_hub.reid.olmans import OLMANS, Adaptation
from passerby_hub.reid.vectors import Floats, unit_rows
from passerby_hub.reid.weights import rescale
from passerby_shared.protocol.features import EMBEDDING

FORMS: dict[Adaptation, dict] = {  # OL-MANS's parameters, by the name that --olmans takes
    "on": {},
    "published": {"weight": 1.0, "normalise": False},
    "random": {"nearest": False},
}


def base_distances(ensemble: Ensemble, probes: Floats, gallery: Floats) -> Floats:
    """(probes, gallery, blocks): squared distances, each probe's rescaled to 0..1 in each block."""
    tables = np.empty((len(ensemble.blocks), len(probes), len(gallery)), np.float32)
    for table, (name, block) in zip(tables, ensemble.blocks.items(), strict=True):
        ours, theirs = probes[:, block], gallery[:, block]
        if name == EMBEDDING:  # it was trained for cosines; a descriptor's length is evidence
            ours, theirs = unit_rows(ours), unit_rows(theirs)
        table[:] = rescale(np.vecdot(theirs, theirs) - 2 * ours @ theirs.T)
    return np.moveaxis(tables, 0, -1)


class Ranker:
    """The weighted ensemble, re-ranked by OL-MANS. All rows are camera-centred projections."""

    def __init__(self, ensemble: Ensemble, olmans: Adaptation, negatives: Floats) -> None:
        self._ensemble = ensemble
        self._weights = np.array([ensemble.weights[name] for name in ensemble.blocks], np.float32)
        self._olmans = None
        if olmans != "off":
            self._olmans = OLMANS(**FORMS[olmans]).fit(negatives * ensemble.roots)

    def distances(self, probes: Floats, gallery: Floats) -> Floats:
        """(probes, gallery). They order one probe's gallery, and mean nothing beyond it."""
        overall = base_distances(self._ensemble, probes, gallery) @ self._weights
        if self._olmans is None or not len(probes):
            return overall
        roots = self._ensemble.roots
        return self._olmans.distances(probes * roots, gallery * roots, overall)
