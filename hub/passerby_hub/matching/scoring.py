"""From appearance, timing and what is impossible to the probability of each candidate.

    odds_j = likelihood ratio_j x rate_j / rate of newcomers,    p_j = odds_j / (1 + sum of odds)

rate_j is how soon person j is due at that camera, and the 1 stands for "nobody I know". Nothing
here changes the state.
"""

from dataclasses import dataclass, field, replace
from math import exp, inf, log, log1p

import numpy as np

from passerby_hub.matching.appearance import log_ratios
from passerby_hub.matching.cameras import OPENING_SECONDS
from passerby_hub.matching.conflicts import conflict, side_by_side
from passerby_hub.matching.records import RECENT_TRACKS, Arrival, Candidate, Person, Track, Transit
from passerby_hub.matching.state import MatcherState
from passerby_hub.matching.timing import timing
from passerby_hub.matching.topology import RESUMED
from passerby_shared.protocol.messages import WHOLE_PICTURE

LEAST_SHARE = 1e-3  # of an arrival, that is worth counting
HOPELESS_SHARE = 1e-4  # of the best candidate's odds, which no rival would make up for
LEAST_CLAIM = 0.04  # odds that are worth a rival's notice
SUPPORTED = 3  # the likeliest candidates, who may gain their duplicates' odds


@dataclass(frozen=True)
class Scores:
    candidates: list[Candidate] = field(default_factory=list)  # likeliest first
    arrival: Arrival = field(default_factory=lambda: Arrival(entered=1))
    claims: dict[int, float] = field(default_factory=dict)  # candidate -> odds, for rivals to see
    later: list[Person] = field(default_factory=list)  # may be the probe: their own query decides
    lookalikes: list[Person] = field(default_factory=list)  # cannot be the probe


def score(
    state: MatcherState, probe: Person, shortlist: list[Person], thorough: bool = False
) -> Scores:
    """Unless `thorough`, it stops early when no earlier person is possible."""
    parameters, crowd = state.parameters, len(state.gallery.persons)
    possible = {other for other in shortlist if not conflict(state, probe, other)}
    earlier, later, strangers, cohort = {}, [], {}, probe.first.arrival.cohort
    if shortlist and (thorough or any(other.precedes(probe) for other in possible)):
        ratios = log_ratios(state, probe, shortlist)
        cohort = _cohort(state, shortlist, ratios)
        ratios -= _commonness(state, probe.first, *cohort)
        for other, ratio in zip(shortlist, ratios.tolist(), strict=True):
            if other not in possible:
                strangers[other] = ratio
            elif other.precedes(probe):
                earlier[other] = ratio, state.overlaps.log_ratio(probe, other)
            elif thorough:
                likeness = ratio + state.overlaps.log_ratio(probe, other)
                if likeness > log(crowd) - parameters.notable_ratio:
                    later.append(other)
    common = sum(exp(min(ratio, parameters.lookalike_cap)) for ratio in strangers.values())
    prior = -log1p(parameters.lookalike_share * common / crowd)
    scores = _candidates(state, probe, earlier, prior) if earlier else Scores()
    lookalikes = [other for other, ratio in strangers.items() if ratio > parameters.notable_ratio]
    # Nor is it a newcomer if it is a false detection, or a second box on someone in view.
    twins = (strangers[o] for o in lookalikes if o.precedes(probe) and side_by_side(probe, o))
    false = _false_odds(state, probe, max(twins, default=-inf) + prior)
    novelty = scores.arrival.novelty / (1 + scores.arrival.novelty * false)
    arrival = scores.arrival._replace(novelty=novelty, cohort=cohort)
    return replace(scores, arrival=arrival, later=later, lookalikes=lookalikes)


def _false_odds(state: MatcherState, probe: Person, twin_ratio: float) -> float:
    """Against a newcomer's, the odds that the probe is a false detection, a second box on someone,
    or someone whom the tracker lost among others. A real visit begins where people come in, takes
    time, and gives a clear crop. `twin_ratio` is the log ratio of whoever looks most like it and
    was seen beside it."""
    first, tracks, p = probe.first, probe.tracks[:RECENT_TRACKS], state.parameters
    seconds = sum(track.last_seen - track.started for track in tracks)
    fragment, misplaced = p.doubled * exp(twin_ratio), 0.0
    if first.origin != WHOLE_PICTURE and first.started >= state.since + OPENING_SECONDS:
        camera = state.cameras[first.camera]
        if tracks[-1].ended:
            fragment += (p.fragment_weight / max(sum(track.weight for track in tracks), 0.01)) ** 2
            misplaced = p.spurious * exp(-seconds / p.spurious_seconds)
        earlier = camera.around(first.started, p.rate_arrivals)
        if (company := sum(track.last_seen > first.started for track in earlier) - 1) > 0:
            misplaced += p.slip_rate * company / camera.newcomer_rate(first, state.since, p)
        if misplaced:
            misplaced /= camera.entry_density(first.origin, first.arrival.entered, p)
    return misplaced + fragment * exp(-seconds / p.fragment_seconds)


def _candidates(
    state: MatcherState,
    probe: Person,
    earlier: dict[Person, tuple[float, float]],
    prior: float,
) -> Scores:
    """`earlier` gives each one's log ratios by appearance, and by place on shared ground."""
    persons, (ratios, places) = list(earlier), np.array(list(earlier.values())).T
    likeness, camera = ratios + places, probe.first.camera
    fit = timing(state, probe, persons, (likeness > state.parameters.plausible_ratio).tolist())
    rates = fit.routed + fit.resumed
    times = np.log(rates / fit.newcomers) + fit.onward + places
    alone = np.exp((ratios + times + prior).clip(max=60))
    least = max(state.parameters.negligible_odds, HOPELESS_SHARE * alone.max())
    likely = np.flatnonzero(alone > least).tolist()
    rivalries = _rivalries(state, probe, [persons[i] for i in likely])
    odds = {
        i: float(alone[i]) / (1 + rivalry) for i, rivalry in zip(likely, rivalries, strict=True)
    }
    likely.sort(key=lambda i: -odds[i])
    total = sum(odds.values())
    candidates, transits, hidden = [], [], 0.0
    for rank, i in enumerate(likely):
        # Missed links leave one human as several persons, who should not split the vote.
        support = odds[i] + sum(
            odds[k] * _sameness(state, persons[i], persons[k])
            for k in likely[rank + 1 :]
            if rank < SUPPORTED and odds[k] > LEAST_SHARE * total
        )
        terms = float(ratios[i]), float(times[i]), prior
        share, resumed = odds[i] / (1 + total), float(fit.resumed[i] / rates[i])
        previous = (resumed > 0.5 and fit.lost[i]) or fit.previous[i]
        candidates.append(Candidate(persons[i], previous, support / (1 + total), *terms))
        origin = fit.previous[i].camera
        transits.append(Transit(origin, camera, fit.steps[i], share * (1 - resumed)))
        hidden += share * resumed
    transits.append(Transit(camera, RESUMED, 1, hidden))
    candidates.sort(key=lambda candidate: -candidate.probability)
    taught = tuple(transit for transit in transits if transit.share > LEAST_SHARE)
    strong = (i for i in likely if odds[i] > LEAST_CLAIM)
    claims = {persons[i].id: float(alone[i]) / (1 + max(total - odds[i], 0)) for i in strong}
    return Scores(candidates, Arrival(1 / (1 + total), 1 - hidden, taught), claims)


def _cohort(state: MatcherState, shortlist: list[Person], ratios: np.ndarray) -> tuple[float, int]:
    """The sum of the probe's likelihood ratios over the gallery, and the gallery's size.

    The best is left out, and the others count as far as they are distinct people.
    """
    crowd = len(state.gallery.persons)
    capped = np.exp(ratios).clip(max=max(state.parameters.cohort_cap, crowd))
    capped[ratios.argmax()] = 0
    return float(capped @ [other.novelty for other in shortlist]), crowd


def _commonness(state: MatcherState, first: Track, total: float, count: int) -> float:
    """Cohort normalisation. A true likelihood ratio averages 1 over strangers, so it is scaled by
    how far it does, for the camera's other arrivals and for the probe. Otherwise lookalikes pass
    for returns, which raises the learned rate of returns, which lets more of them pass. And where
    nobody is alike, true returns would fall short, and lower that rate.
    """
    p = state.parameters
    near = state.cameras[first.camera].around(first.started, p.rate_arrivals, p.rate_arrivals)
    cohorts = [track.arrival.cohort for track in near if track is not first]
    theirs, pairs = map(sum, zip((0, 0), *cohorts, strict=True))
    usual = (p.camera_cohort * theirs + p.camera_cohort_prior) / (pairs + p.camera_cohort_prior)
    return log(max(usual, p.least_camera_cohort) + p.cohort * total / (count + p.cohort_prior))


def _rivalries(state: MatcherState, probe: Person, candidates: list[Person]) -> list[float]:
    """For each, the odds of being someone who cannot also be the probe: one step of belief
    propagation (Williams and Lau, 2014), which repeated queries carry on."""
    persons = state.gallery.persons
    claimants = {id for c in candidates for id in c.claims}
    others = (id for id in claimants if id != probe.id and id in persons)
    rivals = {id for id in others if conflict(state, probe, persons[id])}
    return [sum(odds for id, odds in c.claims.items() if id in rivals) for c in candidates]


def _sameness(state: MatcherState, one: Person, other: Person) -> float:
    """The probability that two candidates are one, by the later one's last query."""
    same = one.guesses.get(other.id) or other.guesses.get(one.id)
    return same if same and not conflict(state, one, other) else 0.0
