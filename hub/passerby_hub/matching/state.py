"""All that the matcher holds about a site."""

from collections.abc import Collection
from math import inf

from passerby_hub.matching.cameras import CameraState
from passerby_hub.matching.changes import Changes
from passerby_hub.matching.gallery import Gallery
from passerby_hub.matching.labels import OperatorLabels
from passerby_hub.matching.membership import Membership
from passerby_hub.matching.negatives import RollingNegatives
from passerby_hub.matching.overlaps import Overlaps
from passerby_hub.matching.parameters import MatcherParameters
from passerby_hub.matching.records import Arrival, Person, Track
from passerby_hub.matching.scheduler import Scheduler
from passerby_hub.matching.topology import SURE_SHARE, Routes
from passerby_hub.reid.model import Model
from passerby_shared.config.rules import Rules


class MatcherState:
    def __init__(
        self, model: Model, rules: Rules, parameters: MatcherParameters | None = None
    ) -> None:
        self.model, self.rules = model, rules
        self.parameters = parameters = parameters or MatcherParameters()
        self.time = 0.0  # the latest capture time in the batch at hand
        self.since = inf  # when the first camera began
        self.changes = Changes()
        self.cameras: dict[str, CameraState] = {}
        self.routes = Routes(rules.routes, parameters)
        self.gallery = Gallery(model, self.routes.numbers, parameters)
        self.negatives = RollingNegatives(model, parameters.site_negatives)
        self.overlaps = Overlaps(parameters)
        self.membership = Membership(self.gallery, self.changes, self._unlink)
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
            self.since = min(self.since, time)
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

    def learn(self, track: Track, arrival: Arrival) -> None:
        """Replaces what the track has taught of routes and entry zones."""
        camera, old, changes = self.cameras[track.camera], track.arrival, self.changes
        track.arrival = arrival
        changes.tracks[track.id] = track
        if camera.place_of(track) is not None:
            camera.enter(track.origin, arrival.entered - old.entered)
            changes.routes.update(self.routes.learn(old.transits, -1))
            changes.routes.update(self.routes.learn(arrival.transits))
            sure = (t.origin for t in (*old.transits, *arrival.transits) if t.share > SURE_SHARE)
            changes.cameras.update((track.camera, *sure))

    def recall(self, person: Person) -> None:
        """Puts someone who had left the gallery back into it."""
        for track in person.tracks:
            self.camera(track.camera, track.started).add(track)
        self.gallery.put(person, person.tracks)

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

    def _unlink(self, one: list[Track], other: list[Track]) -> None:
        """Unlearns what the links between two sets of tracks taught."""
        ours, theirs = ({track.id for track in tracks} for tracks in (one, other))
        for tracks, parted in ((one, theirs), (other, ours)):
            for track in tracks:
                # A side's first track has no predecessor now, even if its `via` is unknown.
                if track.via in parted or (track is tracks[0] and track.probability is not None):
                    self.learn(track, Arrival(entered=track.arrival.entered))
        self.changes.overlaps.update(self.overlaps.unlink(ours, theirs))

    def _let_go(self, tracks: list[Track]) -> None:
        for track in tracks:
            self.labels.drop(track.id)
            self.cameras[track.camera].drop(track)
            self.scheduler.reviews.pop(track, None)
            self.overlaps.drop(track.id)
            if not track.ended:  # else its number may have gone on as another track
                self.cameras[track.camera].open.pop((track.spool, track.number), None)
