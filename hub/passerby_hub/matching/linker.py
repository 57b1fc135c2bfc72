"""Scores the persons who are due, links those who are surely someone earlier, and takes back
links that later evidence undoes. What scoring finds is written into the state here alone."""

from dataclasses import replace
from math import inf

from passerby_hub.matching.appearance import by_block, shortlists
from passerby_hub.matching.changes import Why
from passerby_hub.matching.records import RECENT_TRACKS, Candidate, Person, Track
from passerby_hub.matching.scoring import Scores, score
from passerby_hub.matching.state import MatcherState
from passerby_hub.matching.timing import LAG_SECONDS
from passerby_hub.matching.topology import transit_time
from passerby_shared.protocol.events import Match
from passerby_shared.protocol.messages import WHOLE_PICTURE

DOUBTFUL, KEPT_CANDIDATES = 0.02, 3  # candidates from this probability up can be looked up
MOST_CLAIMS = 8  # the strongest on one person
MOST_ROUNDS = 16  # of work that leads to more work; a handful is usual
CHALLENGED_TRACKS = 8  # the latest of the other person


class Linker:
    def __init__(self, state: MatcherState) -> None:
        self._state, self._scheduler = state, state.scheduler
        self._parameters, self._persons = state.parameters, state.gallery.persons

    def run(self, repeat: bool = True) -> None:
        """Does the work that is due, as far as the budget allows. With `repeat`, a promising
        probe is queried again later."""
        for track, challenger in self._scheduler.take_reviews():
            self._review_link(track, self._persons.get(challenger))
        while due := self._scheduler.take_queries():
            probes = [self._persons[id] for id in due if id in self._persons]
            merged: dict[int, int] = {}
            for probe, ids in zip(probes, shortlists(self._state, probes), strict=True):
                shortlist = self._shortlist(probe, {merged.get(id, id) for id in ids})
                if best := self._query(probe, shortlist, due[probe.id]):
                    merged[probe.id] = best.id
                elif repeat:
                    self._repeat(probe, due[probe.id])

    def run_out(self) -> None:
        """Does all pending work, and what that leads to, without waiting for its time."""
        for _ in range(MOST_ROUNDS):
            if self._scheduler:
                times = (time for time, _ in self._scheduler.due.values())
                self._scheduler.advance(max(times, default=self._state.time))
                self.run(repeat=False)

    def wake(self, person: int, delay: float = 1.0) -> None:
        """Asks for another query for someone whose own crops have not changed."""
        if person in self._persons:
            last_round = len(self._parameters.repeat_delays) - 1
            self._scheduler.soon(self._persons[person], delay, last_round)

    def _listed(self, ids: set[int]) -> list[Person]:
        return [self._persons[id] for id in sorted(ids) if id in self._persons]

    def _shortlist(self, probe: Person, ids: set[int]) -> list[Person]:
        """Those who look like the probe, and those whom time and place alone make likely."""
        state, first = self._state, probe.first
        if first.origin != WHOLE_PICTURE:
            count, longest = self._parameters.neighbours, self._parameters.longest_hidden
            near = state.cameras[first.camera].around(first.started, count)
            for name in state.overlaps.partners(first.camera):
                near += state.cameras[name].around(first.started, count)
            ids = ids | {track.person for track in near if transit_time(track, first) < longest}
        return self._listed(ids - {first.person})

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
        doubtful = [c for c in scores.candidates[:KEPT_CANDIDATES] if c.probability >= DOUBTFUL]
        self._state.changes.candidates[probe.first.id] = [
            (candidate.previous.id, candidate.probability, why)
            for candidate, why in zip(doubtful, self._whys(probe, doubtful), strict=True)
        ]
        return None

    def _repeat(self, probe: Person, round: int) -> None:
        delays = self._parameters.repeat_delays
        if sum(probe.guesses.values()) >= self._parameters.promising and round < len(delays):
            self._scheduler.soon(probe, delays[round], round + 1)

    def _note(self, probe: Person, scores: Scores) -> None:
        """Leaves the outcome on the probe, its camera and its candidates, for other queries."""
        state, first = self._state, probe.first
        for guessed in self._listed(set(probe.guesses)):
            guessed.claims.pop(probe.id, None)
        for id, odds in scores.claims.items():
            claims = self._persons[id].claims
            claims[probe.id] = odds
            if len(claims) > MOST_CLAIMS:
                del claims[min(claims, key=lambda rival: claims[rival] * (rival in self._persons))]
        probe.guesses = {c.person.id: c.probability for c in scores.candidates}
        probe.novelty = scores.arrival.novelty
        state.learn(first, scores.arrival)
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

    def _review_link(self, track: Track, challenger: Person | None) -> None:
        """Those linked through the track go with it, unless a challenger may take it."""
        claimed = challenger and not any(map(track.is_beside, challenger.tracks))
        around = self._persons[track.person].tracks_around(track.started, RECENT_TRACKS)
        group = [t for t in around if t is track or (t.via == track.id and not claimed)]
        if track in group:
            self.review(group, challenger)

    def review(
        self, group: list[Track], challenger: Person | None = None, least_ratio: float = -inf
    ) -> Scores | None:
        """Scores some of a person's tracks as if they stood apart, and parts them if they would
        not come back, or look less alike than `least_ratio`. If the link holds, nothing changes,
        and their scores are returned."""
        state, person = self._state, self._persons[group[0].person]
        if person.first in group or any(map(self._is_fixed, group)):
            return None
        leaving = set(group)
        rest = replace(person, tracks=[t for t in person.tracks if t not in leaving], rows={})
        alone, claim = Person(0, group), None
        if challenger:
            rival = self._hypothetical(person, challenger, rest, alone)
            rest.claims = rest.claims | {challenger.id: rival.claims.get(rest.id, 0)}
            if rival.candidates and self._is_ripe(challenger, best := rival.candidates[0]):
                claim = best if best.person is alone else None
        scores = self._hypothetical(person, alone, rest)
        back = next((c for c in scores.candidates if c.person is rest), None)
        if claim and claim.appearance < self._parameters.outbid + (back.appearance if back else 0):
            claim = None
        # Above the least probability, it would be linked again at once.
        kept = min(self._parameters.kept_link, state.rules.least_probability)
        if back and back.probability >= kept and back.appearance >= least_ratio and not claim:
            return scores
        alone = state.membership.split(person, group)
        alone.first.probability, alone.first.via = None, 0
        state.membership.correct(group, person.id)
        if challenger and claim:
            self._link(challenger, replace(claim, person=alone))
        elif challenger:
            self._scheduler.now(challenger)
        self._scheduler.now(alone)
        return None

    def _is_fixed(self, track: Track) -> bool:
        """An operator's word stands, and so does a link whose evidence is no longer at hand."""
        state = self._state
        lost = state.overlaps.has_lost(track) or not track.vector.any()
        return lost or track.by_operator or state.labels.binds(track)

    def _hypothetical(self, person: Person, probe: Person, *parts: Person) -> Scores:
        """Scores the probe as if `parts` stood in the gallery in that person's place."""
        [ids] = shortlists(self._state, [probe])
        others = [other for other in self._shortlist(probe, set(ids)) if other is not person]
        return score(self._state, probe, [*others, *parts])

    def _link(self, probe: Person, best: Candidate) -> None:
        state, first, previous = self._state, probe.first, best.previous
        crossed = previous.camera != first.camera
        why = self._whys(probe, [best])[0] if crossed else {}
        state.membership.merge(probe, best.person)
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

    def _whys(self, probe: Person, candidates: list[Candidate]) -> list[Why]:
        whys = by_block(self._state, probe, candidates)
        for why, candidate in zip(whys, candidates, strict=True):
            why |= {"timing": candidate.timing, "prior": candidate.prior}
        return [{name: round(odds, 3) for name, odds in why.items()} for why in whys]
