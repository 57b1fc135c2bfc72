"""A visit is one person's time in one place, however often their track was cut. A transit is the
time from one visit to a later one."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import pairwise

VISIT_GAP = 5.0  # seconds: a person's tracks in one place this close together are one visit
OVERNIGHT = 4 * 3600.0  # seconds: a longer way that passes midnight is a link across days


@dataclass
class Span:
    """A visit to a camera or a zone, in seconds since 1970."""

    place: str
    entry: float
    exit: float
    tracks: list[int]


def join_tracks(tracks: Iterable[tuple[int, str, float, float]]) -> list[Span]:
    """One person's (track, place, started, last seen), by start -> their visits, by entry."""
    visits = []
    latest: dict[str, Span] = {}
    for track, place, started, last_seen in tracks:
        if place not in latest or started - latest[place].exit > VISIT_GAP:
            latest[place] = Span(place, started, last_seen, [])
            visits.append(latest[place])
        latest[place].exit = max(latest[place].exit, last_seen)
        latest[place].tracks.append(track)
    return visits


def direct_transits(
    journeys: Iterable[Iterable[Span]], zone: tzinfo | None
) -> dict[tuple[str, str], list[float]]:
    """(from, to) -> the seconds on the way at each such change of camera; the busiest first."""
    routes = defaultdict(list)
    for visits in journeys:
        for origin, end in pairwise(visits):
            if origin.place != end.place and not _is_across_days(origin, end, zone):
                routes[origin.place, end.place].append(max(end.entry - origin.exit, 0))
    return dict(sorted(routes.items(), key=lambda route: -len(route[1])))


def transits_between(
    origins: Iterable[Span], destinations: Iterable[Span], zone: tzinfo | None
) -> list[float]:
    """One person's seconds from leaving a place to next reaching another, whatever lies between."""
    steps = [(visit, False) for visit in destinations] + [(visit, True) for visit in origins]
    return [
        max(end.entry - origin.exit, 0)
        for (origin, leaves), (end, leaves_again) in pairwise(
            sorted(steps, key=lambda step: step[0].entry)
        )
        if leaves and not leaves_again and not _is_across_days(origin, end, zone)
    ]


def _is_across_days(origin: Span, end: Span, zone: tzinfo | None) -> bool:
    if end.entry - origin.exit <= OVERNIGHT:
        return False
    left, reached = (datetime.fromtimestamp(time, zone) for time in (origin.exit, end.entry))
    return left.date() != reached.date()
