"""Records of what was forgotten, and the filter that drops it from messages that arrive later."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from passerby_shared.protocol.messages import LATEST_TIME, Boxes, Message, Sighting, TrackEnd

TrackKey = tuple[str, str, int]  # camera, spool, and the worker's number for the track


@dataclass(frozen=True)
class Erasure:
    """Whatever was seen from `start` to `end`: by all cameras, by one, or of one track."""

    start: float = 0
    end: float = LATEST_TIME
    camera: str | None = None
    spool: str | None = None
    track: int | None = None  # the worker's number for it

    def covers(self, message: Message, track: int, first: float, last: float) -> bool:
        return (
            self.track in (None, track)
            and self.camera in (None, message.camera)
            and self.spool in (None, message.spool)
            and first <= self.end
            and last >= self.start
        )


def tracks_reaching(messages: Iterable[Message], erasures: Iterable[Erasure]) -> set[TrackKey]:
    """The tracks that these messages show inside a forgotten range of time. Such a track is
    forgotten whole, with what was seen of it before the range."""
    ranges = [erasure for erasure in erasures if erasure.track is None]
    return {
        (message.camera, message.spool, span[0])
        for message in (messages if ranges else ())
        for span in _spans(message)
        if any(erasure.covers(message, *span) for erasure in ranges)
    }


def unforgotten(message: Message, erasures: Iterable[Erasure]) -> Message | None:
    """The message less the forgotten tracks; None if nothing is left of it."""
    spans = list(_spans(message))
    # Forgetting a regular leaves an erasure for each of thousands of tracks.
    concerned = {None, *(track for track, _, _ in spans)}
    erasures = [erasure for erasure in erasures if erasure.track in concerned]
    gone = {span[0] for erasure in erasures for span in spans if erasure.covers(message, *span)}
    if not gone:
        return message
    if not isinstance(body := message.body, Boxes):
        return None
    positions = tuple(row for row in body.positions if row[0] not in gone)
    still_open = tuple(row for row in body.open if row[0] not in gone)
    if not (positions or still_open):
        return None
    rest = body.model_copy(update={"positions": positions, "open": still_open})
    return message.model_copy(update={"body": rest})


def _spans(message: Message) -> Iterator[tuple[int, float, float]]:
    """(track, first time, last time) of everything that the message says about a track."""
    match body := message.body:
        case Sighting():
            yield body.track, body.started, body.taken
        case TrackEnd():
            yield body.track, body.last_seen, body.last_seen
        case Boxes():
            yield from ((track, time, time) for track, time, _, _ in body.positions)
            yield from ((track, time, time) for track, time, _ in body.open)
