"""A visit is one person's stay in one camera, however often their track was cut."""

from collections.abc import Iterable, Iterator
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


def transits(stays: Iterable[Stay]) -> Iterator[tuple[tuple[str, str], float]]:
    """((from, to), seconds on the way) for each change of camera in one person's visits."""
    for origin, destination in pairwise(stays):
        if origin.camera != destination.camera:
            yield (origin.camera, destination.camera), max(destination.entry - origin.exit, 0)
