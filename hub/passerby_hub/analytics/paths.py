"""A path is where one track's feet were over time, thinned and packed into 10 bytes a point."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from passerby_shared.protocol.messages import Box

# Seconds since the track's start; then the feet's place and their margins, as shares.
POINT = np.dtype(
    [("time", "<f4"), ("x", "<u2"), ("y", "<u2"), ("margin_x", "u1"), ("margin_y", "u1")]
)
PACKED = struct.Struct("<fHHBB")
PLACE_STEPS, MARGIN_STEPS = 1 << 16, 400
# How far the feet may stray while someone stays in one place, in their box's width and height.
# More ignores wider swaying, and misses more of those who step over a line and turn back.
MARGIN_WIDTHS, MARGIN_HEIGHTS = 0.6, 0.12
STEP_SECONDS = 0.3  # between points, at least; less follows turns better, and takes more room
STILL = 0.03  # a move of less than this share of the box is no move
# Someone who is back in a camera within this many seconds is taken to have walked straight there.
# More finds more crossings behind pillars and other people, and times them worse.
BRIDGE_SECONDS = 10.0
EDGE_BRIDGE_SECONDS = 2.0  # from the picture's edge to its edge: after longer, they went round

TrackPath = tuple[int, int, float, bool, bytes]  # track, person, started, ended, points
Position = tuple[float, Box, int]  # time, box, and the clockwise quarter turns to upright


def feet_of(box: Box, turns: int) -> tuple[float, float, float, float]:
    """x, y and their margins, in the picture as it is."""
    left, top, right, bottom = box
    x, y, width, height = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
    if turns % 2:
        return right if turns == 1 else left, y, MARGIN_HEIGHTS * width, MARGIN_WIDTHS * height
    return x, top if turns else bottom, MARGIN_WIDTHS * width, MARGIN_HEIGHTS * height


def extend(
    path: bytes, started: float, positions: Sequence[Position], ended: bool = False
) -> bytes:
    """The path with later positions added. Standing still, for however long, is two points.

    No point ever changes its place, so what was counted on a path stays true as it grows.
    """
    kept = max(len(path) - 2 * PACKED.size, 0)
    points = list(PACKED.iter_unpack(path[kept:]))
    for number, (time, box, turns) in enumerate(positions, 1):
        time, feet = max(time - started, 0), feet_of(box, turns)
        x, y = (min(int(share * PLACE_STEPS), PLACE_STEPS - 1) for share in feet[:2])
        point = time, x, y, *(max(round(share * MARGIN_STEPS), 1) for share in feet[2:])
        if points:
            last, is_final = points[-1], ended and number == len(positions)
            if time - last[0] < (0.01 if is_final else STEP_SECONDS):
                continue
            reach_x, reach_y = (STILL * PLACE_STEPS * (box[i + 2] - box[i]) for i in (0, 1))
            if abs(x - last[1]) <= reach_x and abs(y - last[2]) <= reach_y:
                point = time, *last[1:]
                if len(points) > 1 and points[-2][1:] == last[1:]:
                    points.pop()
        points.append(point)
    return path[:kept] + b"".join(PACKED.pack(*point) for point in points)


def bridged(paths: Iterable[TrackPath]) -> Iterator[TrackPath]:
    """One camera's paths, by start. Each begins where its person was lost, if that was lately."""
    latest: dict[int, tuple[float, bytes]] = {}
    for track, person, started, ended, points in paths:
        before = latest.get(person)
        latest[person] = started, points[-PACKED.size :]
        if before:
            lost = PACKED.unpack(before[1])
            if 0 < (gap := started - before[0] - lost[0]) <= BRIDGE_SECONDS:
                stepped_out = _is_at_edge(lost) and _is_at_edge(PACKED.unpack_from(points))
                if gap <= EDGE_BRIDGE_SECONDS or not stepped_out:
                    points = PACKED.pack(-gap, *lost[1:]) + points
        yield track, person, started, ended, points


def _is_at_edge(point: tuple) -> bool:
    """Whether the picture ends within the feet's margins."""
    _, x, y, margin_x, margin_y = point
    return any(
        min(place, PLACE_STEPS - place) / PLACE_STEPS < margin / MARGIN_STEPS
        for place, margin in ((x, margin_x), (y, margin_y))
    )


@dataclass(frozen=True)
class Paths:
    """Many paths end to end. Each array has an entry for each point."""

    index: np.ndarray  # which path
    time: np.ndarray
    x: np.ndarray
    y: np.ndarray
    margin_x: np.ndarray
    margin_y: np.ndarray
    first: np.ndarray  # whether the point starts its path
    last: np.ndarray  # whether it is its path's latest
    final: np.ndarray  # whether it is the last of a track that has ended

    @classmethod
    def unpack(cls, paths: Sequence[TrackPath]) -> Self:
        points = np.frombuffer(b"".join(path[4] for path in paths), POINT)
        lengths = np.array([len(path[4]) for path in paths], int) // POINT.itemsize
        index = np.repeat(np.arange(len(paths)), lengths)
        last = np.diff(index, append=-1) != 0
        return cls(
            index,
            np.array([path[2] for path in paths], float)[index] + points["time"],
            x=(points["x"] + np.float32(0.5)) / PLACE_STEPS,
            y=(points["y"] + np.float32(0.5)) / PLACE_STEPS,
            margin_x=points["margin_x"] / np.float32(MARGIN_STEPS),
            margin_y=points["margin_y"] / np.float32(MARGIN_STEPS),
            first=np.roll(last, 1),
            last=last,
            final=last & np.array([path[3] for path in paths], bool)[index],
        )


def heat_map(paths: Paths, columns: int, rows: int) -> np.ndarray:
    """(rows, columns) seconds that people's feet spent in each cell of the picture."""
    at = np.flatnonzero(~paths.last)
    seconds = paths.time[at + 1] - paths.time[at]
    heat = np.zeros(rows * columns)
    shares = np.arange(0.5, 8) / 8  # of each step, so that a walk leaves a trail and not dots
    for share in shares:
        x, y = (axis[at] + share * (axis[at + 1] - axis[at]) for axis in (paths.x, paths.y))
        cells = (y * rows).astype(int) * columns + (x * columns).astype(int)
        heat += np.bincount(cells, seconds / len(shares), heat.size)
    return heat.reshape(rows, columns)
