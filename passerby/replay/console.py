"""A replay as the command line shows it: the timeline, a progress bar and a summary."""

import shlex
import sys
import time
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Self

from passerby.replay.parts import GAP_SECONDS
from passerby.replay.progress import Progress
from passerby.replay.result import Replay
from passerby.replay.timeline.clips import Clip, Timeline, printable
from passerby_edge.video.recording import clock_text

if TYPE_CHECKING:
    import rich.progress

MAX_LINES = 20  # of notes; the rest are in the report
LOGGED_STEPS = 10  # lines of progress for each stage when there is no terminal to draw a bar on
LOGGED_SECONDS = 600  # of footage between two such lines, at least
REDRAW_SECONDS = 0.5


class Console(Progress):
    """Use it in a `with`, which clears the bar away."""

    def __init__(self, show_timeline: bool = True) -> None:
        self._show_timeline = show_timeline
        self._bar: rich.progress.Progress | None = None
        self._stage, self._total, self._done = "", 0.0, 0.0
        self._redraw = 0.0  # when

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def planned(self, timeline: Timeline) -> None:
        if self._show_timeline:
            print(timeline_text(timeline), end="\n\n", flush=True)

    def begin(self, stage: str, seconds: float, done: float = 0.0) -> None:
        self.__exit__()
        self._stage, self._total, self._done = stage, seconds, done
        if done:
            print(f"Resuming: {clock_text(done)} of footage is already watched.", flush=True)
        if sys.stderr.isatty():
            import rich.console
            import rich.progress

            terminal = rich.console.Console(stderr=True)
            # With a thread to refresh it, workers could not be forked.
            self._bar = rich.progress.Progress(console=terminal, auto_refresh=False, transient=True)
            self._task = self._bar.add_task(stage, total=seconds or None, completed=int(done))
            self._bar.start()

    def advance(self, seconds: float) -> None:
        before, self._done = self._done, self._done + seconds
        step = max(self._total / LOGGED_STEPS, LOGGED_SECONDS)
        if self._bar:
            self._bar.advance(self._task, seconds)
            if time.monotonic() >= self._redraw:
                self._redraw = time.monotonic() + REDRAW_SECONDS
                self._bar.refresh()
        elif before // step < self._done // step and self._done < self._total:
            print(f"{self._stage}: {self._done / self._total:.0%}", file=sys.stderr)


def timeline_text(timeline: Timeline) -> str:
    rows = [("Camera", "From", "To", "Footage", "Layout", "Files")]
    for camera, clips in timeline.cameras.items():
        known = all(clip.seconds for clip in clips)
        end = timeline.text(clips[-1].end) if known else "?"
        length = clock_text(sum(clip.seconds or 0 for clip in clips)) if known else "?"
        rows.append(
            (
                camera,
                timeline.text(clips[0].start),
                end,
                length,
                timeline.layouts[camera],
                _files(clips),
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    start = min(clips[0].start for clips in timeline.cameras.values())
    if not timeline.dated:
        return "\n".join([*lines, "No dates: times count from the start of the footage."])
    zone = (
        timeline.zone or f"this machine's zone, {timeline.moment(start).tzname()} (see --timezone)"
    )
    return "\n".join([*lines, f"Times are in {zone}."])


def summary_text(replay: Replay) -> str:
    visitors, out = replay.visitors, printable(replay.out)
    people = f"{_count(visitors.ids, 'person')}"
    if round(visitors.estimate) != visitors.ids:
        span = " to ".join(f"{bound:,}" for bound in sorted({visitors.low, visitors.high}))
        people += f" (likely {span} different people)"
    return "\n".join(
        [
            f"Watched {clock_text(replay.seconds)} of footage from "
            f"{_count(len(replay.timeline.cameras), 'camera')}.",
            f"{people}, {replay.travellers:,} seen in several cameras, "
            f"{_count(len(replay.matches), 'match', 'matches')}.",
            f"Report: {printable(replay.report)}",
            f"Browse, search and correct: passerby view {shlex.quote(out)}",
        ]
    )


def print_faults(replay: Replay) -> None:
    faults = [*replay.unreadable, *replay.notes]
    for line in faults[:MAX_LINES]:
        print(f"passerby: {line}", file=sys.stderr)
    if len(faults) > MAX_LINES:
        print(f"passerby: and {len(faults) - MAX_LINES} more; see the report", file=sys.stderr)


def _files(clips: Sequence[Clip]) -> str:
    if len(clips) == 1:
        return printable(f"{clips[0].path.name}, {clips[0].rate:.4g} frames/s")
    seams = [later.start - clip.end for clip, later in pairwise(clips) if clip.seconds]
    gaps, overlaps = [s for s in seams if s > GAP_SECONDS], [-s for s in seams if s < -0.01]
    told = (
        f", {_count(len(lengths), noun)} ({clock_text(sum(lengths))})"
        for noun, lengths in (("gap", gaps), ("overlap", overlaps))
        if lengths
    )
    return _count(len(clips), "file") + "".join(told)


def _count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
