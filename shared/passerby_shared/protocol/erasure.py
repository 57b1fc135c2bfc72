"""What was forgotten, so that messages still on their way do not bring it back."""

from collections.abc import Iterable
from dataclasses import dataclass

from passerby_shared.protocol.messages import LATEST_TIME, Body, Boxes, Message, Sighting, TrackEnd


@dataclass(frozen=True)
class Erasure:
    """Whatever was seen from `start` to `end`: by all cameras, by one, or of one track."""

    start: float = 0
    end: float = LATEST_TIME
    camera: str | None = None
    spool: str | None = None
    track: int | None = None  # the worker's number for it

    def apply(self, message: Message) -> Message | None:
        """The message less what was forgotten; None if nothing is left of it."""
        if self.camera not in (None, message.camera) or self.spool not in (None, message.spool):
            return message
        body: Body = message.body
        match body:
            case Sighting() if self._covers(body.track, body.started, body.taken):
                return None
            case TrackEnd() if self._covers(body.track, body.last_seen, body.last_seen):
                if self.track:
                    return None
                body = TrackEnd(track=body.track, last_seen=self.start, box=(0, 0, 0, 0))
            case Boxes():
                rows = {
                    name: tuple(row for row in table if not self._covers(row[0], row[1], row[1]))
                    for name, table in (("positions", body.positions), ("open", body.open))
                }
                if not any(rows.values()):
                    return None
                body = body.model_copy(update=rows)
        return message if body is message.body else message.model_copy(update={"body": body})

    def _covers(self, track: int, first: float, last: float) -> bool:
        return self.track in (None, track) and first <= self.end and last >= self.start


def unforgotten(message: Message, erasures: Iterable[Erasure]) -> Message | None:
    # Forgetting a regular leaves an erasure for each of thousands of tracks.
    concerned = {None, *_tracks_in(message.body)}
    for erasure in [erasure for erasure in erasures if erasure.track in concerned]:
        if not (rest := erasure.apply(message)):
            return None
        message = rest
    return message


def _tracks_in(body: Body) -> list[int]:
    if isinstance(body, Boxes):
        return [row[0] for row in body.positions] + [row[0] for row in body.open]
    return [body.track] if isinstance(body, Sighting | TrackEnd) else []
