"""Words what the tracks did as messages."""

import cv2
import numpy as np

from passerby_edge.detection.view import View
from passerby_edge.features.descriptors import describe_crop
from passerby_edge.tracking.crop_selector import Crop
from passerby_edge.tracking.tracklets import Tracklet
from passerby_edge.tracking.tracks import StitchedTrack
from passerby_shared.protocol.messages import (
    MAX_POSITIONS,
    Body,
    Boxes,
    Heartbeat,
    Sighting,
    TrackEnd,
)

EARLY_SIGHTINGS = 6  # every crop is sent until the hub has this many
SIGHTING_PAUSE = 0.25  # after those, the pause as a share of the track's age
LONGEST_PAUSE = 120.0  # seconds
THUMBNAIL_HEIGHT = 160  # pixels; taller is easier to judge, and takes more room
GREY_SPREAD = 2.0  # levels between channels below which a crop has no colour
PULSE_SECONDS, IDLE_PULSE_SECONDS = 1.0, 30.0  # between reports; shorter tells the hub sooner
BUSY_SECONDS = 40.0  # the hub's timers run on for this long after the last track


class Reporter:
    def __init__(self) -> None:
        self._pulsed = self._busy = -np.inf
        self._in_view: set[int] = set()

    def sighting(
        self, view: View, crop: Crop, embedding: np.ndarray, track: StitchedTrack
    ) -> list[Body]:
        """The crop, unless the hub knows the track well enough."""
        time = crop.position.time
        pause = min(SIGHTING_PAUSE * (time - track.first.time), LONGEST_PAUSE)
        overdue = time - track.sent_at >= pause and crop.quality >= 0.5 * track.best_sent
        better = crop.quality > 1.3 * track.best_sent
        early = track.sightings < EARLY_SIGHTINGS and crop.quality >= 0.15 * track.best_sent
        if not (early or better or overdue):
            return []
        track.sightings += 1
        track.sent_at, track.best_sent = time, max(track.best_sent, crop.quality)
        scale = min(THUMBNAIL_HEIGHT / max(crop.image.shape[:2]), 1)
        size = [max(round(side * scale), 1) for side in crop.image.shape[1::-1]]
        small = cv2.resize(crop.image, size)
        sighting = Sighting(
            track=track.number,
            started=track.started,
            origin=view.shares(track.first.box),
            taken=time,
            box=view.shares(crop.position.box),
            quality=crop.quality,
            grey=bool(np.ptp(small[::4, ::4], axis=2).mean() < GREY_SPREAD),
            descriptors=describe_crop(crop.image).tobytes(),
            embedding=embedding.astype("<f4").tobytes(),
            thumbnail=cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes(),
        )
        return [sighting]

    def progress(
        self, view: View, tracks: dict[StitchedTrack, Tracklet | None], ended: list[StitchedTrack]
    ) -> list[Body]:
        """Positions about once a second, the ends of tracks, or else a heartbeat.

        `tracks` are the open ones, each with the tracklet that carries it.
        """
        if tracks or ended:
            self._busy = view.time
        in_view = {track.number for track, tracklet in tracks.items() if tracklet}
        pause = IDLE_PULSE_SECONDS if view.time - self._busy > BUSY_SECONDS else PULSE_SECONDS
        if not ended and self._in_view <= in_view and abs(view.time - self._pulsed) < pause:
            self._in_view = in_view
            return []
        self._pulsed, self._in_view = view.time, in_view
        if not (tracks or ended):
            return [Heartbeat()]
        rows = [
            (track.number, position.time, view.shares(position.box), position.score)
            for track in (*tracks, *ended)
            for position in track.report(ended=track in ended)
        ]
        states = tuple(
            (track.number, tracklet.time if tracklet else track.last_seen, tracklet is not None)
            for track, tracklet in tracks.items()
        )
        bodies: list[Body] = [
            Boxes(positions=tuple(rows[start : start + MAX_POSITIONS]), open=states)
            for start in range(0, len(rows) or 1, MAX_POSITIONS)
        ]
        return bodies + [
            TrackEnd(track=track.number, last_seen=track.last_seen, box=view.shares(track.last.box))
            for track in ended
        ]
