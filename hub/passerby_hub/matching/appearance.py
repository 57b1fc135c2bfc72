"""How much two persons' appearance speaks for their being one: ln of a likelihood ratio."""

import numpy as np

from passerby_hub.matching.gallery import Templates
from passerby_hub.matching.records import Person
from passerby_hub.matching.state import MatcherState
from passerby_hub.reid.openset import scores
from passerby_shared.compiled import compiled

Side = tuple[np.ndarray, np.ndarray]  # templates' gallery rows, and the share of bias left in each

# The model's calibration is a line, fitted across cameras, in colour. These fit it to a site.
LIFT = 0.8  # the truth is concave: above the line in the middle,
KNEE, BEND = 8.0, 0.2  # and below it at the top, since everyone has a double somewhere
COLD = 1.0  # taken off while the cameras' bias is unknown
SAME_CAMERA = 0.75, -2.2  # factor and offset: one camera makes strangers alike too
BOTH_GREY = 0.85, -2.0  # and so does the lack of colour
COMMON = 14.0  # per unit of cosine by which a template's neighbours are nearer than usual
SOUND_WEIGHT = 0.5  # a template of poorer crops than this says less, either way
COSINE_SLOPE = 3.0  # the score's change per unit of cosine, near a cosine of 0.5


def shortlists(state: MatcherState, probes: list[Person]) -> list[list[int]]:
    """For each probe, the ids of the persons who look most like it. One scan serves all."""
    if not probes:
        return []
    templates, counts = state.gallery.templates(probes, state.parameters.probe_templates)
    nearest = iter(state.gallery.nearest(templates.vectors, state.parameters.shortlist))
    owners = state.gallery.rows["person"]
    return [[id for _ in range(n) for id in owners[next(nearest)].tolist()] for n in counts]


def log_ratios(state: MatcherState, probe: Person, others: list[Person]) -> np.ndarray:
    """One for each of `others`. Neither they nor the probe need be in the gallery."""
    ours, _ = state.gallery.templates([probe], state.parameters.probe_templates)
    return compare(state, ours, others)


def compare(state: MatcherState, ours: Templates, others: list[Person]) -> np.ndarray:
    """For each of `others`, by the mean ratio over pairs of templates."""
    line, (theirs, counts) = state.model.calibration, state.gallery.templates(others)
    negatives, olmans = state.negatives.table, state.model.olmans
    table = np.array([scores(t, theirs.vectors, negatives, olmans) for t in ours.vectors])
    return _pooled_ratios(
        line.intercept - line.slope * table,
        line.pooled_offset,
        (ours.facts, ours.unknown),
        (theirs.facts, theirs.unknown),
        counts,
    )


@compiled
def _pooled_ratios(
    table: np.ndarray, pooled_offset: float, ours: Side, theirs: Side, counts: np.ndarray
) -> np.ndarray:
    """`table` has the model's log ratios, with `counts` columns for each person in turn."""
    pooled, start = np.empty(len(counts)), 0
    for person, count in enumerate(counts):
        total = trusted = 0.0
        for j in range(start, start + count):
            for i in range(len(table)):
                one, other = ours[0][i], theirs[0][j]
                several = 1 - (1 / max(one.weight, 1) + 1 / max(other.weight, 1)) / 2
                ratio = table[i, j] + pooled_offset * several + LIFT
                ratio -= COLD * (ours[1][i] + theirs[1][j]) / 2
                if one.camera == other.camera:
                    ratio = SAME_CAMERA[0] * ratio + SAME_CAMERA[1]
                if one.grey and other.grey:
                    ratio = BOTH_GREY[0] * ratio + BOTH_GREY[1]
                ratio -= COMMON * (one.common + other.common)
                ratio -= BEND * max(ratio - KNEE, 0)
                sound = min(one.weight / SOUND_WEIGHT, 1) * min(other.weight / SOUND_WEIGHT, 1)
                trust = min(one.weight, 1) * min(other.weight, 1)
                total += trust * np.exp(min(max(ratio * sound**0.3, -60), 60))
                trusted += trust
        pooled[person], start = np.log(total / trusted) if trusted else -60, start + count
    return pooled


def by_block(
    state: MatcherState, probe: Person, other: Person, log_ratio: float
) -> dict[str, float]:
    """`log_ratio`, shared among the model's blocks by weight, and by how each one's likeness
    differs from that of the whole."""
    model = state.model
    templates, (ours, theirs) = state.gallery.templates([probe, other])
    both = templates.vectors
    products = both[:ours].sum(axis=0) * both[ours:].sum(axis=0) / (ours * theirs)
    sums = np.add.reduceat(products, [block.start for block in model.blocks.values()])
    parts = dict(zip(model.blocks, sums.tolist(), strict=True))
    cosine, slope = sum(parts.values()), COSINE_SLOPE * model.calibration.slope
    return {
        name: model.weights[name] * log_ratio + slope * (part - model.weights[name] * cosine)
        for name, part in parts.items()
    }
