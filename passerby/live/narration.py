"""Events as lines for people to read."""

from datetime import tzinfo

from passerby_shared.protocol.events import (
    Appeared,
    Arrived,
    Correction,
    Crossed,
    Entered,
    Event,
    Exited,
    Forgotten,
    Left,
    Match,
)


def is_news(event: Event) -> bool:
    """Matches, and whatever takes one back."""
    if isinstance(event, Correction):
        return bool(event.camera) and event.person != event.previous_person
    return isinstance(event, Match | Forgotten)


def narrate(event: Event, zone: tzinfo | None) -> str:
    """`zone` is the site's, in which `forget` and `search` read times. None is this machine's."""
    match event:
        case Match():
            what = (
                f"went from {event.previous_camera} to {event.camera} in "
                f"{event.transit_seconds:.1f} s (probability {event.probability:.2f})"
            )
        case Appeared():
            what = f"appeared in {event.camera}"
        case Left():
            what = f"left {event.camera}"
        case Correction(camera=""):
            what = f"had track {event.track}, which was erased"
        case Correction():
            what = f"is track {event.track} in {event.camera}, not person {event.previous_person}"
        case Arrived():
            what = f"is {'back' if event.returning else 'new'} in {event.camera}"
        case Crossed():
            what = f"crossed {event.line} in {event.camera}, going {event.direction}"
        case Entered():
            what = f"entered {event.zone} in {event.camera}"
        case Exited():
            what = f"left {event.zone} in {event.camera} after {event.dwell_seconds:.1f} s"
        case Forgotten():
            what = "was forgotten"
    time = event.time.astimezone(zone)
    return f"#{event.seq} {time:%Y-%m-%d %H:%M:%S} person {event.person} {what}"
