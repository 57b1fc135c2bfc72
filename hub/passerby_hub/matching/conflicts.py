"""What rules out that two persons are one."""

from itertools import pairwise

from passerby_hub.matching.records import RECENT_TRACKS, Person
from passerby_hub.matching.state import MatcherState

NEARBY_TRACKS = 8  # of one person, on each side of a time


def conflict(state: MatcherState, one: Person, other: Person) -> bool:
    if side_by_side(one, other) or state.labels.part(one, other):
        return True
    if _too_long_apart(one, other, 3600 * state.rules.gallery_hours):
        return True
    if not state.rules.routes:
        return False
    ours = one.tracks[-RECENT_TRACKS:]
    tracks = sorted(ours + other.tracks[-RECENT_TRACKS:], key=lambda track: track.started)
    return any(
        (a in ours) != (b in ours) and state.routes.forbids(a, b) for a, b in pairwise(tracks)
    )


def _too_long_apart(one: Person, other: Person, seconds: float) -> bool:
    """By capture time, so it holds however long the gallery takes to let someone go."""
    earlier, later = (one, other) if one.precedes(other) else (other, one)
    started = later.first.started
    if started - earlier.first.started <= seconds:
        return False
    return started - earlier.latest_track(started).last_seen > seconds


def side_by_side(one: Person, other: Person) -> bool:
    """Whether one camera saw both at once."""
    if len(one.tracks) > len(other.tracks):
        one, other = other, one
    for ours in reversed(one.tracks[-RECENT_TRACKS:]):
        for theirs in other.tracks_around(ours.started, NEARBY_TRACKS):
            if ours.camera == theirs.camera and ours.is_beside(theirs):
                return True
    return False
