"""From looks, timing and what is impossible to the probability of each candidate."""

from collections.abc import Callable
from itertools import pairwise
from math import exp, hypot, log, log1p

import numpy as np

from passerby_hub.matching.appearance import Appearance
from passerby_hub.matching.records import Candidate, Person, Track
from passerby_hub.matching.routes import lapse
from passerby_hub.matching.site import Site

RECENT_TRACKS = 40  # of one person, checked for conflicts
NEGLIGIBLE = 0.004  # odds of a candidate not worth weighing further
NEARBY = 60.0  # how much likelier someone is to turn up just where they vanished
STRAYING = 0.35  # body heights a second
LOOKALIKES = 0.3  # how far a known stranger who looks like the probe makes that look common
COMMON_CAP = 4
CHALLENGING = 3.0
FAR = 0.3
WAKING = 3.0
RETURN_SECONDS = 3.0
AT_EDGE = 0.1
BRIDGE = 0.7  # how far a probe that looks like two candidates says that they are one


class Odds:
    def __init__(self, site: Site, appearance: Appearance) -> None:
        self._gallery, self._routes, self._labels = site.gallery, site.routes, site.labels
        self._cameras = site.cameras
        self._overlaps, self._appearance = site.overlaps, appearance

    def conflict(self, one: Person, other: Person) -> bool:
        """Whether they cannot be one person."""
        if self._labels.part(one, other):
            return True
        ours, theirs = one.tracks[-RECENT_TRACKS:], other.tracks[-RECENT_TRACKS:]
        if any(a.is_beside(b) for a in ours for b in theirs if a.camera == b.camera):
            return True
        return self._routes.has_rules and any(
            a.person != b.person and self._routes.forbids(a, b)
            for a, b in pairwise(sorted(ours + theirs, key=lambda track: track.started))
        )

    def weigh(
        self,
        probe: Person,
        others: list[Person],
        wake: Callable[[Person], None],
        challenge: Callable[[Person], None],
    ) -> list[Candidate]:
        """The earlier persons whom the probe may be, likeliest first.

        `newcomers` is the share of its camera's persons that are new to the site. `wake` is
        called with each later person who may be the probe: that is for their own look to decide.
        """
        earlier, looks, places, common = [], [], [], 0.0
        ratios = self._appearance.log_ratios(probe, others).tolist()
        for other, ratio in zip(others, ratios, strict=True):
            if self.conflict(probe, other):
                common += exp(min(ratio, COMMON_CAP)) * self._surely_beside(probe, other)
                if ratio > CHALLENGING:
                    challenge(other)
                continue
            place = self._overlaps.log_ratio(probe, other) if self._overlaps.cameras else 0.0
            if other.precedes(probe):
                earlier.append(other)
                looks.append(ratio)
                places.append(place)
            elif ratio + place > log(len(self._gallery.persons)) - WAKING:
                wake(other)
        if not earlier:
            return []
        previous, densities = self._arrivals(probe.first, earlier)
        near = np.log([_nearness(track, probe.first) for track in previous])
        rest, resting = self._rest(probe, others)
        count = len(earlier) + resting
        camera = self._cameras[probe.first.camera]
        newcomers, untimely = camera.habits(besides=probe.first.id)
        timely = untimely + (1 - untimely) * count * densities / (densities.sum() + rest)
        timing = np.log(timely) + places + near
        prior = log((1 - newcomers) / newcomers / count) - log1p(
            LOOKALIKES * common / len(self._gallery.persons)
        )
        alone = np.exp(looks + timing + prior)
        likely = np.flatnonzero(alone > NEGLIGIBLE).tolist()
        persons = [earlier[i] for i in likely]
        odds = alone[likely] / [1 + self._rivalry(probe, person) for person in persons]
        probe.novelty = float(1 / (1 + odds.sum()))
        camera.note(
            probe.first.id, probe.novelty, float(odds @ (untimely / timely[likely])) * probe.novelty
        )
        for i, person, own in zip(likely, persons, odds.tolist(), strict=True):
            person.claims[probe.id] = float(alone[i] / (1 + max(odds.sum() - own, 0)))
        probabilities = self._merge_duplicates(
            persons, odds, [looks[i] + places[i] for i in likely]
        )
        candidates = [
            Candidate(earlier[i], previous[i], p, looks[i], float(timing[i]), prior)
            for i, p in zip(likely, probabilities, strict=True)
        ]
        return sorted(candidates, key=lambda candidate: -candidate.probability)

    @staticmethod
    def _surely_beside(one: Person, other: Person) -> bool:
        return any(
            a.camera == b.camera and min(a.last_seen, b.last_seen) > max(a.started, b.started)
            for a in one.tracks[-RECENT_TRACKS:]
            for b in other.tracks[-RECENT_TRACKS:]
        )

    def _arrivals(self, track: Track, others: list[Person]) -> tuple[list[Track], np.ndarray]:
        """For each person, where they would have come from, and the density of arriving now."""
        previous = [
            max(
                (t for t in other.tracks if t.started <= track.started),
                key=lambda t: t.last_seen,
            )
            for other in others
        ]
        origins = np.array([self._routes.numbers[t.camera] for t in previous], np.int32)
        lapses = np.array([lapse(t, track) for t in previous])
        densities = self._routes.densities(origins, lapses, track.camera)
        return previous, densities

    def _rest(self, probe: Person, others: list[Person]) -> tuple[float, int]:
        """The summed density, and the count, of the earlier persons off the shortlist."""
        rows = self._gallery.rows
        if len(others) + 1 >= len(self._gallery.persons):
            return 0.0, 0
        lapses = probe.first.started - rows["left"]
        lapses[[row for person in (probe, *others) for row in person.rows.values()]] = np.nan
        densities = self._routes.densities(rows["camera"].copy(), lapses, probe.first.camera)
        return float(densities.sum()), len(self._gallery.persons) - len(others) - 1

    def _rivalry(self, probe: Person, person: Person) -> float:
        """The odds that the person is someone who cannot also be the probe: one step of belief
        propagation (Williams and Lau, 2014), which repeated looks carry on."""
        persons = self._gallery.persons
        return sum(
            odds
            for rival, odds in person.claims.items()
            if rival != probe.id and rival in persons and self.conflict(probe, persons[rival])
        )

    def _merge_duplicates(
        self, persons: list[Person], odds: np.ndarray, ratios: list[float]
    ) -> list[float]:
        """Missed links leave one human as several persons, who should not split the vote."""
        probabilities = []
        for i, person in enumerate(persons):
            support = odds[i]
            for k, other in enumerate(persons):
                same = person.guesses.get(other.id) or other.guesses.get(person.id)
                if same and odds[k] <= odds[i] and not self.conflict(person, other):
                    lifted = same * exp(BRIDGE * max(min(ratios[i], ratios[k]), 0))
                    support += odds[k] * lifted / (lifted + 1 - same)
            probabilities.append(float(support / (1 + odds.sum())))
        return probabilities


def _nearness(previous: Track, track: Track) -> float:
    """Within one camera, people turn up about where they vanished."""
    if previous.camera != track.camera:
        return 1.0
    before, after = previous.box, track.origin
    height = max(before[3] - before[1], after[3] - after[1], 0.01)
    across = (after[0] + after[2] - before[0] - before[2]) / 2 * 1.5  # views are wider than tall
    down = (after[1] + after[3] - before[1] - before[3]) / 2
    gap = max(lapse(previous, track), 0)
    near = exp(-0.5 * (hypot(across, down) / height / (0.4 + STRAYING * gap)) ** 2)
    nearby = NEARBY * (AT_EDGE if after[0] < 0.02 or after[2] > 0.98 else 1)
    return FAR + (1 - FAR + nearby * exp(-gap / RETURN_SECONDS)) * near
