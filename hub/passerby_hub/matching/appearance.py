"""How much two persons' looks speak for their being one: ln of a likelihood ratio."""

import numpy as np

from passerby_hub.learning.openset import scores
from passerby_hub.matching.records import Person
from passerby_hub.matching.site import Site

SHORTLIST = 24  # templates re-ranked for each of a probe's own
PROBE_TEMPLATES = 3  # the latest cameras that saw the probe

# The model's calibration is a line, fitted across cameras, in colour. These fit it to a site.
LIFT = 0.8  # the truth is concave: above the line in the middle,
KNEE, BEND = 8.0, 0.2  # and below it at the top, since everyone has a double somewhere
COLD = 1.0  # taken off while the cameras' bias is unknown
SAME_CAMERA = 0.75, -2.2  # factor and offset: one camera makes strangers alike too
BOTH_GREY = 0.85, -2.0  # and so does the lack of colour
COMMON = 14.0  # per unit of cosine by which a template's neighbours are nearer than usual
SOUND_WEIGHT = 0.5  # a template of poorer crops than this says less, either way
COSINE_SLOPE = 3.0  # the score's change per unit of cosine, near a cosine of 0.5


def shortlists(site: Site, probes: list[Person]) -> list[list[int]]:
    """For each probe, the ids of the persons who look most like it. One scan serves all."""
    own = [_probe_rows(probe) for probe in probes]
    templates = site.gallery.templates([row for rows in own for row in rows])
    nearest = iter(site.gallery.nearest(templates, SHORTLIST))
    owners = site.gallery.rows["person"]
    return [[id for _ in rows for id in owners[next(nearest)].tolist()] for rows in own]


def log_ratios(site: Site, probe: Person, others: list[Person]) -> np.ndarray:
    own = _probe_rows(probe)
    return compare(
        site,
        site.gallery.templates(own),
        site.gallery.rows[own],
        site.gallery.unknown_bias(own),
        others,
    )


def compare(
    site: Site, templates: np.ndarray, facts: np.ndarray, unknown: np.ndarray, others: list[Person]
) -> np.ndarray:
    """For each of `others`, by the mean ratio over pairs of templates.

    `facts` are the templates' gallery rows, and `unknown` the share of bias left in each.
    """
    line, rows = site.model.calibration, [row for other in others for row in other.rows.values()]
    candidates, ours, theirs = site.gallery.templates(rows), facts[:, None], site.gallery.rows[rows]
    table = np.array(
        [scores(t, candidates, site.negatives.table, site.model.olmans) for t in templates]
    )
    pooled = 1 - (1 / np.maximum(ours["weight"], 1) + 1 / np.maximum(theirs["weight"], 1)) / 2
    ratios = line.intercept - line.slope * table + line.pooled_offset * pooled + LIFT
    ratios -= COLD * (unknown[:, None] + site.gallery.unknown_bias(rows)) / 2
    for alike, (factor, offset) in (
        (ours["camera"] == theirs["camera"], SAME_CAMERA),
        (ours["grey"] & theirs["grey"], BOTH_GREY),
    ):
        ratios = np.where(alike, factor * ratios + offset, ratios)
    ratios -= COMMON * (ours["common"] + theirs["common"])
    ratios -= BEND * np.maximum(ratios - KNEE, 0)
    ratios *= (
        np.minimum(ours["weight"] / SOUND_WEIGHT, 1)
        * np.minimum(theirs["weight"] / SOUND_WEIGHT, 1)
    ) ** 0.3
    trust = np.minimum(ours["weight"], 1) * np.minimum(theirs["weight"], 1)
    starts = np.cumsum([0, *(len(other.rows) for other in others[:-1])])
    total = np.add.reduceat((trust * np.exp(ratios.clip(-60, 60))).sum(axis=0), starts)
    return np.log(total / np.add.reduceat(trust.sum(axis=0), starts))


def by_block(site: Site, probe: Person, other: Person, log_ratio: float) -> dict[str, float]:
    """`log_ratio`, shared among the model's blocks by weight, and by how each one's likeness
    differs from that of the whole."""
    model = site.model
    both, count = (
        site.gallery.templates([*probe.rows.values(), *other.rows.values()]),
        len(probe.rows),
    )
    products = both[:count].sum(axis=0) * both[count:].sum(axis=0) / (count * len(other.rows))
    sums = np.add.reduceat(products, [block.start for block in model.blocks.values()])
    parts = dict(zip(model.blocks, sums.tolist(), strict=True))
    cosine, slope = sum(parts.values()), COSINE_SLOPE * model.calibration.slope
    return {
        name: model.weights[name] * log_ratio + slope * (part - model.weights[name] * cosine)
        for name, part in parts.items()
    }


def _probe_rows(probe: Person) -> list[int]:
    return list(probe.rows.values())[-PROBE_TEMPLATES:]
