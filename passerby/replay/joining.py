"""Joins the chunks of a part, so that it is as if one core had watched them all.

A chunk begins a few seconds before the one ahead of it ends. What happened in that overlap is taken
from the earlier one, and a track that goes on is continued by the later chunk's track whose boxes
lie on it (intersection over union, Hungarian assignment).
"""

from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from passerby.datasets.box_matching import iou
from passerby.replay.parts import OVERLAP_SECONDS, Chunk
from passerby.replay.watched import SPOOL, TIMES, Source, Watched, common_problems, writing
from passerby_edge.transport.clock import shifted
from passerby_edge.transport.spool import read_spool
from passerby_shared.protocol.messages import Body, Boxes, Sighting, TrackEnd

LONGEST_SHIFT = 1.0  # seconds by which two chunks may differ on a frame's time
COMPARED_SECONDS = 1.5  # the last that two tracks have in common
LEAST_IOU = 0.4  # over those, for them to be one person's
BEGINNING = {"track", "started", "origin"}  # what all of a track's sightings share

Paths = dict[int, np.ndarray]  # by track: rows of time, left, top, right, bottom


def time_shifts(watched: Sequence[Watched]) -> list[float] | None:
    """What to add to each chunk's times. Files with no time of their own follow one another, so a
    chunk can be a little out. None if two neighbours have no key frame in common or disagree on
    its time, as when the file's clock jumps: the part must then be watched in one go."""
    shifts = [0.0]
    for earlier, later in pairwise(watched):
        common = [key for key in later.landmarks if key in earlier.landmarks]
        error = earlier.landmarks[common[-1]] - later.landmarks[common[-1]] if common else np.inf
        if abs(error) > LONGEST_SHIFT:
            return None
        shifts.append(shifts[-1] + error)
    return shifts


def join(
    chunks: Sequence[Chunk], watched: Sequence[Watched], shifts: list[float], to: Path
) -> None:
    with writing(to, chunks[0].part) as (whole, record):
        for time, body in _messages(chunks, watched, shifts):
            record(time, [body])
        whole.problems, seam = common_problems(watched), -np.inf
        with (whole.folder / TIMES).open("wb") as times:
            for chunk, piece, shift in zip(chunks, watched, shifts, strict=True):
                own = piece.times() + shift
                times.write(own[own > seam].tobytes())
                _merge_summary(whole, piece, shift, seam)
                seam = max(chunk.until + shift, own.max(initial=0) + 1e-4)


def _merge_summary(whole: Watched, piece: Watched, shift: float, seam: float) -> None:
    for path, *times in piece.sources:
        source = Source(path, *(time + shift for time in times))
        if whole.sources and whole.sources[-1].path == path:
            whole.sources[-1] = whole.sources[-1]._replace(until=source.until)
        elif source.until > seam:
            whole.sources.append(source)
    for time, width, height in piece.sizes:
        if not whole.sizes or (time + shift > seam and (width, height) != whole.sizes[-1][1:]):
            whole.sizes.append((time + shift, width, height))
    whole.turns = piece.turns or whole.turns
    whole.notes.extend(note for note in piece.notes if note not in whole.notes)
    whole.unreadable.extend(line for line in piece.unreadable if line not in whole.unreadable)


def _messages(
    chunks: Sequence[Chunk], watched: Sequence[Watched], shifts: list[float]
) -> Iterator[tuple[float, Body]]:
    numbers, seam = count(1), -np.inf
    paths, carried = _paths(watched[0], 0), dict[int, tuple[Sighting, float]]()
    for index, (chunk, piece, shift) in enumerate(zip(chunks, watched, shifts, strict=True)):
        last = index + 1 == len(chunks)
        following = {} if last else _paths(watched[index + 1], shifts[index + 1])
        successors = _successors(paths, following, end := chunk.until + shift)
        # By this chunk's numbers: each track's first sighting, and up to when it is written.
        firsts = {track: first for track, (first, _) in carried.items()}
        written = {track: time for track, (_, time) in carried.items()}
        kept = {track for track, path in paths.items() if path[-1, 0] > seam} | carried.keys()
        for message in read_spool(piece.folder / SPOOL):
            message = shifted(message, shift)
            time, body = max(message.time, seam), message.body
            match body:
                case Sighting(track=track):
                    if track not in kept or body.taken <= written.get(track, -np.inf):
                        continue
                    if track not in firsts:
                        firsts[track] = body.model_copy(update={"track": next(numbers)})
                    body = body.model_copy(update=firsts[track].model_dump(include=BEGINNING))
                case TrackEnd(track=track):
                    if track not in firsts or track in successors:
                        continue
                    body = body.model_copy(update={"track": firsts[track].track})
                case Boxes():
                    positions = tuple(
                        (firsts[track].track, at, *rest)
                        for track, at, *rest in body.positions
                        if track in firsts and at > written.get(track, -np.inf)
                    )
                    states = tuple(
                        (firsts[track].track, max(at, written.get(track, at)), seen)
                        for track, at, seen in body.open
                        if track in firsts
                    )
                    if not (positions or states):
                        continue
                    body = body.model_copy(update={"positions": positions, "open": states})
                case _ if message.time <= seam:  # the later chunk's hello, above all
                    continue
            yield time, body
        carried = {
            later: (firsts[track], paths[track][-1, 0])
            for track, later in successors.items()
            if track in firsts
        }
        paths, seam = following, end


def _paths(piece: Watched, shift: float) -> Paths:
    rows = piece.positions()
    rows = rows[np.lexsort((rows[:, 1], rows[:, 0]))]
    rows[:, 1] += shift
    tracks, starts = np.unique(rows[:, 0].astype(int), return_index=True)
    return dict(zip(tracks.tolist(), np.split(rows[:, 1:6], starts)[1:], strict=True))


def _successors(earlier: Paths, later: Paths, seam: float) -> dict[int, int]:
    """For each of the earlier chunk's tracks that goes on, its number in the later chunk."""
    ending = [track for track, path in earlier.items() if path[-1, 0] > seam - OVERLAP_SECONDS]
    going = [track for track, path in later.items() if path[0, 0] <= seam < path[-1, 0]]
    fits = np.array([[_mean_iou(earlier[a], later[b]) for b in going] for a in ending])
    fits = fits.reshape(len(ending), len(going))
    pairs = zip(*linear_sum_assignment(fits * (fits >= LEAST_IOU), maximize=True), strict=True)
    return {ending[row]: going[column] for row, column in pairs if fits[row, column] >= LEAST_IOU}


def _mean_iou(earlier: np.ndarray, later: np.ndarray) -> float:
    """Of two paths' boxes, over the last seconds that they share."""
    end = min(earlier[-1, 0], later[-1, 0])
    begin = max(earlier[0, 0], later[0, 0], end - COMPARED_SECONDS)
    if begin > end:
        return 0.0
    times = np.linspace(begin, end, 8)
    these, those = (
        np.column_stack([np.interp(times, path[:, 0], side) for side in path.T[1:]])
        for path in (earlier, later)
    )
    return float(iou(these, those).mean())
