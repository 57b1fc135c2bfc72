"""How well the time and place of an arrival fit each earlier person, before appearance.

Arrivals are a point process. Newcomers come at the camera's own rate, and each earlier person adds
a rate of their own: by a route from where they were last seen or, if they were lost in this very
camera, by turning up nearby. A candidate's prior odds are their rate over the newcomers'.
"""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from passerby_hub.matching.motion import reappearance
from passerby_hub.matching.records import START, Person, Track
from passerby_hub.matching.state import MatcherState
from passerby_hub.matching.topology import step_of, transit_time
from passerby_shared.protocol.messages import WHOLE_PICTURE

LAG_SECONDS = 1.5  # a camera says who is in view once a second
SEARCHED_TRACKS = 8  # of one person, for the last in the same camera
Way = tuple[Track, Track | None, Track]  # last seen anywhere, last seen in that camera, arrival


@dataclass(frozen=True)
class Timing:
    """Each list or array has an entry for each person asked about."""

    previous: list[Track]  # the last that they were seen in
    steps: list[int]  # of the transit time from there
    routed: np.ndarray  # arrivals per second by that route
    lost: list[Track | None]  # their last in the arrival's camera
    resumed: np.ndarray  # arrivals per second by turning up again near its end
    onward: np.ndarray  # ln of how much better the later tracks of both fit one journey than two
    newcomers: float  # per second


def timing(
    state: MatcherState, probe: Person, earlier: Sequence[Person], likely: Sequence[bool]
) -> Timing:
    """Only for those who are `likely` is it worth weighing the later tracks."""
    track, parameters = probe.first, state.parameters
    ways = [(*_last_seen(person, track), track) for person in earlier]
    owners = []
    for index, person in enumerate(earlier):
        if likely[index] and person.tracks[-1].started > track.started:
            for both in islice(_handovers(probe, person), parameters.handovers):
                ways += both
                owners.append(index)
    steps = [_step(previous, arrival) for previous, _, arrival in ways]
    pairs = [(previous.camera, arrival.camera) for previous, _, arrival in ways]
    routed = state.routes.hazards(pairs, steps, track.arrival.transits)
    resumed = np.array([_resumed(state, lost, arrival) for _, lost, arrival in ways])
    count, cap = len(earlier), parameters.handover_cap
    rates = np.log(routed[count:] + resumed[count:])
    onward = np.bincount(np.array(owners, int), (rates[1::2] - rates[::2]).clip(-cap, cap), count)
    camera = state.cameras[track.camera]
    newcomers = camera.newcomer_rate(track, state.since, parameters)
    # Whenever someone known is due, so is a stranger who came with them, or was missed before.
    company = parameters.company + parameters.first_company / max(len(camera.tracks), 1)
    newcomers += company * routed[:count].sum()
    previous, lost, _ = map(list, zip(*ways[:count], strict=True))
    return Timing(previous, steps[:count], routed[:count], lost, resumed[:count], onward, newcomers)


def _handovers(probe: Person, person: Person) -> Iterator[tuple[Way, Way]]:
    """Were the two one, some later tracks would follow on from the other's. For each of those:
    the way that it comes by now, and the way that it would."""
    since, most = probe.first.started, SEARCHED_TRACKS * 4
    theirs = [(t, person) for t in person.tracks_around(since, most) if t.started > since]
    merged = sorted([(t, probe) for t in probe.tracks[:most]] + theirs, key=lambda t: t[0].started)
    for (_, other), (arrival, owner) in pairwise(merged):
        if owner is not other:
            (own, own_here), (new, new_here) = (_last_seen(p, arrival) for p in (owner, other))
            here = max(filter(None, (own_here, new_here)), key=_end, default=None)
            yield (own, own_here, arrival), (max(own, new, key=_end), here, arrival)


def _end(track: Track) -> float:
    return track.last_seen


def _last_seen(person: Person, arrival: Track) -> tuple[Track, Track | None]:
    """Of the person's tracks before the arrival: the last anywhere, and the last in its camera."""
    if len(person.tracks) == 1:
        return person.first, person.first if person.first.camera == arrival.camera else None
    end = bisect(person.tracks, arrival.started, key=START)
    tracks = [t for t in person.tracks[max(end - SEARCHED_TRACKS, 0) : end] if t is not arrival]
    here = (track for track in tracks if track.camera == arrival.camera)
    return max(tracks, key=_end, default=person.first), max(here, key=_end, default=None)


def _step(previous: Track, track: Track) -> int:
    seconds = transit_time(previous, track)
    if previous.camera == track.camera:
        return step_of(max(seconds, 0))
    return 0 if previous.in_view and seconds < LAG_SECONDS else step_of(seconds)


def _resumed(state: MatcherState, lost: Track | None, track: Track) -> float:
    """Relative to the density of entries where the track starts, which routes and newcomers share.
    So it is high in mid-picture, where nobody appears from nothing."""
    parameters = state.parameters
    if (
        lost is None
        or transit_time(lost, track) > parameters.longest_hidden
        or WHOLE_PICTURE in (lost.box, track.origin)
    ):
        return 0.0
    camera = state.cameras[track.camera]
    hidden = 1 / (1 + camera.entry_density(lost.box, 0, parameters) / parameters.loss_density)
    entries = camera.entry_density(track.origin, track.arrival.entered, parameters)
    return hidden * reappearance(lost, track, parameters) / entries
