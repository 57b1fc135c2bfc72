"""Trials on people, and where possible sites, that the base metrics were fitted without.

A metric draws its own training pairs almost to a point, so nothing can be learned from those.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from passerby_hub.reid.labels import Labels, Trial, centred, groups
from passerby_hub.reid.model import Ensemble
from passerby_hub.reid.vectors import MAX_REMEMBERED, Blocks, Floats, Rows, Vectors, select

Fitter = Callable[[Blocks, Labels], Ensemble]

FOLDS = 3  # more fits each on more of the people, and takes longer
MIN_PEOPLE = 2 * FOLDS  # seen by two cameras: a fold needs a match and a stranger
NEGATIVES = 1000  # in a model. Each costs the hub time at every look
PROBES = 300  # from a fold or site, so that each has a like say; small ones are drawn again
MAX_DRAWS = 5
MAX_GALLERY = 600


@dataclass(frozen=True)
class HeldOut:
    """One fold: its metrics, and trials on the rows that they were fitted without."""

    ensemble: Ensemble
    r: Floats  # every row's projection, less its camera's mean
    trials: list[Trial]
    negatives: Floats

    def pairs(self) -> list[tuple[Floats, Floats]]:
        """Each trial's (probes, gallery). Probe i matches gallery entry i."""
        return [(self.r[trial.probes], self.r[trial.gallery]) for trial in self.trials]


def hold_out(
    blocks: Blocks, labels: Labels, fit: Fitter, random: np.random.Generator
) -> Iterator[HeldOut]:
    sampled = len(labels) > MAX_REMEMBERED
    if sampled:
        rows = _sample(labels, random)
        blocks = {name: Vectors(x[rows].stored(), x.bands) for name, x in blocks.items()}
        labels = labels[rows]
    for out in _folds(labels, random):
        rest = np.flatnonzero(~out)
        ensemble = fit(select(blocks, rest), labels[rest])
        r = centred(ensemble.project_blocks(blocks), labels.cameras)
        sites = (
            np.flatnonzero(out & (labels.sites == site)) for site in np.unique(labels.sites[out])
        )
        trials = [trial for rows in sites for trial in _trials(labels, rows, random)]
        yield HeldOut(ensemble, r, trials, r[rest[labels[rest].spread(NEGATIVES, random)]])
    for x in blocks.values() if sampled else ():
        x.release()


def _trials(labels: Labels, rows: Rows, random: np.random.Generator) -> Iterator[Trial]:
    """Among some rows of one site, with the persons in a random order."""
    for _ in range(np.clip(PROBES // len(labels[rows].paired()), 1, MAX_DRAWS)):
        trial = labels[rows].draw(random)
        order = random.permutation(len(trial.probes))
        gallery = np.append(trial.gallery[order], trial.gallery[len(order) :])
        yield Trial(rows[trial.probes[order[:PROBES]]], rows[gallery[:MAX_GALLERY]])


def _folds(labels: Labels, random: np.random.Generator) -> list[np.ndarray]:
    """Masks of the rows held out in turn: whole sites if there are several, or else persons."""
    sites, sizes = np.unique(labels.sites, return_counts=True)
    if len(sites) > 1:
        turns = range(min(FOLDS, len(sites)))
        return [np.isin(labels.sites, sites[sizes.argsort()][turn::FOLDS]) for turn in turns]
    persons = random.permutation(labels.paired())
    return [np.isin(labels.persons, persons[turn::FOLDS]) for turn in range(FOLDS)]


def _sample(labels: Labels, random: np.random.Generator) -> Rows:
    """About MAX_REMEMBERED rows, an equal share from each site, in whole persons."""
    sites = groups(labels.sites)
    share, chosen = MAX_REMEMBERED // len(sites), []
    for rows in sites:
        persons = random.permutation(labels[rows].paired())
        crops = np.bincount(labels.persons[rows])[persons]
        persons = persons[: max(MIN_PEOPLE, (crops.cumsum() <= share).sum())]
        chosen.append(rows[np.isin(labels.persons[rows], persons)])
    return np.concatenate(chosen)
