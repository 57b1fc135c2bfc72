"""Runs the edge over every part, on this machine's cores or on a Ray cluster."""

import shutil
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

from passerby.replay.cluster import watch_on_ray
from passerby.replay.joining import join, time_shifts
from passerby.replay.parts import Chunk, Part, cut_into_chunks
from passerby.replay.progress import Progress
from passerby.replay.watched import Watched, common_problems
from passerby.replay.watching import watch
from passerby.replay.worker_pool import run_tasks


def watch_parts(
    parts: Sequence[Part], work: Path, workers: int, ray: str | None, progress: Progress
) -> list[tuple[Part, Watched]]:
    """Each part's results go to `work / part.key`. An interrupted run's chunks and parts are
    reused where their keys still match, and deleted otherwise."""

    def run(chunks: list[Chunk]) -> None:
        # The longest first, so that no core is left with a long one at the end.
        chunks = sorted(chunks, key=lambda chunk: -chunk.seconds)
        if ray and chunks:
            watch_on_ray(chunks, work, progress.advance, ray)
        else:
            run_tasks([partial(watch, chunk, work) for chunk in chunks], workers, progress.advance)

    cuts = [cut_into_chunks(part) for part in parts if not (work / part.key).exists()]
    keys = {part.key for part in parts} | {chunk.key for cut in cuts for chunk in cut}
    for folder in work.iterdir():
        if folder.name not in keys:
            shutil.rmtree(folder, ignore_errors=True)
    due = [chunk for cut in cuts for chunk in cut if not (work / chunk.key).exists()]
    seconds = sum(part.seconds for part in parts)
    progress.begin("Watching", seconds, max(seconds - sum(chunk.seconds for chunk in due), 0))
    run(due)
    if again := [Chunk.whole(cut[0].part) for cut in cuts if cut[1:] and not _join(cut, work)]:
        progress.begin("Watching again, in one piece", sum(chunk.seconds for chunk in again))
        run(again)
    watched = [(part, Watched.load(work / part.key)) for part in parts]
    for camera, own in groupby(watched, lambda pair: pair[0].camera):
        pieces = [piece for _, piece in own]
        pieces[0].notes += [f"{camera}: {problem}" for problem in common_problems(pieces)]
    return watched


def _join(chunks: list[Chunk], work: Path) -> bool:
    watched = [Watched.load(work / chunk.key) for chunk in chunks]
    if shifts := time_shifts(watched):
        join(chunks, watched, shifts, work / chunks[0].part.key)
    for piece in watched:
        shutil.rmtree(piece.folder)
    return bool(shifts)
