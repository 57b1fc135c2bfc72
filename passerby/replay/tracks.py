"""A box on every frame, under its person's final number."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from passerby.replay.boxes import CameraBoxes
from passerby.replay.folder import create
from passerby.replay.manifest import TrackRows

WINDOW = 2000  # frames worked on at once, so that memory does not grow with the footage
SLACK = 1e-4  # seconds: a position on a frame's own time is within its track
# Someone whose track was cut and rejoined within this many seconds was there in between, unless
# they were at a side of the picture, where they may have stepped out.
LONGEST_BRIDGE = 3.0
SIDE = 0.005  # as a share of the width
ROW = "%d,%d,%.1f,%.1f,%.1f,%.1f,%.2f,-1,-1,-1\n"


def write_tracks(path: Path, camera: CameraBoxes, persons: Mapping[int, int]) -> TrackRows:
    """MOT format. Frames count from 1, and on through all the camera's files."""
    times, sizes, positions = camera.times, camera.sizes, camera.positions
    with create(path) as file:
        for rows in boxes(times, positions, persons):
            since = np.searchsorted(sizes[1:, 0], times[rows[:, 0].astype(int)], "right")
            rows[:, 0] += 1
            rows[:, 4:6] -= rows[:, 2:4]
            rows[:, 2:6] *= np.tile(sizes[since, 1:], 2)
            file.write(ROW * len(rows) % tuple(rows.ravel().tolist()))
    tracks, firsts = np.unique(positions[:, 0].astype(int), return_index=True)
    frames = 1 + np.searchsorted(times, positions[firsts, 1] - SLACK)
    begun = sorted(zip(frames.tolist(), tracks.tolist(), strict=True))
    return [(track, persons[track], frame) for frame, track in begun]


def revise_tracks(path: Path, tracks: TrackRows, persons: Mapping[int, int]) -> None:
    """For a replay without boxes/. Gives each box the person that its track has now, and drops
    those of tracks that are gone."""
    owned = defaultdict(list)
    for track, person, frame in tracks:
        owned[person].append((frame, track))
    with path.open() as old, create(path) as new:
        for frame_text, lines in groupby((line.split(",", 2) for line in old), itemgetter(0)):
            now = {}
            for _, person_text, rest in lines:
                own = owned[int(person_text)]
                at = max(bisect(own, int(frame_text), key=itemgetter(0)) - 1, 0)
                if own and own[at][1] in persons:
                    now[persons[own[at][1]]] = rest
            new.writelines(f"{frame_text},{person},{rest}" for person, rest in sorted(now.items()))


def boxes(
    times: np.ndarray, positions: np.ndarray, persons: Mapping[int, int]
) -> Iterator[np.ndarray]:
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


def _paths(positions: np.ndarray, persons: Mapping[int, int]) -> list[tuple[int, np.ndarray]]:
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
