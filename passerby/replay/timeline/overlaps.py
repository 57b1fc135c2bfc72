"""Puts one camera's clips in order, and settles where they overlap."""

import re
from collections.abc import Sequence
from dataclasses import replace

from passerby.replay.timeline.clips import Clip, printable
from passerby.replay.timeline.layouts import Label, ambiguous

NAME_PRECISION = 1.0  # seconds: names leave out the fraction
# What differs between the names of two copies, or two streams, of one recording.
COPY_MARKS = re.compile(r"(?i)main|sub|extra\d?|[ _-]*copy| ?\(\d+\)|^Rec[MS].*")


def in_order(
    labels: Sequence[Label], clips: Sequence[Clip], chain: bool
) -> tuple[list[Clip], list[str]]:
    """Also a note for each clip that adds nothing. With `chain`, files that state one start
    follow each other. A clip that overlaps in part stays: its repeated frames are passed over."""
    # Names that may hold no time, or that differ in words after it, prove nothing in an overlap.
    worded = len({re.sub(r"[\W\d_]", "", COPY_MARKS.sub("", x.rest)) for x in labels}) > 1
    doubtful = {label.path for label in labels if worded or not label.exact}
    ordered = sorted(clips, key=lambda clip: (clip.start, 0 if chain else -_bytes(clip)))
    kept, notes = ordered[:1], []
    stated = ordered[0].start
    for clip in ordered[1:]:
        last, same_start, stated = kept[-1], clip.start == stated, clip.start
        hidden = last.end - clip.start
        if chain and same_start:
            kept.append(replace(clip, start=last.end, follows=True))
        elif (same_start and not _are_copies(last, clip)) or (
            not same_start and clip.path in doubtful and hidden > (clip.seconds or 0) / 2
        ):
            raise ambiguous(last.path, clip.path)
        elif abs(hidden) < NAME_PRECISION and not same_start:
            kept.append(replace(clip, start=last.end))
        elif clip.end < last.end + NAME_PRECISION and (clip.seconds or same_start) and hidden >= 0:
            notes.append(printable(f"{clip.path} is left out: {last.path.name} covers its time"))
        else:
            kept.append(clip)
    return kept, notes


def _bytes(clip: Clip) -> int:
    return clip.path.stat().st_size


def _are_copies(first: Clip, second: Clip) -> bool:
    """Two exports from one moment on also count: their names differ only in the end time."""
    names = [COPY_MARKS.sub("", clip.path.stem) for clip in (first, second)]
    ends_apart = {re.sub(r"\d{6,}|(\d\d\.){2}\d\d", "", name) for name in names}
    return len(ends_apart) == 1
