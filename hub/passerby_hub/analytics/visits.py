"""A visit is one person's stay in one camera, however often their track was cut."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

VISIT_GAP = 5.0  # seconds: a person's tracks in one camera this close together are one visit


@dataclass
class Stay:
    camera: str
    entry: float
    exit: float
    tracks: list[int]


def join_tracks(tracks: Iterable[tuple[int, str, float, float]]) -> list[Stay]:
    """One person's (track, camera, started, last seen), by start -> their visits, by entry."""
    stays = []
    latest: dict[str, Stay] = {}
    for track, camera, started, last_seen in tracks:
        if camera not in latest or started - latest[camera].exit > VISIT_GAP:
            latest[camera] = Stay(camera, started, last_seen, [])
            stays.append(latest[camera])
        latest[camera].exit = max(latest[camera].exit, last_seen)
        latest[camera].tracks.append(track)
    return stays


def transits(journeys: Iterable[Iterable[Stay]]) -> dict[tuple[str, str], list[float]]:
    """(from, to) -> the seconds on the way at each such change of camera; the busiest first."""
    ways = defaultdict(list)
    for stays in journeys:
        for origin, end in pairwise(stays):
            if origin.camera != end.camera:
                ways[origin.camera, end.camera].append(max(end.entry - origin.exit, 0))
    return dict(sorted(ways.items(), key=lambda way: -len(way[1])))
