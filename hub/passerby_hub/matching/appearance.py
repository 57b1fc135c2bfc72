"""How much two persons' looks speak for their being one."""

import numpy as np

from passerby_hub.learning.openset import scores
from passerby_hub.matching.gallery import Gallery
from passerby_hub.matching.negatives import RollingNegatives
from passerby_hub.matching.records import Person

SHORTLIST = 24  # templates re-ranked for each of a probe's own
PROBE_TEMPLATES = 3  # the latest cameras that saw the probe
SAME_CAMERA_OFFSET = -2.2  # log odds: one camera makes strangers look alike too
OFFSET = -1.7
LIFT = 0.7
COMMON = 14.0
SAME_SLOPE = 0.75
BEND, KNEE = 0.3, 8.0
SOUND_WEIGHT = 0.5


class Appearance:
    def __init__(self, gallery: Gallery, negatives: RollingNegatives) -> None:
        self._gallery, self._negatives = gallery, negatives

    def shortlists(self, probes: list[Person]) -> list[list[int]]:
        """For each probe, the ids of the persons who look most like it. One scan serves all."""
        own = [list(probe.rows.values())[-PROBE_TEMPLATES:] for probe in probes]
        templates = self._gallery.templates([row for rows in own for row in rows])
        nearest = iter(self._gallery.nearest(templates, SHORTLIST))
        owners = self._gallery.rows["person"]
        return [
            np.unique(owners[np.hstack([next(nearest) for _ in rows])]).tolist() for rows in own
        ]

    def log_ratios(self, probe: Person, others: list[Person]) -> np.ndarray:
        own = list(probe.rows.values())[-PROBE_TEMPLATES:]
        return self.compare(self._gallery.templates(own), self._gallery.rows[own], others)

    def compare(self, templates: np.ndarray, facts: np.ndarray, others: list[Person]) -> np.ndarray:
        """ln of the likelihood ratio, "one person" against "strangers", for each of `others`."""
        model, line = self._gallery.model, self._gallery.model.calibration
        rows = [row for other in others for row in other.rows.values()]
        theirs, their_facts = self._gallery.templates(rows), self._gallery.rows[rows]
        table = np.array(
            [scores(t, theirs, self._negatives.table, model.olmans) for t in templates]
        )
        weights, their_weights = facts["weight"][:, None], their_facts["weight"]
        pooled = 1 - (1 / np.maximum(weights, 1) + 1 / np.maximum(their_weights, 1)) / 2
        ratios = line.intercept - line.slope * table + OFFSET * pooled + LIFT
        ratios = np.where(
            facts["camera"][:, None] == their_facts["camera"],
            SAME_SLOPE * ratios + SAME_CAMERA_OFFSET,
            ratios,
        )
        ratios -= COMMON * (facts["common"][:, None] + their_facts["common"])
        ratios -= BEND * np.maximum(ratios - KNEE, 0)
        ratios *= (
            np.minimum(weights / SOUND_WEIGHT, 1) * np.minimum(their_weights / SOUND_WEIGHT, 1)
        ) ** 0.3
        trust = np.minimum(weights, 1) * np.minimum(their_weights, 1)
        starts = np.cumsum([0, *(len(other.rows) for other in others[:-1])])
        total = np.add.reduceat((trust * np.exp(ratios.clip(-60, 60))).sum(axis=0), starts)
        return np.log(total / np.add.reduceat(trust.sum(axis=0), starts))

    def shares(self, probe: Person, other: Person, log_ratio: float) -> dict[str, float]:
        """`log_ratio`, split over the model's blocks by what each adds to the likeness."""
        ours, theirs = (self._gallery.templates(list(p.rows.values())) for p in (probe, other))
        products, model = ours.mean(axis=0) * theirs.mean(axis=0), self._gallery.model
        parts = {name: float(products[block].sum()) for name, block in model.blocks.items()}
        cosine, slope = sum(parts.values()), 3 * model.calibration.slope  # per cosine, near 0.5
        return {
            name: model.weights[name] * log_ratio + slope * (part - model.weights[name] * cosine)
            for name, part in parts.items()
        }
