"""Tells numbered folders that are periods (2024/01/31/08) from channels (2024-01-31/01).

Below a date, they are periods if they repeat their files' times, and channels if two of them were
filled at once.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import filterfalse, pairwise
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from passerby.replay.timeline.layouts import DATE, YEAR_OR_MONTH, Label, ambiguous
from passerby_edge.video.recording import Header

Names = tuple[str, ...]


class _File(NamedTuple):
    time: float
    path: Path
    start: datetime  # as its name gives it
    seconds: float


class _Folder(NamedTuple):
    """The files in one numbered folder that would otherwise be one camera's."""

    parent: Names
    camera: Names  # what else their paths say of it
    first: _File
    last: _File
    name: str


def drop_periods(
    labels: Sequence[Label], headers: Mapping[Path, Header], strict: bool
) -> list[Label]:
    """The labels, less the folders that are periods. If `strict`, raises where it cannot tell."""
    levels = defaultdict[int, list[_Folder]](list)
    for folder in _numbered_folders(labels, headers):
        levels[len(folder.parent)].append(folder)
    periods = {
        (*folder.parent, folder.name)
        for level in levels.values()
        if _are_periods(sorted(level), strict)
        for folder in level
    }

    def kept(names: Names) -> Names:
        return tuple(name for depth, name in enumerate(names, 1) if names[:depth] not in periods)

    return [replace(label, folders=kept(label.folders)) for label in labels]


def _numbered_folders(labels: Sequence[Label], headers: Mapping[Path, Header]) -> Iterator[_Folder]:
    """Those that lie below a date."""
    contents = defaultdict[tuple[Names, Names, str], list[_File]](list)
    for label in labels:
        for depth, name in enumerate(label.folders):
            if name.isdecimal() and isinstance(start := label.start, datetime):
                camera = label.name, *filterfalse(str.isdecimal, label.folders[depth:])
                file = _File(start.timestamp(), label.path, start, headers[label.path].seconds or 0)
                contents[label.folders[:depth], camera, name].append(file)
    for (parent, camera, name), files in contents.items():
        above = files[0].path.parts[: labels[0].shared + len(parent)]
        if any(DATE.search(folder) or re.fullmatch(YEAR_OR_MONTH, folder) for folder in above):
            yield _Folder(parent, camera, min(files), max(files), name)


def _are_periods(level: Sequence[_Folder], strict: bool) -> bool:
    for unit in map(attrgetter, ("month", "day", "hour", "minute")):
        if all(int(x.name) in (unit(x.first.start), unit(x.last.start)) for x in level):
            return True
    siblings = [(one, other) for one, other in pairwise(level) if one[:2] == other[:2]]
    if any(other.first.time <= one.last.time + one.last.seconds / 2 for one, other in siblings):
        return False
    for one, other in siblings if strict else ():
        # Longer numbers count events or batches, and a Unix time does not give the local hour.
        if len(one.name) < 3 and not one.first.start.tzinfo:
            raise ambiguous(one.first.path, other.first.path)
    return True
