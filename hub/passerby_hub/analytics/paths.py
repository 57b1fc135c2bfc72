"""A path is where one track's feet were over time, thinned and packed into 10 bytes a point."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from passerby_shared.protocol.messages import Box

# Seconds since the track's start; then the feet's place and the box's size, as shares.
POINT = np.dtype([("time", "<f4"), ("x", "<u2"), ("y", "<u2"), ("width", "u1"), ("height", "u1")])
PACKED = struct.Struct("<fHHBB")
PLACE_STEPS, SIZE_STEPS = 1 << 16, 255
STEP_SECONDS = 0.3  # between points, at least; less follows turns better, and takes more room
STILL = 0.03  # a move of less than this share of the box is no move
# Someone who is back in a camera within this many seconds is taken to have walked straight there.
# More finds more crossings behind pillars and other people, and times them worse.
BRIDGE_SECONDS = 10.0

TrackPath = tuple[int, int, float, bool, bytes]  # track, person, started, ended, points


def extend(
    path: bytes, started: float, positions: Iterable[tuple[float, Box]], ended: bool = False
) -> bytes:
    """The path with later (time, box) added. Standing still, for however long, is two points.

    No point ever changes its place, so what was counted on a path stays true as it grows.
    """
    kept = max(len(path) - 2 * PACKED.size, 0)
    points, new = list(PACKED.iter_unpack(path[kept:])), list(positions)
    for number, (time, (left, top, right, bottom)) in enumerate(new, 1):
        time = max(time - started, 0)
        x, y = (min(int(v * PLACE_STEPS), PLACE_STEPS - 1) for v in ((left + right) / 2, bottom))
        width, height = (max(round(v * SIZE_STEPS), 1) for v in (right - left, bottom - top))
        point: tuple[float, ...] = time, x, y, width, height
        if points:
            last = points[-1]
            if time - last[0] < (0.01 if ended and number == len(new) else STEP_SECONDS):
                continue
            reach = STILL * PLACE_STEPS / SIZE_STEPS
            if abs(x - last[1]) <= reach * width and abs(y - last[2]) <= reach * height:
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
            time, *place = PACKED.unpack(before[1])
            if 0 < (gap := started - before[0] - time) <= BRIDGE_SECONDS:
                points = PACKED.pack(-gap, *place) + points
        yield track, person, started, ended, points


@dataclass(frozen=True)
class Paths:
    """Many paths end to end. Each array has an entry for each point."""

    index: np.ndarray  # which path
    time: np.ndarray
    x: np.ndarray
    y: np.ndarray
    width: np.ndarray
    height: np.ndarray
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
            width=points["width"] / np.float32(SIZE_STEPS),
            height=points["height"] / np.float32(SIZE_STEPS),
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
