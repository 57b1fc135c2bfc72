"""From looks, timing and what is impossible to the probability of each candidate.

    odds_j = likelihood ratio_j x timing_j x (1 - v) / (v N),    p_j = odds_j / (1 + sum of odds)

v is the share of the camera's arrivals that are new to the site, and N the number of earlier
persons whom the probe may be. The 1 stands for "nobody I know".
"""

from dataclasses import dataclass, field
from math import exp, log, log1p

import numpy as np

from passerby_hub.matching.appearance import log_ratios
from passerby_hub.matching.conflicts import conflict
from passerby_hub.matching.records import Candidate, Person
from passerby_hub.matching.state import MatcherState
from passerby_hub.matching.timing import arrivals

NEGLIGIBLE = 0.004  # odds of a candidate not worth weighing further
NOTABLE = 3.0  # the log ratio of someone who looks much like the probe
# A known stranger who looks like the probe shows that the look is common here, as a uniform is.
# One such stranger may be a tracker's slip, so each counts for at most exp(LOOKALIKE_CAP).
LOOKALIKES, LOOKALIKE_CAP = 0.1, 4.0
BRIDGE = 0.7  # how far a probe that looks like two candidates says that they are one


@dataclass
class Weighing:
    candidates: list[Candidate] = field(default_factory=list)  # likeliest first
    later: list[Person] = field(default_factory=list)  # may be the probe: their own look decides
    lookalikes: list[Person] = field(default_factory=list)  # cannot be the probe


def weigh(site: MatcherState, probe: Person, shortlist: list[Person], thorough: bool) -> Weighing:
    """Also notes the outcome on the probe, its camera and the candidates, for other looks to use.

    Unless `thorough`, it stops early when no earlier person is possible.
    """
    for id in probe.guesses:
        if id in site.gallery.persons:
            site.gallery.persons[id].claims.pop(probe.id, None)
    probe.guesses, probe.novelty, result = {}, 1.0, Weighing()
    site.cameras[probe.first.camera].note(probe.first.id, 1.0, 0.0)
    site.changes.cameras.add(probe.first.camera)
    site.changes.persons[probe.id] = probe
    possible = {other for other in shortlist if not conflict(site, probe, other)}
    if not shortlist or not (thorough or any(other.precedes(probe) for other in possible)):
        return result
    earlier, common, crowd = {}, 0.0, len(site.gallery.persons)
    for other, looks in zip(shortlist, log_ratios(site, probe, shortlist).tolist(), strict=True):
        if other not in possible:
            common += exp(min(looks, LOOKALIKE_CAP))
            if looks > NOTABLE:
                result.lookalikes.append(other)
        elif other.precedes(probe):
            earlier[other] = looks, site.overlaps.log_ratio(probe, other)
        elif thorough and looks + site.overlaps.log_ratio(probe, other) > log(crowd) - NOTABLE:
            result.later.append(other)
    if earlier:
        result.candidates = _candidates(
            site, probe, earlier, shortlist, log1p(LOOKALIKES * common / crowd)
        )
        probe.guesses = {c.person.id: c.probability for c in result.candidates}
    return result


def _candidates(
    site: MatcherState,
    probe: Person,
    earlier: dict[Person, tuple[float, float]],
    shortlist: list[Person],
    commonness: float,
) -> list[Candidate]:
    """`earlier` gives each one's log ratios by looks, and by place on a shared floor."""
    persons, (looks, places) = list(earlier), np.array(list(earlier.values())).T
    camera, fit = site.cameras[probe.first.camera], arrivals(site, probe, persons, shortlist)
    newcomers, untimely = camera.habits(besides=probe.first.id)
    timely = untimely + (1 - untimely) * fit.timeliness
    timing = np.log(timely * fit.nearness) + places
    prior = log((1 - newcomers) / newcomers / fit.crowd) - commonness
    alone = np.exp(looks + timing + prior)
    likely = np.flatnonzero(alone > NEGLIGIBLE).tolist()
    odds = {i: float(alone[i]) / (1 + _rivalry(site, probe, persons[i])) for i in likely}
    total = sum(odds.values())
    probe.novelty = 1 / (1 + total)
    unexplained = sum(odds[i] * untimely / float(timely[i]) for i in likely)
    camera.note(probe.first.id, probe.novelty, unexplained * probe.novelty)
    candidates = []
    for i in likely:
        persons[i].claims[probe.id] = float(alone[i]) / (1 + max(total - odds[i], 0))
        # Missed links leave one human as several persons, who should not split the vote.
        support = odds[i] + sum(
            odds[k]
            * _sameness(
                site, persons[i], persons[k], min(looks[i] + places[i], looks[k] + places[k])
            )
            for k in likely
            if k != i and odds[k] <= odds[i]
        )
        terms = float(looks[i]), float(timing[i]), prior
        candidates.append(Candidate(persons[i], fit.previous[i], support / (1 + total), *terms))
    return sorted(candidates, key=lambda candidate: -candidate.probability)


def _rivalry(site: MatcherState, probe: Person, person: Person) -> float:
    """The odds that the person is someone who cannot also be the probe: one step of belief
    propagation (Williams and Lau, 2014), which repeated looks carry on."""
    if not person.claims:
        return 0.0
    persons = site.gallery.persons
    person.claims = {rival: odds for rival, odds in person.claims.items() if rival in persons}
    return sum(
        odds for rival, odds in person.claims.items() if conflict(site, probe, persons[rival])
    )


def _sameness(site: MatcherState, one: Person, other: Person, likeness: float) -> float:
    """The probability that two candidates are one, given a probe that is this like both."""
    same = one.guesses.get(other.id) or other.guesses.get(one.id)
    if not same or conflict(site, one, other):
        return 0.0
    lifted = same * exp(BRIDGE * max(likeness, 0))
    return lifted / (lifted + 1 - same)
