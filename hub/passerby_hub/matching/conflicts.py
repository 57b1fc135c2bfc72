"""What rules out that two persons are one."""

from itertools import pairwise

from passerby_hub.matching.records import Person
from passerby_hub.matching.state import MatcherState

RECENT_TRACKS = 40  # of one person


def conflict(site: MatcherState, one: Person, other: Person) -> bool:
    if side_by_side(one, other) or site.labels.part(one, other):
        return True
    if not site.rules.routes:
        return False
    tracks = sorted(
        one.tracks[-RECENT_TRACKS:] + other.tracks[-RECENT_TRACKS:], key=lambda t: t.started
    )
    return any(a.person != b.person and site.routes.forbids(a, b) for a, b in pairwise(tracks))


def side_by_side(one: Person, other: Person) -> bool:
    """Whether one camera saw both at once."""
    theirs = other.tracks[-RECENT_TRACKS:]
    for ours in reversed(one.tracks[-RECENT_TRACKS:]):
        for track in theirs:
            if ours.camera == track.camera and ours.is_beside(track):
                return True
    return False
