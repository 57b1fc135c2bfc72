"""Each crop's person, camera and site, and single-shot trials drawn from them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from passerby_hub.reid.vectors import Rows


@dataclass(frozen=True)
class Trial:
    """The rows of the probes, and of the gallery."""

    probes: Rows
    gallery: Rows


@dataclass(frozen=True)
class Labels:
    """Integers, one per crop. No person or camera number is used at two sites.

    A site with a single camera number is one whose cameras are not known.

    Example:
        labels = passerby.describe("viper").labels
        first_camera = labels.persons[labels.cameras == 0]
    """

    persons: Rows
    cameras: Rows
    sites: Rows

    def __len__(self) -> int:
        return len(self.persons)

    def __getitem__(self, rows: np.ndarray) -> "Labels":
        return Labels(self.persons[rows], self.cameras[rows], self.sites[rows])

    def paired(self) -> Rows:
        """The persons seen by two cameras, or seen twice where cameras are not known."""
        views = self.cameras.copy()
        for site in groups(self.sites):
            if np.ptp(self.cameras[site]) == 0:
                views[site] = site
        seen = np.unique(np.stack([self.persons, views]), axis=1)[0]
        persons, counts = np.unique(seen, return_counts=True)
        return persons[counts > 1]

    def sample(self, count: int, random: np.random.Generator) -> Rows:
        """Up to `count` rows, shuffled, shared as evenly as can be among sites, then persons."""
        order = random.permutation(len(self))
        for numbers in (self.persons, self.sites):
            turn = np.empty(len(order), np.intp)
            for places in groups(numbers[order]):
                turn[places] = np.arange(len(places))
            order = order[turn.argsort(kind="stable")]
        return order[:count]

    def draw_trial(self, random: np.random.Generator) -> Trial:
        """A single-shot trial at one site: probe i matches gallery row i; distractors follow.

        With two cameras, the first gives the probes and the second the gallery, as in the papers.
        Distractors are those whom one gallery camera alone saw.
        """
        cameras = np.unique(self.cameras)
        probes, matches, distractors = [], [], []
        for rows in groups(self.persons):
            rows = random.permutation(rows)
            if len(cameras) == 2:
                rows = rows[np.argsort(self.cameras[rows], kind="stable")]
            elsewhere = rows[self.cameras[rows] != self.cameras[rows[0]]]
            others = rows[1:] if len(cameras) == 1 else elsewhere
            if len(others):
                probes.append(rows[0])
                matches.append(others[0])
            elif len(cameras) > 2 or self.cameras[rows[0]] != cameras[0]:
                distractors.append(rows[0])
        return Trial(np.array(probes, np.intp), np.array(matches + distractors, np.intp))


def groups(numbers: np.ndarray) -> list[Rows]:
    """The rows that share each number, in the numbers' order."""
    order = np.argsort(numbers, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)


def one_site(persons: ArrayLike, cameras: ArrayLike) -> Labels:
    """Numbers the names from 0, in their sorted order."""
    person, camera = (np.unique(names, return_inverse=True)[1] for names in (persons, cameras))
    return Labels(person, camera, np.zeros_like(person))
