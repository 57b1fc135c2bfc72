"""All that the matcher holds about a site."""

from collections.abc import Collection

from passerby_hub.matching.cameras import CameraState
from passerby_hub.matching.changes import Changes
from passerby_hub.matching.gallery import Gallery
from passerby_hub.matching.labels import OperatorLabels
from passerby_hub.matching.membership import Membership
from passerby_hub.matching.negatives import RollingNegatives
from passerby_hub.matching.overlaps import Overlaps
from passerby_hub.matching.parameters import MatcherParameters
from passerby_hub.matching.records import Person, Track
from passerby_hub.matching.scheduler import Scheduler
from passerby_hub.matching.topology import Routes, Transit, transit_time
from passerby_hub.reid.model import Model
from passerby_shared.config.rules import Rules


class MatcherState:
    def __init__(
        self, model: Model, rules: Rules, parameters: MatcherParameters | None = None
    ) -> None:
        self.model, self.rules = model, rules
        self.parameters = parameters = parameters or MatcherParameters()
        self.time = 0.0  # the latest capture time in the batch at hand
        self.changes = Changes()
        self.cameras: dict[str, CameraState] = {}
        self.routes = Routes(rules.routes)
        self.gallery = Gallery(model, self.routes.numbers, parameters)
        self.negatives = RollingNegatives(model.negatives, parameters.site_negatives)
        self.overlaps = Overlaps()
        self.membership = Membership(self.gallery, self.routes, self.overlaps, self.changes)
        self.labels = OperatorLabels()
        self.scheduler = Scheduler(parameters.optional_queries, self.changes)
        self._reserved: set[tuple[str, int]] = set()  # (spool, number) of tracks yet to come

    def reserve_track(self, spool: str) -> int:
        """An id for the track that will come from this spool with that same number."""
        self.changes.last_track += 1
        self._reserved.add((spool, self.changes.last_track))
        return self.changes.last_track

    def track_id(self, spool: str, number: int) -> int:
        """The id of a track that begins now."""
        if (spool, number) in self._reserved:
            self._reserved.remove((spool, number))
            return number
        self.changes.last_track += 1
        return self.changes.last_track

    def camera(self, name: str, time: float) -> CameraState:
        if name not in self.cameras:
            self.cameras[name] = CameraState(time)
            self.routes.number(name)
            self.changes.cameras.add(name)
        return self.cameras[name]

    def move_camera(self, name: str, time: float) -> None:
        """What was learned of its light, traffic and routes no longer holds."""
        self.cameras[name] = CameraState(time)
        self.gallery.restart_bias(name)
        self.changes.cameras.add(name)
        self.changes.routes.update(self.routes.unlearn(name))
        self.changes.overlaps.update(self.overlaps.unlearn(name))

    def learn_route(self, previous: Track, track: Track) -> None:
        """The transit time is not known until the previous track has ended."""
        if not previous.ended:
            if track not in previous.successors:
                previous.successors.append(track)
        elif previous.person == track.person:
            pair = previous.camera, track.camera
            self.routes.learn(pair, [Transit(transit_time(previous, track), previous.id, track.id)])
            self.changes.routes.add(pair)

    def retire(self, before: float) -> None:
        """Persons unseen since then leave the gallery, and roll into the negatives."""
        rows = self.gallery.rows
        for id in rows["person"][rows["left"] < before].tolist():
            person = self.gallery.persons[id]
            if all(track.ended for track in person.tracks):
                self._roll(person)
                self.changes.retired.append(person)
                self.remove(person)

    def _roll(self, person: Person) -> None:
        weights = self.gallery.rows["weight"]
        if weights[best := max(person.rows.values(), key=weights.__getitem__)]:
            [template] = self.gallery.stored([best]).vectors
            replaced = self.negatives.add(person.id, person.last_seen, template)
            self.changes.negatives[person.id] = person.last_seen, template
            self.changes.negatives |= dict.fromkeys(replaced)

    def remove(self, person: Person) -> None:
        self.gallery.remove(person)
        self._let_go(person.tracks)

    def expire(self, person: Person, ids: Collection[int]) -> None:
        """Drops those of a person's tracks, and the person too if that is all of them."""
        tracks = [track for track in person.tracks if track.id in ids]
        if len(tracks) == len(person.tracks):
            self.remove(person)
            return
        self.membership.take_from(person, tracks)
        self._let_go(tracks)
        for track in tracks:
            track.person = 0  # an open track may still list it as a successor

    def _let_go(self, tracks: list[Track]) -> None:
        for track in tracks:
            self.labels.drop(track.id)
            self.scheduler.reviews.pop(track, None)
            self.overlaps.drop(track.id)
            if not track.ended:  # else its number may have gone on as another track
                self.cameras[track.camera].open.pop((track.spool, track.number), None)
