"""Converts track updates to protocol messages."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from passerby_edge.detection.boxes import head, shifted
from passerby_edge.detection.view import View
from passerby_edge.features.descriptors import describe_crop
from passerby_edge.parameters import Parameters
from passerby_edge.tracking.crop_selector import Crop
from passerby_edge.tracking.stitcher import Progress
from passerby_edge.tracking.tracklets import Position
from passerby_edge.tracking.tracks import StitchedTrack
from passerby_shared.protocol.messages import (
    MAX_POSITIONS,
    Body,
    Box,
    Boxes,
    Heartbeat,
    Sighting,
    TrackEnd,
)

THUMBNAIL_HEIGHT = 160  # pixels; taller is easier to judge, and takes more room
GREY_SPREAD = 2.0  # levels between channels below which a crop has no colour
REPORT_SECONDS, IDLE_REPORT_SECONDS = 1.0, 30.0  # between reports; shorter tells the hub sooner
BUSY_SECONDS = 40.0  # the hub's timers run on for this long after the last track


@dataclass
class _Sent:
    """What the hub has of a track, and the positions that it is still to get."""

    time: float  # of the last sighting
    sightings: int = 0
    best_quality: float = 0.0
    previous: Position | None = None  # the last one sent
    unsent: list[Position] = field(default_factory=list)


class Reporter:
    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._reported = self._busy = -np.inf
        self._in_view: set[int] = set()
        self._sent: dict[StitchedTrack, _Sent] = {}

    def report(self, view: View, progress: Progress) -> list[Body]:
        bodies = []
        for each, track in progress.crops:
            bodies += self._sighting(view, each.crop, each.embedding, track)
        return bodies + self._progress(view, progress)

    def _sighting(
        self, view: View, crop: Crop, embedding: np.ndarray, track: StitchedTrack
    ) -> list[Body]:
        """The crop, unless the hub knows the track well enough."""
        p, time = self._parameters, crop.position.time
        sent = self._sent.setdefault(track, _Sent(track.first.time))
        pause = min(p.sighting_pause * (time - track.first.time), p.longest_sighting_pause)
        needed = p.later_quality if time - sent.time >= pause else p.better_quality
        if sent.sightings < p.early_sightings:
            needed = p.early_quality
        if crop.quality < needed * sent.best_quality:
            return []
        sent.sightings += 1
        sent.time, sent.best_quality = time, max(sent.best_quality, crop.quality)
        sighting = make_sighting(
            crop.image,
            embedding,
            track=track.number,
            started=track.started,
            origin=view.shares(track.first.box),
            taken=time,
            box=view.shares(crop.position.box),
            quality=crop.quality,
        )
        return [sighting]

    def _progress(self, view: View, progress: Progress) -> list[Body]:
        """Positions about once a second, the ends of tracks, or else a heartbeat."""
        tracks, ended = progress.open, progress.ended
        for track, positions in progress.positions.items():
            self._sent[track].unsent += positions
        if tracks or ended:
            self._busy = view.time
        in_view = {track.number for track, tracklet in tracks.items() if tracklet}
        pause = IDLE_REPORT_SECONDS if view.time - self._busy > BUSY_SECONDS else REPORT_SECONDS
        if not ended and self._in_view <= in_view and abs(view.time - self._reported) < pause:
            self._in_view = in_view
            return []
        self._reported, self._in_view = view.time, in_view
        if not (tracks or ended):
            return [Heartbeat()]
        rows = [
            (track.number, position.time, view.shares(position.box), position.score)
            for track in (*tracks, *ended)
            for position in self._path(track, ended=track in ended)
        ]
        states = tuple(
            (track.number, tracklet.time if tracklet else track.last_seen, tracklet is not None)
            for track, tracklet in tracks.items()
        )
        bodies: list[Body] = [
            Boxes(
                positions=tuple(rows[start : start + MAX_POSITIONS]), open=states, turns=view.turns
            )
            for start in range(0, len(rows) or 1, MAX_POSITIONS)
        ]
        return bodies + [
            TrackEnd(
                track=track.number,
                last_seen=track.last_seen,
                box=view.shares(track.last.box),
                turns=view.turns,
            )
            for track in ended
        ]

    def _path(self, track: StitchedTrack, ended: bool) -> list[Position]:
        """The unsent positions, smoothed by their neighbours. The newest waits for its next."""
        sent = self._sent.pop(track) if ended else self._sent[track]
        around = [sent.previous or sent.unsent[0], *sent.unsent, sent.unsent[-1]]
        count = len(sent.unsent) - (not ended)
        path = [self._smoothed(*around[i : i + 3]) for i in range(count)]
        if not path:
            return []
        if not sent.previous and track.started < path[0].time:
            path.insert(0, _extrapolated(around[2], path[0], track.started))
        if ended:
            path.append(_extrapolated(around[-3], path[-1], track.last_seen))
        sent.previous, sent.unsent = around[count], sent.unsent[-1:]
        return path

    def _smoothed(self, before: Position, position: Position, after: Position) -> Position:
        p = self._parameters
        if not before.time < position.time < after.time < before.time + p.smoothing_span:
            return position
        share = (position.time - before.time) / (after.time - before.time)
        left, top, right, bottom = (
            own + p.smoothing * (a + share * (b - a) - steady)
            for own, a, steady, b in zip(
                position.box, before.steady_box, position.steady_box, after.steady_box, strict=True
            )
        )
        return replace(position, box=(left, top, right, bottom))


def _extrapolated(inner: Position, end: Position, time: float) -> Position:
    """A path's end, carried on to a time just beyond it."""
    share = min((time - end.time) / (end.time - inner.time), 1) if inner.time != end.time else 0
    (x, y), (from_x, from_y) = head(end.steady_box), head(inner.steady_box)
    return replace(end, time=time, box=shifted(end.box, share * (x - from_x), share * (y - from_y)))


def make_sighting(
    image: np.ndarray,
    embedding: np.ndarray,
    *,
    track: int,
    started: float,
    origin: Box,
    taken: float,
    box: Box,
    quality: float,
) -> Sighting:
    """Adds what comes from the crop's pixels: its thumbnail and descriptors."""
    scale = min(THUMBNAIL_HEIGHT / max(image.shape[:2]), 1)
    small = cv2.resize(image, [max(round(side * scale), 1) for side in image.shape[1::-1]])
    return Sighting(
        track=track,
        started=started,
        origin=origin,
        taken=taken,
        box=box,
        quality=quality,
        grey=bool(np.ptp(small[::4, ::4], axis=2).mean() < GREY_SPREAD),
        descriptors=describe_crop(image).tobytes(),
        embedding=embedding.astype("<f4").tobytes(),
        thumbnail=cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes(),
    )
