"""Cross-validation: trials on people, or whole sites, that the base metrics were fitted without.

A metric maps its own training pairs almost to one point, so weights cannot be learned from those.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from passerby_hub.reid.labels import Labels, Trial, groups
from passerby_hub.reid.model import Ensemble
from passerby_hub.reid.vectors import MAX_CACHED_ROWS, Blocks, Floats, Rows, Vectors, select
from passerby_shared.centring import centred

Fitter = Callable[[Blocks, Labels], Ensemble]

FOLDS = 3  # more fits each on more of the people, and takes longer
MIN_PEOPLE = 2 * FOLDS  # seen by two cameras: a fold needs a match and a wrong candidate
NEGATIVES = 1000  # in a model. Each costs the hub time at every query
PROBES = 300  # from a fold or site, so that each weighs the same; small ones are drawn again
MAX_DRAWS = 5
MAX_GALLERY = 600


@dataclass(frozen=True)
class Fold:
    """Base metrics, and trials on the rows that they were fitted without."""

    ensemble: Ensemble
    projected: Floats  # every row's projection, less its camera's mean
    trials: list[Trial]
    negatives: Floats

    def pairs(self) -> list[tuple[Floats, Floats]]:
        """Each trial's (probes, gallery). Probe i matches gallery entry i."""
        return [(self.projected[t.probes], self.projected[t.gallery]) for t in self.trials]


def hold_out(
    blocks: Blocks, labels: Labels, fit: Fitter, random: np.random.Generator
) -> Iterator[Fold]:
    sampled = len(labels) > MAX_CACHED_ROWS
    if sampled:
        rows = _sample(labels, random)
        blocks = {name: Vectors(x[rows].stored(), x.bands) for name, x in blocks.items()}
        labels = labels[rows]
    for out in _folds(labels, random):
        rest = np.flatnonzero(~out)
        ensemble = fit(select(blocks, rest), labels[rest])
        projected = centred(ensemble.project_blocks(blocks), labels.cameras)
        sites = (
            np.flatnonzero(out & (labels.sites == site)) for site in np.unique(labels.sites[out])
        )
        trials = [trial for rows in sites for trial in _trials(labels, rows, random)]
        negatives = projected[rest[labels[rest].sample(NEGATIVES, random)]]
        yield Fold(ensemble, projected, trials, negatives)
    for x in blocks.values() if sampled else ():
        x.release()


def _trials(labels: Labels, rows: Rows, random: np.random.Generator) -> Iterator[Trial]:
    """Among some rows of one site, with the persons in a random order."""
    for _ in range(np.clip(PROBES // len(labels[rows].paired()), 1, MAX_DRAWS)):
        trial = labels[rows].draw_trial(random)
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
    """About MAX_CACHED_ROWS rows, an equal share from each site, in whole persons."""
    sites = groups(labels.sites)
    share, chosen = MAX_CACHED_ROWS // len(sites), []
    for rows in sites:
        persons = random.permutation(labels[rows].paired())
        crops = np.bincount(labels.persons[rows])[persons]
        persons = persons[: max(MIN_PEOPLE, (crops.cumsum() <= share).sum())]
        chosen.append(rows[np.isin(labels.persons[rows], persons)])
    return np.concatenate(chosen)
