"""How much two persons' appearance speaks for their being one: ln of a likelihood ratio."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from passerby_hub.matching.records import Person
from passerby_hub.matching.state import MatcherState
from passerby_hub.reid.openset import scores

COSINE_SLOPE = 3.0  # the score's change per unit of cosine, near a cosine of 0.5
IMPOSSIBLE = -60.0  # the log ratio of someone who has no crops to compare


@dataclass(frozen=True)
class Appearances:
    """A row for each person: their templates from all cameras, pooled by precision. A poor crop
    thus counts for little, and cannot chain two people together."""

    vectors: np.ndarray  # of unit length
    weights: np.ndarray  # the sum of the crops' qualities
    signal: np.ndarray  # the share of the vector that is the person, not noise
    unknown: np.ndarray  # the share of camera bias that is left in
    grey: np.ndarray  # the share without colour
    owners: np.ndarray  # for each template: the row that it went into, its camera and its share
    cameras: np.ndarray
    shares: np.ndarray


def appearances(state: MatcherState, persons: Sequence[Person]) -> Appearances:
    """The persons need not be in the gallery."""
    templates, counts = state.gallery.templates(persons)
    owners, weights = np.arange(len(persons)).repeat(counts), templates.facts["weight"]
    precisions = weights / (weights + state.model.matching.crop_noise)
    totals = np.bincount(owners, precisions)
    shares = precisions / totals.clip(1e-9)[owners]
    vectors = templates.vectors
    if len(owners) > len(persons):
        pooling = np.zeros((len(persons), len(owners)), np.float32)
        pooling[owners, np.arange(len(owners))] = shares
        vectors = state.model.unit(pooling @ vectors, in_place=True)
    return Appearances(
        vectors,
        np.bincount(owners, weights),
        totals / (totals + 1),
        np.bincount(owners, shares * templates.unknown),
        np.bincount(owners, shares * templates.facts["grey"]),
        owners,
        templates.facts["camera"],
        shares,
    )


def shortlists(state: MatcherState, probes: Sequence[Person]) -> list[list[int]]:
    """For each probe, the ids of the persons who look most like it. One scan serves all."""
    if not probes:
        return []
    nearest = state.gallery.nearest(appearances(state, probes).vectors, state.parameters.shortlist)
    return [state.gallery.rows["person"][rows].tolist() for rows in nearest]


def log_ratios(state: MatcherState, probe: Person, others: Sequence[Person]) -> np.ndarray:
    """One for each of `others`. The model's line holds for single crops from two well-known
    cameras, so it is corrected for anything else."""
    line, fit = state.model.calibration, state.model.matching
    each = appearances(state, [probe, *others])
    table = scores(each.vectors[0], each.vectors[1:], state.negatives.table, state.model.olmans)
    ratios = line.intercept - line.slope * table + fit.offset
    single = 1 / (2 + fit.crop_noise)  # the signal in one good crop
    ratios += (
        line.pooled_offset
        * (np.sqrt(each.signal[0] * each.signal[1:]) - single).clip(0)
        / (1 - single)
    )
    ratios += fit.cold * (each.unknown[0] + each.unknown[1:]) / 2
    own = np.bincount(each.cameras, each.shares * (each.owners == 0))
    shared = np.bincount(each.owners, each.shares * own[each.cameras])[1:]
    ratios += shared * (fit.same_camera + fit.same_camera_cold * each.unknown[0])
    ratios += each.grey[0] * each.grey[1:] * ((fit.grey_factor - 1) * ratios + fit.grey)
    ratios -= fit.bend * (ratios - fit.knee).clip(0)
    # With some probability the crops show someone else, or nobody, and then they say nothing.
    sound = each.weights / (each.weights + state.parameters.outlier_weight)
    sound = sound[0] * sound[1:]
    ratios *= sound**state.parameters.temper
    ratios = np.log(1 - sound + sound * np.exp(ratios.clip(-60, 60)))
    return np.where(sound > 0, ratios, IMPOSSIBLE)


def by_block(
    state: MatcherState, probe: Person, other: Person, log_ratio: float
) -> dict[str, float]:
    """`log_ratio`, shared among the model's blocks by weight, and by how each one's likeness
    differs from that of the whole."""
    model = state.model
    ours, theirs = appearances(state, [probe, other]).vectors
    sums = np.add.reduceat(ours * theirs, [block.start for block in model.blocks.values()])
    parts = dict(zip(model.blocks, sums.tolist(), strict=True))
    cosine, slope = sum(parts.values()), COSINE_SLOPE * model.calibration.slope
    return {
        name: model.weights[name] * log_ratio + slope * (part - model.weights[name] * cosine)
        for name, part in parts.items()
    }
