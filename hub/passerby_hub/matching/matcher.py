"""Turns a batch of messages into tracks, persons and events."""

from collections.abc import Sequence

import numpy as np

from passerby_hub.matching.changes import Changes
from passerby_hub.matching.linker import Linker
from passerby_hub.matching.records import Track
from passerby_hub.matching.state import MatcherState
from passerby_shared.protocol.events import Appeared, Left
from passerby_shared.protocol.messages import (
    MAX_TRACKS,
    Boxes,
    Hello,
    Message,
    Sighting,
    TrackEnd,
    features_of,
)

FRESH_EVIDENCE = 1.3  # growth in a track's weight that earns its person another look
REVIEW_EVIDENCE = 2.0  # growth that puts an earlier link to the test
FLOOR_SECONDS = 4.0  # between looks at someone on a floor that two cameras share
LOST_SECONDS = 300.0  # a track that its camera has left out for this long had its end lost
LAST_LOOKS = 64  # seconds after the last message for which timers run on
QUEUE_CAMERAS = 24  # in one live batch: so many pile up only at a hub that is falling behind


class Matcher:
    def __init__(self, site: MatcherState) -> None:
        self.site = site
        self.linker = Linker(site)

    def step(self, messages: Sequence[Message], now: float | None = None) -> Changes:
        """The gallery ages against `now`, which a replay leaves to the latest message's time."""
        site = self.site
        site.time = max((message.time for message in messages), default=now or site.time)
        behind = now is not None and len({m.camera for m in messages}) >= QUEUE_CAMERAS
        now = site.time if now is None else now
        self.linker.scheduler.advance(now, behind)
        sightings = [m.body for m in messages if isinstance(m.body, Sighting)]
        vectors = iter(self.site.model.project(features_of(sightings)) if sightings else ())
        for message in messages:
            match message.body:
                case Sighting() as sighting:
                    self._sight(message, sighting, next(vectors))
                case Boxes() as boxes:
                    self._move(message, boxes)
                case TrackEnd() as end:
                    self._end(message, end)
                case Hello() as hello:
                    self.close_camera(message.camera)
                    if hello.moved:
                        self.site.move_camera(message.camera, message.time)
        self.linker.run()
        site.overlaps.expire(site.time)
        site.retire(now - 3600 * site.rules.gallery_hours)
        return site.changes.take()

    def finish(self) -> Changes:
        """No more messages will come: ends all tracks, and lets the timers run out."""
        for name in self.site.cameras:
            self.close_camera(name)
        for delay in range(LAST_LOOKS):
            self.linker.scheduler.advance(self.site.time + delay)
            self.linker.run()
        return self.site.changes.take()

    def close_camera(self, name: str) -> None:
        if camera := self.site.cameras.get(name):
            camera.cut_short = {key: (t.last_seen, t.box) for key, t in camera.open.items()}
            for track in list(camera.open.values()):
                self._close(track)

    def _sight(self, message: Message, sighting: Sighting, vector: np.ndarray) -> None:
        site, camera = self.site, self.site.camera(message.camera, message.time)
        if not np.isfinite(vector).all():
            return
        key = message.spool, sighting.track
        track = camera.open.get(key)
        if track is None:
            if len(camera.open) >= MAX_TRACKS:
                self._close(next(iter(camera.open.values())))
            started, origin = camera.cut_short.pop(key, (sighting.started, sighting.origin))
            track = camera.open[key] = Track(
                id=site.track_id(*key),
                camera=message.camera,
                spool=message.spool,
                number=sighting.track,
                person=0,
                started=started,
                last_seen=max(sighting.taken, started),
                ended=False,
                origin=origin,
                box=sighting.box,
                probability=None,
                sightings=1,
                weight=sighting.quality,
                grey=sighting.grey,
                vector=vector.copy(),
                checked_weight=sighting.quality,
                in_view=True,
            )
            self.linker.scheduler.now(site.membership.found([track]).id)
            site.changes.say_of(Appeared, track.started, track)
        else:
            track.sightings += 1
            track.weight += sighting.quality
            track.vector = track.vector + sighting.quality / track.weight * (vector - track.vector)
            track.last_seen = max(track.last_seen, sighting.taken)
            site.gallery.put(site.gallery.persons[track.person], [track])
            self._touch(track)
            self._reconsider(track)
        site.changes.sightings.append((track, sighting))

    def _reconsider(self, track: Track) -> None:
        linked = track is not self.site.gallery.persons[track.person].first
        if track.weight >= (REVIEW_EVIDENCE if linked else FRESH_EVIDENCE) * track.checked_weight:
            track.checked_weight = track.weight
            self.linker.review(track)
            self.linker.scheduler.soon(track.person)

    def _move(self, message: Message, boxes: Boxes) -> None:
        site, camera = self.site, self.site.camera(message.camera, message.time)
        for number, time, box, _ in boxes.positions:
            if track := camera.open.get((message.spool, number)):
                site.overlaps.follow(track, time, box)
                track.box = box
        for number, last_seen, in_view in boxes.open:
            if track := camera.open.get((message.spool, number)):
                if track.in_view and not in_view:
                    self.linker.scheduler.soon(track.person)
                track.last_seen, track.in_view = max(last_seen, track.started), in_view
                self._touch(track)
                site.changes.overlaps |= site.overlaps.learn_from(
                    site.gallery.persons[track.person]
                )
                if track.camera in site.overlaps.cameras:
                    self.linker.wake(track.person, FLOOR_SECONDS)
        for track in [t for t in camera.open.values() if t.last_seen < message.time - LOST_SECONDS]:
            self._close(track)

    def _end(self, message: Message, end: TrackEnd) -> None:
        camera = self.site.camera(message.camera, message.time)
        if track := camera.open.get((message.spool, end.track)):
            track.last_seen, track.box = max(end.last_seen, track.started), end.box
            self._close(track)

    def _close(self, track: Track) -> None:
        del self.site.cameras[track.camera].open[track.spool, track.number]
        track.ended, track.in_view = True, False
        self._touch(track)
        self.site.changes.say_of(Left, track.last_seen, track)
        self.site.changes.routes.update(self.site.routes.depart(track.camera))
        self.site.changes.cameras.add(track.camera)
        while track.successors:
            self.site.learn_route(track, track.successors.pop())
        self.linker.review(track)
        if track is self.site.gallery.persons[track.person].first and track.sightings > 1:
            self.linker.scheduler.now(track.person)
        else:
            self.linker.scheduler.soon(track.person)

    def _touch(self, track: Track) -> None:
        person = self.site.gallery.persons[track.person]
        self.site.gallery.touch(person)
        self.site.changes.tracks[track.id] = track
        self.site.changes.persons[person.id] = person
