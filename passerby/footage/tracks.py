"""A box on every frame, under its person's final number."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from passerby.footage.folder import create
from passerby.footage.watched import Watched

WINDOW = 2000  # frames worked on at once, so that memory does not grow with the footage
SLACK = 1e-4  # seconds: a position on a frame's own time is within its track
# Someone whose track was cut and rejoined within this many seconds was there in between, unless
# they were at a side of the picture, where they may have stepped out.
LONGEST_BRIDGE = 3.0
SIDE = 0.005  # as a share of the width
ROW = "%d,%d,%.1f,%.1f,%.1f,%.1f,%.2f,-1,-1,-1\n"
Persons = Mapping[int, int]  # the edge's track number -> person


def write_tracks(path: Path, parts: Sequence[tuple[Watched, Persons]]) -> None:
    """MOT format. Frames count from 1, and on through all the camera's files."""
    first_frame = 1
    with create(path) as file:
        for watched, persons in parts:
            times, sizes = watched.times(), np.array(watched.sizes)
            for rows in boxes(times, watched.positions(), persons):
                since = np.searchsorted(sizes[1:, 0], times[rows[:, 0].astype(int)], "right")
                rows[:, 0] += first_frame
                rows[:, 4:6] -= rows[:, 2:4]
                rows[:, 2:6] *= np.tile(sizes[since, 1:], 2)
                file.write(ROW * len(rows) % tuple(rows.ravel().tolist()))
            first_frame += len(times)


def boxes(times: np.ndarray, positions: np.ndarray, persons: Persons) -> Iterator[np.ndarray]:
    """Rows of (index into `times`, person, left, top, right, bottom, score), with boxes as shares,
    in order of frame and person."""
    paths = _paths(positions, persons)
    begins = np.searchsorted(times, [path[0, 0] - SLACK for _, path in paths])
    ends = np.searchsorted(times, [path[-1, 0] + SLACK for _, path in paths])
    for low in range(0, len(times), WINDOW):
        pieces = []
        for at in np.flatnonzero((begins < low + WINDOW) & (ends > low)):
            frames = np.arange(max(begins[at], low), min(ends[at], low + WINDOW))
            person, path = paths[at]
            values = (np.interp(times[frames], path[:, 0], column) for column in path.T[1:])
            pieces.append(np.column_stack((frames, np.full(len(frames), person), *values)))
        if pieces:
            rows = np.concatenate(pieces)
            rows = rows[np.lexsort((-rows[:, 6], rows[:, 1], rows[:, 0]))]
            # Of one person's two boxes on a frame, the surer one stays.
            yield rows[np.diff(rows[:, :2], axis=0, prepend=-1).any(axis=1)]


def _paths(positions: np.ndarray, persons: Persons) -> list[tuple[int, np.ndarray]]:
    """(person, rows of time, box and score) for each track, and for each bridge between two."""
    positions = positions[np.lexsort((positions[:, 1], positions[:, 0]))]
    numbers, firsts = np.unique(positions[:, 0].astype(int), return_index=True)
    tracks = zip(numbers.tolist(), np.split(positions[:, 1:], firsts)[1:], strict=True)
    paths = [(persons[number], path) for number, path in tracks if number in persons]
    last_seen: dict[int, np.ndarray] = {}
    for person, path in sorted(paths, key=lambda pair: pair[1][0, 0]):
        bridge = np.array([last_seen.get(person, path[0]), path[0]])
        inside = bridge[:, 1].min() > SIDE and bridge[:, 3].max() < 1 - SIDE
        if inside and 0 < bridge[1, 0] - bridge[0, 0] <= LONGEST_BRIDGE:
            paths.append((person, bridge))
        last_seen[person] = max(bridge[0], path[-1], key=lambda row: row[0])
    return paths
