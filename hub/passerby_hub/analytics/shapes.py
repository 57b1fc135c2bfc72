"""Where paths cross lines and stay in zones.

Both use hysteresis: a band on each side of an edge, scaled by the person's box, must be left
before a change of side counts. So swaying, shuffling and a box's jitter count for nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from passerby_hub.analytics.paths import Paths

Point = tuple[float, float]
# The band's reach, in widths and heights of the box. More ignores wider swaying, and misses more
# of those who step over and turn back.
BAND_WIDTHS, BAND_HEIGHTS = 0.6, 0.12
SHORTEST_STAY = 1.0  # seconds in a zone, or beyond a line; less is brushing past, or a box's jump


@dataclass(frozen=True)
class Shape:
    """A line or a zone in one camera's picture."""

    camera: str
    kind: Literal["line", "zone"]
    name: str
    points: tuple[Point, ...]
    marked: bool = False  # a line is an entrance of the site; a zone is for staff only


class Passages(NamedTuple):
    """Crossings of one line, or stays in one zone, in order of path and time."""

    path: np.ndarray
    time: np.ndarray
    direction: np.ndarray  # 1 in, -1 out; 0 for a stay
    until: np.ndarray  # when a stay ended, or was last seen to go on
    ongoing: np.ndarray


def passages(paths: Paths, shape: Shape) -> Passages:
    return (crossings if shape.kind == "line" else stays)(paths, shape.points)


def crossings(paths: Paths, line: Sequence[Point]) -> Passages:
    """`in` is to the right of someone who walks the line from its first point to its second."""
    (ax, ay), (bx, by) = line
    dx, dy = bx - ax, by - ay
    # The signed distance from the line, times its length. A point is clear if beyond the band.
    depth = (paths.y - ay) * dx - (paths.x - ax) * dy
    inner = depth > 0
    clear = np.abs(depth) > np.hypot(
        dy * BAND_WIDTHS * paths.width, dx * BAND_HEIGHTS * paths.height
    )
    clear &= _is_lasting(paths, inner)
    # Every change of side that is between the line's two ends.
    at = np.flatnonzero((inner[:-1] != inner[1:]) & ~paths.last[:-1])
    share = depth[at] / (depth[at] - depth[at + 1])
    x, y, time = (v[at] + share * (v[at + 1] - v[at]) for v in (paths.x, paths.y, paths.time))
    along = ((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy)
    at, time = (v[(along >= 0) & (along <= 1)] for v in (at, time))
    # A point settles which side someone is on if it is clear, or is an end of the path: at a door
    # people appear and vanish near the line. A leg runs from one settled point to the next.
    settled = np.flatnonzero(clear | paths.first | paths.last)
    leg = np.searchsorted(settled, at, "right")
    start, end = settled[leg - 1], settled[leg]
    direction = inner[end].astype(int) - inner[start]
    # Over the line less back again: 0 for a leg that changed sides around the line's end.
    net = np.bincount(leg, np.where(inner[at], -1, 1))[leg]
    crosses = (net * direction > 0) & (clear[end] | (clear[start] & paths.final[end]))
    crosses &= np.diff(leg, append=-1) != 0  # the last change of side in each leg gives the time
    time = time[crosses]
    return Passages(
        paths.index[at[crosses]], time, direction[crosses], time, np.zeros(len(time), bool)
    )


def stays(paths: Paths, zone: Sequence[Point]) -> Passages:
    """From the first moment inside to the last, however often the band was entered meanwhile."""
    inside = _contains(zone, paths.x, paths.y)
    outside = np.flatnonzero(~inside)
    away = np.zeros(len(inside), bool)
    away[outside] = _is_clear_of(zone, paths, outside)
    run = np.cumsum(away | paths.first)  # a new number whenever a stay would be over
    at = np.flatnonzero(inside)
    first, last = (at[np.diff(run[at], **{side: -1}) != 0] for side in ("prepend", "append"))
    # The edge was passed halfway between two points, on average.
    before = np.where(paths.first[first], first, first - 1)
    after = np.where(paths.last[last], last, last + 1)
    entry = (paths.time[before] + paths.time[first]) / 2
    exit = (paths.time[last] + paths.time[after]) / 2
    ongoing = np.isin(run[last], run[paths.last & ~paths.final])
    found = Passages(paths.index[first], entry, np.zeros(len(first), int), exit, ongoing)
    return Passages(*(column[exit - entry >= SHORTEST_STAY] for column in found))


def _is_lasting(paths: Paths, side: np.ndarray) -> np.ndarray:
    """Whether each point is in a stretch on one side that lasts, or that starts or ends a track."""
    begins = paths.first | (side != np.roll(side, 1))
    first, last = np.flatnonzero(begins), np.flatnonzero(np.roll(begins, -1))
    lasts = paths.time[last] - paths.time[first] >= SHORTEST_STAY
    return np.repeat(lasts | paths.first[first] | paths.final[last], last - first + 1)


def _edges(polygon: Sequence[Point]) -> list[tuple[Point, Point]]:
    return list(zip(polygon, (*polygon[1:], polygon[0]), strict=True))


def _contains(polygon: Sequence[Point], x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """By the even-odd rule."""
    inside = np.zeros(len(x), bool)
    for (ax, ay), (bx, by) in _edges(polygon):
        if ay != by:
            inside ^= ((y < ay) != (y < by)) & (x < ax + (y - ay) * ((bx - ax) / (by - ay)))
    return inside


def _is_clear_of(polygon: Sequence[Point], paths: Paths, at: np.ndarray) -> np.ndarray:
    """Whether each of these points is beyond the band of every edge."""
    x, y = paths.x[at], paths.y[at]
    wide, high = BAND_WIDTHS * paths.width[at], BAND_HEIGHTS * paths.height[at]
    clear = np.ones(len(at), bool)
    for (ax, ay), (bx, by) in _edges(polygon):
        if (ax, ay) != (bx, by):
            px, py, dx, dy = (x - ax) / wide, (y - ay) / high, (bx - ax) / wide, (by - ay) / high
            along = np.clip((px * dx + py * dy) / (dx * dx + dy * dy), 0, 1)
            clear &= (px - along * dx) ** 2 + (py - along * dy) ** 2 > 1
    return clear
