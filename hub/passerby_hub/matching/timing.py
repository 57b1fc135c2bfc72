"""How well the time and place of an arrival fit each earlier person's departure."""

from dataclasses import dataclass
from math import exp, hypot

import numpy as np

from passerby_hub.matching.records import Person, Track
from passerby_hub.matching.state import MatcherState
from passerby_hub.matching.topology import transit_time
from passerby_shared.compiled import compiled

# Within one camera, a track that starts where another just ended is probably its continuation.
NEARBY = 60.0  # the odds for that; higher rejoins more cuts, and joins people who pass in a door
AT_EDGE = 0.1  # a factor on it at the picture's side, where one may leave as another enters
FAR = 0.3  # the odds for turning up out of reach
RETURN_SECONDS = 3.0  # over which NEARBY fades
SLACK, STRAYING = 0.4, 0.35  # the reach in body heights, and its growth a second
# Departures older than this, or from where no known route leads here, fit an arrival weakly and
# about alike, so this many speak for all.
RECENT_SECONDS, SAMPLED = 300.0, 1000
VIEW_SHAPE = 1.5  # a usual picture's width over its height


@dataclass(frozen=True)
class Arrivals:
    """Each array has an entry for each of the persons asked about."""

    previous: list[Track]  # the track that they would have come from
    timeliness: np.ndarray  # how much likelier than the average person they are to arrive now
    nearness: np.ndarray
    crowd: int  # the persons that the average is over


def arrivals(
    state: MatcherState, probe: Person, earlier: list[Person], shortlist: list[Person]
) -> Arrivals:
    """`earlier` are those of the shortlist whom the probe may be. One term stands for the rest."""
    track, rows = probe.first, state.gallery.rows
    previous = [person.latest_track(track.started) for person in earlier]
    origins = np.array([state.routes.numbers[t.camera] for t in previous], np.int32)
    seconds = np.array([transit_time(t, track) for t in previous])
    owners = {person.first.person for person in (probe, *shortlist)}  # in the gallery
    listed = [row for id in owners for row in state.gallery.persons[id].rows.values()]
    routed = state.routes.origins(track.camera)
    rest = _departures(rows, np.array(listed), routed, track.started)
    densities = state.routes.densities(
        np.concatenate((origins, rest[0])), np.concatenate((seconds, rest[1])), track.camera
    )
    asked = densities[: len(earlier)]
    crowd = len(earlier) + len(state.gallery.persons) - len(owners)
    timeliness = crowd * asked / (asked.sum() + densities[len(earlier) :] @ rest[2])
    return Arrivals(previous, timeliness, np.array([_nearness(t, track) for t in previous]), crowd)


@compiled
def _departures(
    rows: np.ndarray, listed: np.ndarray, routed: np.ndarray, now: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The camera, transit time and weight of each departure in the gallery rows, but for those
    `listed`; NaN is no departure. In a large gallery, a sample stands for the old and the
    not `routed`."""
    stride, weights = len(rows) // SAMPLED + 1, np.zeros(len(rows), np.int32)
    for at in range(0, len(rows), stride):
        weights[at] = stride
    for at in range(len(rows) if stride > 1 and routed.any() else 0):
        if routed[rows[at].camera] and now - rows[at].left <= RECENT_SECONDS:
            weights[at] = 1
    for at in listed:
        weights[at] = 0
    (taken,) = weights.nonzero()
    cameras, seconds = np.empty(len(taken), np.int32), np.empty(len(taken))
    for i, row in enumerate(taken):
        cameras[i], seconds[i] = rows[row].camera, now - rows[row].left
    return cameras, seconds, weights[taken]


def _nearness(previous: Track, track: Track) -> float:
    if previous.camera != track.camera or (0, 0, 1, 1) in (tuple(previous.box), track.origin):
        return 1.0
    before, after, gap = previous.box, track.origin, max(transit_time(previous, track), 0)
    height = max(before[3] - before[1], after[3] - after[1], 0.01)
    across = (after[0] + after[2] - before[0] - before[2]) / 2 * VIEW_SHAPE
    down = (after[1] + after[3] - before[1] - before[3]) / 2
    near = exp(-0.5 * (hypot(across, down) / height / (SLACK + STRAYING * gap)) ** 2)
    nearby = NEARBY * (AT_EDGE if after[0] < 0.02 or after[2] > 0.98 else 1)
    return FAR + (1 - FAR + nearby * exp(-gap / RETURN_SECONDS)) * near
