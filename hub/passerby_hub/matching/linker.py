"""Looks at the persons who are due, and links those who are surely someone earlier."""

from passerby_hub.matching.agenda import Agenda
from passerby_hub.matching.appearance import Appearance
from passerby_hub.matching.changes import Why
from passerby_hub.matching.odds import Odds
from passerby_hub.matching.records import Candidate, Person, Track
from passerby_hub.matching.routes import lapse
from passerby_hub.matching.site import Site
from passerby_shared.events import Match

SUFFIX = True
PROMISING = 0.1
DELAYS = (2.0, 6.0, 24.0)  # seconds before each second thought about a promising candidate
DOUBTFUL = 0.02  # the probability from which a candidate is kept, and looked at again
KEPT_CANDIDATES = 3
KEPT_LINK = 0.5  # a link is taken back when better crops bring it below this


class Linker:
    def __init__(self, site: Site, least_probability: float) -> None:
        self.agenda = Agenda()
        self.appearance = Appearance(site.gallery, site.negatives)
        self._site, self._least = site, least_probability
        self._reviews: dict[Track, Person | None] = {}
        self._odds = Odds(site, self.appearance)

    def run(self) -> None:
        persons = self._site.gallery.persons
        reviews, self._reviews = self._reviews, {}
        for track, challenger in reviews.items():
            if track.person in persons and self.agenda.spare(3):
                self._review(track, challenger)
        while due := self.agenda.take():
            probes = [persons[id] for id in due if id in persons]
            shortlists = self.appearance.shortlists(probes) if probes else []
            heirs: dict[int, int] = {}
            for probe, shortlist in zip(probes, shortlists, strict=True):
                candidates = self._weigh(
                    probe, [heirs.get(id, id) for id in shortlist], due[probe.id] == 0
                )
                if candidates and candidates[0].probability >= self._least:
                    heirs[probe.id] = candidates[0].person.id
                    self._link(probe, candidates[0])
                    continue
                self._keep(probe, candidates)
                if 1 - probe.novelty >= PROMISING and (round := due[probe.id]) < len(DELAYS):
                    self.agenda.soon(probe.id, DELAYS[round], round + 1)

    def review(self, track: Track) -> None:
        """Asks for a linked track to be put to the test again."""
        self._reviews.setdefault(track, None)

    def _challenge(self, probe: Person, other: Person) -> None:
        """The probe looks like someone whom it cannot be. Perhaps that one's link is wrong."""
        rivals = [t for t in other.tracks[1:][-8:] if any(map(t.is_beside, probe.tracks))]
        if len(rivals) == 1 and probe.challenges < 3:
            probe.challenges += 1
            self._reviews[rivals[0]] = probe

    def _review(self, track: Track, challenger: Person | None) -> None:
        site, person = self._site, self._site.gallery.persons[track.person]
        if track is person.first or site.labels.binds(track):
            return
        group = [track] + [
            t
            for t in person.tracks
            if t.started > track.started and t.via in (track.id,) and SUFFIX
        ]
        alone = site.roster.split(person, group)
        if challenger and challenger.id in site.gallery.persons:
            self._weigh(challenger, self.appearance.shortlists([challenger])[0])
        [shortlist] = self.appearance.shortlists([alone])
        candidates = self._weigh(alone, [*shortlist, person.id])
        if any(c.person is person and c.probability >= KEPT_LINK for c in candidates):
            site.roster.merge(alone, person)
            for candidate in candidates:
                candidate.person.claims.pop(alone.id, None)
        else:
            track.probability = None
            site.roster.correct(group, person.id, site.time)
            self.agenda.now(alone.id)
            if challenger:
                self.agenda.now(challenger.id)

    def _weigh(self, probe: Person, shortlist: list[int], fresh: bool = False) -> list[Candidate]:
        persons, camera = self._site.gallery.persons, self._site.cameras[probe.first.camera]
        for id in probe.guesses:
            if id in persons:
                persons[id].claims.pop(probe.id, None)
        probe.novelty, candidates = 1.0, []
        if others := [
            persons[id] for id in sorted(set(shortlist)) if id in persons and id != probe.id
        ]:
            candidates = self._odds.weigh(
                probe,
                others,
                lambda p: fresh and self._wake(p.id),
                lambda p: self._challenge(probe, p),
            )
        probe.guesses = {c.person.id: c.probability for c in candidates}
        if not candidates:
            camera.note(probe.first.id, 1.0, 0.0)
        self._site.changes.cameras.add(probe.first.camera)
        self._site.changes.persons[probe.id] = probe
        return candidates

    def _keep(self, probe: Person, candidates: list[Candidate]) -> None:
        """Stores the doubtful candidates."""
        doubtful = [c for c in candidates[:KEPT_CANDIDATES] if c.probability >= DOUBTFUL]
        rows = [(c.previous.id, c.probability, self._why(probe, c)) for c in doubtful]
        self._site.changes.candidates[probe.first.id] = rows

    def _link(self, probe: Person, best: Candidate) -> None:
        site, time = self._site, self._site.time
        why, first = self._why(probe, best), probe.first
        site.learn_route(best.previous, first)
        site.changes.candidates[first.id] = []
        site.roster.merge(probe, best.person)
        site.changes.overlaps |= site.overlaps.learn_from(best.person)
        first.probability, first.via = best.probability, best.previous.id
        for track in probe.tracks:
            track.checked_weight = track.weight
        if best.previous.camera == first.camera:
            site.roster.correct(probe.tracks, probe.id, time)
        else:
            site.changes.say_of(
                Match,
                time,
                first,
                previous_camera=best.previous.camera,
                previous_track=best.previous.id,
                transit_seconds=round(max(lapse(best.previous, first), 0), 3),
                probability=round(best.probability, 4),
            )
            site.changes.whys[site.changes.last_seq] = why
            site.roster.correct(probe.tracks[1:], probe.id, time)
        for id in (best.person.id, *probe.claims, *best.person.claims):
            self._wake(id)

    def _wake(self, person: int) -> None:
        self.agenda.soon(person, 1, len(DELAYS) - 1)

    def _why(self, probe: Person, candidate: Candidate) -> Why:
        why = self.appearance.shares(probe, candidate.person, candidate.appearance)
        why |= {"timing": candidate.timing, "prior": candidate.prior}
        return {name: round(odds, 3) for name, odds in why.items()}
