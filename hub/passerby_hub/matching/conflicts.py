"""What rules out that two persons are one."""

from bisect import bisect
from itertools import pairwise

from passerby_hub.matching.records import RECENT_TRACKS, START, Person, Track
from passerby_hub.matching.state import MatcherState

NEARBY_TRACKS = 8  # of one person, that started earlier and may still be in view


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
    if abs(one.tracks[0].started - other.tracks[0].started) <= seconds:
        return False
    earlier, later = (one, other) if one.precedes(other) else (other, one)
    started = later.first.started
    return started - earlier.latest_track(started).last_seen > seconds


def side_by_side(one: Person, other: Person) -> bool:
    """Whether one camera saw both at once."""
    if len(one.tracks) == len(other.tracks) == 1:
        return one.tracks[0].is_beside(other.tracks[0])
    if len(one.tracks) > len(other.tracks):
        one, other = other, one
    ours = one.tracks[-RECENT_TRACKS:]
    first = bisect(other.tracks, ours[0].started, key=START)
    last = bisect(other.tracks, one.last_seen, key=START)
    theirs = other.tracks[max(first - NEARBY_TRACKS, last - 4 * RECENT_TRACKS, 0) : last + 1]
    if len(ours) == 1:
        return any(map(ours[0].is_beside, theirs))
    # A sweep in order of start, which keeps each side's latest track in each camera.
    ours_alone, latest = set(ours), dict[tuple[bool, str], Track]()
    for track in sorted(ours + theirs, key=START):
        side = track in ours_alone
        before = latest.get((not side, track.camera))
        if (
            before
            and (before.in_view or before.last_seen > track.started)
            and before.is_beside(track)
        ):
            return True
        own = latest.get((side, track.camera))
        if not own or own.last_seen < track.last_seen:
            latest[side, track.camera] = track
    return False
