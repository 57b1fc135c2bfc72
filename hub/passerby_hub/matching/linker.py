"""Scores the persons who are due, links those who are surely someone earlier, and takes back
links that later evidence undoes. What scoring finds is written into the state here alone."""

from dataclasses import replace

from passerby_hub.matching.appearance import by_block, shortlists
from passerby_hub.matching.changes import Why
from passerby_hub.matching.records import Candidate, Person, Track
from passerby_hub.matching.scoring import Scores, score
from passerby_hub.matching.state import MatcherState
from passerby_hub.matching.topology import transit_time
from passerby_shared.protocol.events import Match

DOUBTFUL, KEPT_CANDIDATES = 0.02, 3  # candidates from this probability up can be looked up
LAG_SECONDS = 1.5  # a camera says who is in view once a second
CHALLENGED_TRACKS = 8  # the latest of the other person


class Linker:
    def __init__(self, state: MatcherState) -> None:
        self._state, self._scheduler = state, state.scheduler
        self._parameters, self._persons = state.parameters, state.gallery.persons

    def run(self) -> None:
        """Does the work that is due, as far as the budget allows."""
        for track, challenger in self._scheduler.take_reviews():
            self._review(track, self._persons.get(challenger))
        while due := self._scheduler.take_queries():
            probes = [self._persons[id] for id in due if id in self._persons]
            merged: dict[int, int] = {}
            for probe, ids in zip(probes, shortlists(self._state, probes), strict=True):
                shortlist = self._listed({merged.get(id, id) for id in ids} - {probe.id})
                if best := self._query(probe, shortlist, due[probe.id]):
                    merged[probe.id] = best.id

    def wake(self, person: int, delay: float = 1.0) -> None:
        """Asks for another query for someone whose own crops have not changed."""
        if person in self._persons:
            last_round = len(self._parameters.repeat_delays) - 1
            self._scheduler.soon(self._persons[person], delay, last_round)

    def _listed(self, ids: set[int]) -> list[Person]:
        return [self._persons[id] for id in sorted(ids) if id in self._persons]

    def _query(self, probe: Person, shortlist: list[Person], round: int) -> Person | None:
        """Returns the person whom the probe became, if any."""
        scores = score(self._state, probe, shortlist, thorough=round == 0)
        self._note(probe, scores)
        for later in scores.later:
            self.wake(later.id)
        for other in scores.lookalikes:
            self._challenge(probe, other)
        if scores.candidates and self._is_ripe(probe, best := scores.candidates[0]):
            self._link(probe, best)
            return best.person
        self._state.changes.candidates[probe.first.id] = [
            (candidate.previous.id, candidate.probability, self._why(probe, candidate))
            for candidate in scores.candidates[:KEPT_CANDIDATES]
            if candidate.probability >= DOUBTFUL
        ]
        delays = self._parameters.repeat_delays
        if 1 - scores.novelty >= self._parameters.promising and round < len(delays):
            self._scheduler.soon(probe, delays[round], round + 1)
        return None

    def _note(self, probe: Person, scores: Scores) -> None:
        """Leaves the outcome on the probe, its camera and its candidates, for other queries."""
        state, first = self._state, probe.first
        for guessed in self._listed(set(probe.guesses)):
            guessed.claims.pop(probe.id, None)
        for id, odds in scores.claims.items():
            claimed = self._persons[id]
            claimed.claims = {i: o for i, o in claimed.claims.items() if i in self._persons}
            claimed.claims[probe.id] = odds
        probe.guesses = {c.person.id: c.probability for c in scores.candidates}
        probe.novelty = scores.novelty
        state.cameras[first.camera].note(first.id, scores.novelty, scores.untimely)
        state.changes.cameras.add(first.camera)
        state.changes.persons[probe.id] = probe

    def _is_ripe(self, probe: Person, best: Candidate) -> bool:
        """A camera that lags has not told yet when the person left it, or whether they did."""
        lagging = best.previous.in_view and transit_time(best.previous, probe.first) > LAG_SECONDS
        return best.probability >= self._state.rules.least_probability and not lagging

    def _challenge(self, probe: Person, other: Person) -> None:
        """The probe looks like someone whom it cannot be. Perhaps the one track that stands between
        them was linked wrongly, or else the least sure of them is really the probe's."""
        linked = other.tracks[max(len(other.tracks) - CHALLENGED_TRACKS, 1) :]
        rivals = [track for track in linked if any(map(track.is_beside, probe.tracks))]
        if len(rivals) == 1 and probe.challenges < self._parameters.most_challenges:
            probe.challenges += 1
            self._scheduler.review(rivals[0], probe.id)
            self._scheduler.review(min(linked, key=lambda t: t.probability or 1), probe.id)

    def _review(self, track: Track, challenger: Person | None) -> None:
        """Scores the track, with those linked through it, as if it stood apart from its person.
        Only if it would not come back does anything change."""
        state, person = self._state, self._persons[track.person]
        claimed = challenger and not any(map(track.is_beside, challenger.tracks))
        group = [t for t in person.tracks if t is track or (t.via == track.id and not claimed)]
        if person.first in group or any(t.by_operator or state.labels.binds(t) for t in group):
            return
        alone = Person(0, group)
        rest = replace(person, tracks=[t for t in person.tracks if t not in group], rows={})

        def scores(probe: Person, *hypotheses: Person) -> Scores:
            [ids] = shortlists(state, [probe])
            others = self._listed(set(ids) - {probe.id, person.id})
            return score(state, probe, [*others, *hypotheses])

        claim = None
        if challenger:
            rival = scores(challenger, rest, alone)
            rest.claims = rest.claims | {challenger.id: rival.claims.get(rest.id, 0)}
            claim = next((c for c in rival.candidates[:1] if c.person is alone), None)
        back = next((c for c in scores(alone, rest).candidates if c.person is rest), None)
        least = self._parameters.outbid + (back.appearance if back else 0)
        if not (
            challenger and claim and claim.appearance > least and self._is_ripe(challenger, claim)
        ):
            claim = None
        # Above the least probability, it would be linked again at once.
        kept = min(self._parameters.kept_link, state.rules.least_probability)
        if back and back.probability >= kept and not claim:
            return
        alone = state.membership.split(person, group)
        track.probability, track.via = None, 0
        state.membership.correct(group, person.id)
        if challenger and claim:
            self._link(challenger, replace(claim, person=alone))
        elif challenger:
            self._scheduler.now(challenger)
        self._scheduler.now(alone)

    def _link(self, probe: Person, best: Candidate) -> None:
        state, first, previous = self._state, probe.first, best.previous
        crossed = previous.camera != first.camera
        why = self._why(probe, best) if crossed else {}
        state.membership.merge(probe, best.person)
        state.learn_route(previous, first)
        state.changes.candidates[first.id] = []
        state.changes.overlaps |= state.overlaps.learn_from(best.person)
        first.probability, first.via = best.probability, previous.id
        for track in probe.tracks:
            track.checked_weight = track.weight
        if crossed:
            state.changes.say_of(
                Match,
                first.last_seen,
                first,
                previous_camera=previous.camera,
                previous_track=previous.id,
                transit_seconds=round(max(transit_time(previous, first), 0), 3),
                probability=round(best.probability, 4),
            )
            state.changes.whys[state.changes.last_seq] = why
        state.membership.correct(probe.tracks[crossed:], probe.id)
        for id in (best.person.id, *probe.claims, *best.person.claims):
            self.wake(id)

    def _why(self, probe: Person, candidate: Candidate) -> Why:
        why = by_block(self._state, probe, candidate.person, candidate.appearance)
        why |= {"timing": candidate.timing, "prior": candidate.prior}
        return {name: round(odds, 3) for name, odds in why.items()}
