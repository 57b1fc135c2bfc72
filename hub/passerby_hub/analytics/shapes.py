"""Where paths cross lines and stay in zones.

A shape has two sides, and cuts each path into stretches that keep to one of them. Counting uses
hysteresis: a stretch matters only if it gets further from the shape's edge than the person's
margin. So swaying, shuffling and a box's jitter count for nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from passerby_hub.analytics.paths import Paths

Point = tuple[float, float]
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


class _Stretches(NamedTuple):
    """Each array has an entry for each stretch, in order of path and time."""

    path: np.ndarray
    side: np.ndarray  # 1 for the inner one, -1 for the outer
    clear: np.ndarray  # whether it gets beyond the margin
    watched: np.ndarray  # seconds from its first point to its last
    start: np.ndarray
    end: np.ndarray
    end_x: np.ndarray
    end_y: np.ndarray
    first: np.ndarray  # these three are as in Paths
    last: np.ndarray
    final: np.ndarray


def passages(paths: Paths, shape: Shape) -> Passages:
    return (crossings if shape.kind == "line" else stays)(paths, shape.points)


def crossings(paths: Paths, line: Sequence[Point]) -> Passages:
    """`in` is to the right of someone who walks the line from its first point to its second."""
    (ax, ay), (bx, by) = line
    dx, dy = bx - ax, by - ay
    distance = (paths.y - ay) * dx - (paths.x - ax) * dy
    s = _cut(paths, distance / np.hypot(dy * paths.margin_x, dx * paths.margin_y))
    along = ((s.end_x - ax) * dx + (s.end_y - ay) * dy) / (dx * dx + dy * dy)
    ends_on_line = ~s.last & (along >= 0) & (along <= 1)  # and not beyond one of its ends

    # A leg runs from one stretch that settles the person's side to the next. A path's two ends
    # count as well, since at a door people appear and vanish close to the line.
    settles = s.clear & ((s.watched >= SHORTEST_STAY) | s.first | s.final)
    begins_leg = settles | s.first | s.last
    legs = np.flatnonzero(begins_leg)
    origin, goal = legs[:-1], legs[1:]
    on_old_side = s.side == s.side[legs][begins_leg.cumsum() - 1]
    steps_over = np.add.reduceat(np.where(on_old_side, 1, -1) * ends_on_line, legs)[:-1]
    crosses = (steps_over > 0) & (s.side[goal] != s.side[origin])
    crosses &= settles[goal] | (settles[origin] & s.final[goal])

    # Someone who wavers is timed as if they had spent their time on the old side all at once.
    lingering = np.add.reduceat((s.end - s.start) * on_old_side, legs)[:-1]
    time, goal = (s.start[origin] + lingering)[crosses], goal[crosses]
    return Passages(s.path[goal], time, s.side[goal], time, np.zeros(len(time), bool))


def stays(paths: Paths, zone: Sequence[Point]) -> Passages:
    """From the first moment inside to the last, unless the person was clear of it in between."""
    inside = _contains(zone, paths.x, paths.y)
    s = _cut(paths, _distance_to_edge(zone, paths) * np.where(inside, 1, -1))
    stay = np.cumsum(s.first | (s.clear & (s.side < 0)))  # a new number whenever one would be over
    inner = np.flatnonzero(s.side > 0)
    _, firsts, counts = np.unique(stay[inner], return_index=True, return_counts=True)
    entry, exit = inner[firsts], inner[firsts + counts - 1]
    lasts = s.end[exit] - s.start[entry] >= SHORTEST_STAY
    entry, exit = entry[lasts], exit[lasts]
    ongoing = np.isin(stay[exit], stay[s.last & ~s.final])
    return Passages(s.path[entry], s.start[entry], np.zeros(len(entry), int), s.end[exit], ongoing)


def _cut(paths: Paths, depth: np.ndarray) -> _Stretches:
    """`depth` is each point's distance from the edge in margins, positive on the inner side."""
    inner = depth > 0
    ends = paths.last | (inner != np.roll(inner, -1))
    heads, tails = np.flatnonzero(np.roll(ends, 1)), np.flatnonzero(ends)
    first, last = paths.first[heads], paths.last[tails]
    # Unless it is a path's last, a stretch ends on the edge, on the way to the next point.
    following = np.where(last, tails, tails + 1)
    share = depth[tails] / np.where(last, 1, depth[tails] - depth[following])
    end, x, y = (
        v[tails] + share * (v[following] - v[tails]) for v in (paths.time, paths.x, paths.y)
    )
    return _Stretches(
        path=paths.index[heads],
        side=np.where(inner[heads], 1, -1),
        clear=np.logical_or.reduceat(np.abs(depth) > 1, heads),
        watched=paths.time[tails] - paths.time[heads],
        start=np.where(first, paths.time[heads], np.roll(end, 1)),
        end=end,
        end_x=x,
        end_y=y,
        first=first,
        last=last,
        final=paths.final[tails],
    )


def _edges(polygon: Sequence[Point]) -> list[tuple[Point, Point]]:
    return [(a, b) for a, b in zip(polygon, (*polygon[1:], polygon[0]), strict=True) if a != b]


def _contains(polygon: Sequence[Point], x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """By the even-odd rule."""
    inside = np.zeros(len(x), bool)
    for (ax, ay), (bx, by) in _edges(polygon):
        if ay != by:
            inside ^= ((y < ay) != (y < by)) & (x < ax + (y - ay) * ((bx - ax) / (by - ay)))
    return inside


def _distance_to_edge(polygon: Sequence[Point], paths: Paths) -> np.ndarray:
    """From each point, in its margins."""
    nearest = np.full_like(paths.x, np.inf)
    for (ax, ay), (bx, by) in _edges(polygon):
        px, py = (paths.x - ax) / paths.margin_x, (paths.y - ay) / paths.margin_y
        dx, dy = (bx - ax) / paths.margin_x, (by - ay) / paths.margin_y
        along = np.clip((px * dx + py * dy) / (dx * dx + dy * dy), 0, 1)
        nearest = np.minimum(nearest, (px - along * dx) ** 2 + (py - along * dy) ** 2)
    return np.sqrt(nearest)
