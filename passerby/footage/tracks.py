"""A box on every frame, under its person's final number."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from passerby.footage.folder import create
from passerby.footage.watched import Watched

WINDOW = 2000  # frames worked on at once, so that memory does not grow with the footage
SLACK = 1e-4  # seconds: a position on a frame's own time is within its track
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
    in order of frame and person. A track reaches no further than its first and last position."""
    positions = positions[np.lexsort((positions[:, 1], positions[:, 0]))]
    numbers, firsts = np.unique(positions[:, 0], return_index=True)
    tracks = np.split(positions, firsts[1:])
    begins = np.searchsorted(times, positions[firsts, 1] - SLACK)
    ends = np.searchsorted(times, np.array([t[-1, 1] for t in tracks if len(t)]) + SLACK)
    known = np.array([int(number) in persons for number in numbers], bool)
    for low in range(0, len(times), WINDOW):
        pieces = []
        for at in np.flatnonzero(known & (begins < low + WINDOW) & (ends > low)):
            frames = np.arange(max(begins[at], low), min(ends[at], low + WINDOW))
            track, person = tracks[at], np.full(len(frames), persons[int(numbers[at])])
            values = (np.interp(times[frames], track[:, 1], column) for column in track.T[2:])
            pieces.append(np.column_stack((frames, person, *values)))
        if pieces:
            rows = np.concatenate(pieces)
            rows = rows[np.lexsort((-rows[:, 6], rows[:, 1], rows[:, 0]))]
            # Of one person's two boxes on a frame, the surer one stays.
            yield rows[np.diff(rows[:, :2], axis=0, prepend=-1).any(axis=1)]
