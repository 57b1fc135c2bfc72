"""How much two persons' appearance speaks for their being one: ln of a likelihood ratio."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from passerby_hub.matching.records import Candidate, Person
from passerby_hub.matching.state import MatcherState
from passerby_hub.reid.openset import scores

COSINE_SLOPE = 3.0  # the score's change per unit of cosine, near a cosine of 0.5
WELL_POOLED = 0.7  # the signal at which the model's pooled_offset holds in full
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
    same_view: np.ndarray  # the share of its pairs of templates with the first's from one camera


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
    cameras, first = templates.facts["camera"], slice(counts[0])
    common = (cameras[:, None] == cameras[first]) @ shares[first]
    return Appearances(
        vectors,
        np.bincount(owners, weights),
        totals / (totals + 1),
        np.bincount(owners, shares * templates.unknown),
        np.bincount(owners, shares * templates.facts["grey"]),
        np.bincount(owners, shares * common),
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
    ratios = line.intercept - line.slope * table
    several = 1 - (1 / max(each.weights[0], 1) + 1 / each.weights[1:].clip(1)) / 2
    ratios += fit.offset * several
    single = 1 / (2 + fit.crop_noise)  # the signal in one good crop
    pooled = (np.sqrt(each.signal[0] * each.signal[1:]) - single).clip(0)
    ratios += line.pooled_offset * pooled / (WELL_POOLED - single)
    ratios += fit.cold * (each.unknown[0] + each.unknown[1:]) / 2
    ratios += each.grey[0] * each.grey[1:] * ((fit.grey_factor - 1) * ratios + fit.grey)
    ratios += fit.same_view * each.same_view[1:] * (1 - several)
    knees = fit.knee * (1 + several) / 2
    ratios += fit.steepening * ratios.clip(max=0) - fit.bend * (ratios - knees).clip(0)
    # With some probability the crops show someone else, or nobody, and then they say nothing.
    sound = each.weights / (each.weights + state.parameters.outlier_weight)
    sound = sound[0] * sound[1:]
    ratios = np.log(1 - sound + sound * np.exp(ratios.clip(-60, 60)))
    return np.where(sound > 0, ratios, IMPOSSIBLE)


def by_block(
    state: MatcherState, probe: Person, candidates: Sequence[Candidate]
) -> list[dict[str, float]]:
    """Each candidate's log ratio, shared among the model's blocks by weight, and by how each
    block's likeness differs from that of the whole."""
    if not candidates:
        return []
    model = state.model
    vectors = appearances(state, [probe, *(c.person for c in candidates)]).vectors
    starts = [block.start for block in model.blocks.values()]
    parts = np.add.reduceat(vectors[0] * vectors[1:], starts, axis=1)
    weights = np.array([model.weights[name] for name in model.blocks])
    deviations = parts - np.outer(parts.sum(axis=1), weights)
    shares = np.outer([c.appearance for c in candidates], weights)
    shares += COSINE_SLOPE * model.calibration.slope * deviations
    return [dict(zip(model.blocks, row, strict=True)) for row in shares.tolist()]
