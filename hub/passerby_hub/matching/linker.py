"""Looks at the persons who are due, links those who are surely someone earlier, and takes back
links that later evidence undoes."""

from passerby_hub.matching.appearance import by_block, shortlists
from passerby_hub.matching.changes import Why
from passerby_hub.matching.records import Candidate, Person, Track
from passerby_hub.matching.scheduler import Scheduler
from passerby_hub.matching.scoring import weigh
from passerby_hub.matching.state import MatcherState
from passerby_hub.matching.topology import transit_time
from passerby_shared.protocol.events import Match

PROMISING = 0.1  # the probability of being someone earlier that earns second thoughts
DELAYS = (2.0, 6.0, 24.0)  # seconds before each of them
DOUBTFUL, KEPT_CANDIDATES = 0.02, 3  # candidates from this probability up can be looked up
KEPT_LINK = 0.7  # a link is taken back below this
LAG_SECONDS = 1.5  # a camera says who is in view once a second
MOST_CHALLENGES = 3  # by one person
CHALLENGED_TRACKS = 8  # the latest of the other person
OUTBID = 4.0  # the log ratio by which a challenger must look more like a track to take it
REVIEW_LOOKS = 3  # what a review costs


class Linker:
    def __init__(self, site: MatcherState) -> None:
        self.scheduler = Scheduler()
        self._site = site
        self._reviews: dict[Track, Person | None] = {}  # with whoever challenges the link

    @property
    def is_waiting(self) -> bool:
        return bool(self._reviews or self.scheduler)

    def run(self) -> None:
        persons = self._site.gallery.persons
        reviews, self._reviews = self._reviews, {}
        for track, challenger in reviews.items():
            if track.person in persons and self.scheduler.spare(REVIEW_LOOKS):
                self._review(track, challenger)
        while due := self.scheduler.take():
            probes = [persons[id] for id in due if id in persons]
            merged: dict[int, int] = {}
            for probe, shortlist in zip(
                probes, shortlists(self._site, probes) if probes else (), strict=True
            ):
                round = due[probe.id]
                candidates = self._look(probe, [merged.get(id, id) for id in shortlist], round == 0)
                if candidates and self._is_ripe(probe, candidates[0]):
                    merged[probe.id] = candidates[0].person.id
                    self._link(probe, candidates[0])
                else:
                    self._keep(probe, candidates)
                    if 1 - probe.novelty >= PROMISING and round < len(DELAYS):
                        self.scheduler.soon(probe.id, DELAYS[round], round + 1)

    def wake(self, person: int, delay: float = 1.0) -> None:
        """Asks for another look at someone whose own crops have not changed."""
        self.scheduler.soon(person, delay, len(DELAYS) - 1)

    def review(self, track: Track) -> None:
        """Asks for a track's link, if it has one, to be put to the test again."""
        if track.probability is not None:
            self._reviews.setdefault(track, None)

    def _is_ripe(self, probe: Person, best: Candidate) -> bool:
        """A camera that lags has not told yet when the person left it, or whether they did."""
        lagging = best.previous.in_view and transit_time(best.previous, probe.first) > LAG_SECONDS
        return best.probability >= self._site.rules.least_probability and not lagging

    def _look(self, probe: Person, shortlist: list[int], thorough: bool = False) -> list[Candidate]:
        persons = self._site.gallery.persons
        others = [persons[id] for id in sorted(set(shortlist) - {probe.id}) if id in persons]
        weighing = weigh(self._site, probe, others, thorough)
        for later in weighing.later:
            self.wake(later.id)
        for other in weighing.lookalikes:
            self._challenge(probe, other)
        return weighing.candidates

    def _challenge(self, probe: Person, other: Person) -> None:
        """The probe looks like someone whom it cannot be. Perhaps the one track that stands between
        them was linked wrongly, or else the least sure of them is really the probe's."""
        linked = other.tracks[1:][-CHALLENGED_TRACKS:]
        rivals = [track for track in linked if any(map(track.is_beside, probe.tracks))]
        if len(rivals) == 1 and probe.challenges < MOST_CHALLENGES:
            probe.challenges += 1
            weakest = min(linked, key=lambda track: track.probability or 1)
            self._reviews |= {rivals[0]: probe, weakest: probe}

    def _review(self, track: Track, challenger: Person | None) -> None:
        """Sets the track apart, with those linked through it, and sees whether it comes back."""
        site, person = self._site, self._site.gallery.persons[track.person]
        if challenger and site.gallery.persons.get(challenger.id) is not challenger:
            challenger = None
        claimed = challenger and not any(map(track.is_beside, challenger.tracks))
        group = [t for t in person.tracks if t is track or (t.via == track.id and not claimed)]
        if track not in group or person.first in group or any(map(site.labels.binds, group)):
            return
        alone = site.membership.split(person, group)
        probes = [challenger, alone] if challenger else [alone]
        looks = [
            self._look(probe, [*shortlist, person.id])
            for probe, shortlist in zip(probes, shortlists(site, probes), strict=True)
        ]
        back = next((c for c in looks[-1] if c.person is person), None)
        claim = next((c for c in looks[0][:1] if claimed and c.person is alone), None)
        outbid = (
            claim
            and self._is_ripe(probes[0], claim)
            and claim.appearance > OUTBID + (back.appearance if back else 0)
        )
        kept = min(KEPT_LINK, site.rules.least_probability)  # or it would be linked again at once
        if back and back.probability >= kept and not outbid:
            site.membership.merge(alone, person)
            return
        track.probability = None
        site.membership.correct(group, person.id, site.time)
        if claim and outbid:
            self._link(probes[0], claim)
        for probe in reversed(probes):
            self.scheduler.now(probe.id)

    def _keep(self, probe: Person, candidates: list[Candidate]) -> None:
        doubtful = [c for c in candidates[:KEPT_CANDIDATES] if c.probability >= DOUBTFUL]
        rows = [(c.previous.id, c.probability, self._why(probe, c)) for c in doubtful]
        self._site.changes.candidates[probe.first.id] = rows

    def _link(self, probe: Person, best: Candidate) -> None:
        site, first, previous = self._site, probe.first, best.previous
        crossed = previous.camera != first.camera
        why = self._why(probe, best) if crossed else {}
        site.learn_route(previous, first)
        site.membership.merge(probe, best.person)
        site.changes.candidates[first.id] = []
        site.changes.overlaps |= site.overlaps.learn_from(best.person)
        first.probability, first.via = best.probability, previous.id
        for track in probe.tracks:
            track.checked_weight = track.weight
        if crossed:
            site.changes.say_of(
                Match,
                site.time,
                first,
                previous_camera=previous.camera,
                previous_track=previous.id,
                transit_seconds=round(max(transit_time(previous, first), 0), 3),
                probability=round(best.probability, 4),
            )
            site.changes.whys[site.changes.last_seq] = why
        site.membership.correct(probe.tracks[crossed:], probe.id, site.time)
        for id in (best.person.id, *probe.claims, *best.person.claims):
            self.wake(id)

    def _why(self, probe: Person, candidate: Candidate) -> Why:
        why = by_block(self._site, probe, candidate.person, candidate.appearance)
        why |= {"timing": candidate.timing, "prior": candidate.prior}
        return {name: round(odds, 3) for name, odds in why.items()}
