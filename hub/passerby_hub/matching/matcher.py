"""Turns a batch of messages into tracks, persons and events."""

from collections.abc import Sequence

import numpy as np

from passerby_hub.matching.changes import Changes
from passerby_hub.matching.linker import Linker
from passerby_hub.matching.motion import follow
from passerby_hub.matching.records import Track
from passerby_hub.matching.second_pass import second_pass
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

LOST_SECONDS = 300.0  # a track that its camera has left out for this long had its end lost
QUEUE_CAMERAS = 16  # in one live batch: so many pile up only at a hub that is falling behind


class Matcher:
    def __init__(self, state: MatcherState) -> None:
        self.state = state
        self.linker = Linker(state)
        self._stored = state.changes.last_track  # later tracks get the second pass

    def step(self, messages: Sequence[Message], now: float | None = None) -> Changes:
        """The gallery ages against `now`, a live hub's clock. A replay leaves it to the latest
        message's time, and has no deadline: it defers no work."""
        state = self.state
        state.time = max((message.time for message in messages), default=now or state.time)
        live, behind = now is not None, len({m.camera for m in messages}) >= QUEUE_CAMERAS
        now = state.time if now is None else now
        state.scheduler.advance(now, live, behind)
        sightings = [m.body for m in messages if isinstance(m.body, Sighting)]
        vectors = iter(self.state.model.project(features_of(sightings)) if sightings else ())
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
                        self.state.move_camera(message.camera, message.time)
        self.linker.run()
        state.retire(now - 3600 * state.rules.gallery_hours)
        return state.changes.take()

    def finish(self) -> Changes:
        """No more messages will come: ends all tracks, lets the timers run out, and makes the
        second pass."""
        for name in self.state.cameras:
            self.close_camera(name)
        self.linker.run_out()
        second_pass(self.state, self.linker, self._stored)
        return self.state.changes.take()

    def close_camera(self, name: str) -> None:
        if camera := self.state.cameras.get(name):
            camera.cut_short = {key: (t.last_seen, t.box) for key, t in camera.open.items()}
            for track in list(camera.open.values()):
                self._close(track)

    def _sight(self, message: Message, sighting: Sighting, vector: np.ndarray) -> None:
        state, camera = self.state, self.state.camera(message.camera, message.time)
        if not np.isfinite(vector).all():
            return
        key = message.spool, sighting.track
        track = camera.open.get(key)
        if track is None:
            if len(camera.open) >= MAX_TRACKS:
                self._close(next(iter(camera.open.values())))
            started, origin = camera.cut_short.pop(key, (sighting.started, sighting.origin))
            track = camera.open[key] = Track(
                id=state.track_id(*key),
                camera=message.camera,
                spool=message.spool,
                number=sighting.track,
                person=0,
                started=started,
                last_seen=max(sighting.taken, started),
                ended=False,
                origin=origin,
                box=origin,
                probability=None,
                sightings=1,
                weight=sighting.quality,
                grey=sighting.grey,
                vector=vector.copy(),
                checked_weight=sighting.quality,
                in_view=True,
                box_time=started,
            )
            camera.add(track)
            state.scheduler.now(state.membership.found([track]))
            state.changes.say_of(Appeared, track.started, track)
        else:
            track.sightings += 1
            track.weight += sighting.quality
            share = sighting.quality / track.weight if track.vector.any() else 1
            track.vector = track.vector + share * (vector - track.vector)
            track.last_seen = max(track.last_seen, sighting.taken)
            state.gallery.put(state.gallery.persons[track.person], [track])
            self._touch(track)
            self._reconsider(track)
        state.changes.sightings.append((track, sighting))

    def _reconsider(self, track: Track) -> None:
        person, parameters = self.state.gallery.persons[track.person], self.state.parameters
        growth = parameters.requery_growth if track is person.first else parameters.review_growth
        if track.weight >= growth * track.checked_weight:
            track.checked_weight = track.weight
            self.state.scheduler.review(track)
            self.state.scheduler.soon(person)

    def _move(self, message: Message, boxes: Boxes) -> None:
        state, camera = self.state, self.state.camera(message.camera, message.time)
        for number, time, box, _ in boxes.positions:
            if track := camera.open.get((message.spool, number)):
                state.overlaps.follow(track, time, box)
                follow(track, time, box)
        for number, last_seen, in_view in boxes.open:
            if track := camera.open.get((message.spool, number)):
                person = state.gallery.persons[track.person]
                if track.in_view and not in_view:
                    state.scheduler.soon(person)
                track.last_seen, track.in_view = max(last_seen, track.started), in_view
                self._touch(track)
                state.changes.overlaps |= state.overlaps.learn_from(person)
                if track.camera in state.overlaps.cameras:
                    self.linker.wake(track.person, state.parameters.overlap_seconds)
        for track in [t for t in camera.open.values() if t.last_seen < message.time - LOST_SECONDS]:
            self._close(track)

    def _end(self, message: Message, end: TrackEnd) -> None:
        camera = self.state.camera(message.camera, message.time)
        if track := camera.open.get((message.spool, end.track)):
            track.last_seen, track.box = max(end.last_seen, track.started), end.box
            self._close(track)

    def _close(self, track: Track) -> None:
        del self.state.cameras[track.camera].open[track.spool, track.number]
        track.ended, track.in_view = True, False
        self._touch(track)
        self.state.changes.say_of(Left, track.last_seen, track)
        self.state.changes.routes.update(self.state.routes.depart(track))
        self.state.changes.cameras.add(track.camera)
        self.state.scheduler.review(track)
        self.state.scheduler.soon(self.state.gallery.persons[track.person])

    def _touch(self, track: Track) -> None:
        person = self.state.gallery.persons[track.person]
        self.state.gallery.touch(person)
        self.state.changes.tracks[track.id] = track
        self.state.changes.persons[person.id] = person
