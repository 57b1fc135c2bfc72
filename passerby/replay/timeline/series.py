"""Tells whether files with no time in their names are several cameras, or one camera's parts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Literal

from passerby.replay.timeline.labels import CHANNEL, PERIOD, SEPARATORS, Label
from passerby_edge.video.recording import Header
from passerby_shared.errors import PasserbyError

Layout = Literal["auto", "cameras", "parts", "metadata"]
PART_WORD = r"(?i)(?<![a-z])(part|pt|seg|segment|chunk|split|hour|hr|h|day|hiv)[ _-]?(?=\d)"
# Or a time of day; but not 1080p.
COUNTER = r"(?<!\d)(0\d\d|\d{4}(?![\dpx])|\d{5}|\d\d[-_.:h]\d\d|\d\d?([ap]m|h)\b)"
SEAM_SECONDS = 2.5  # a recorder's next file begins this close to the end of its last
RECORDER_LENGTH = 600  # seconds; recorders cut their files at a multiple of five minutes from here


def sort_out(
    labels: Sequence[Label], headers: Mapping[Path, Header], layout: Layout
) -> Iterator[list[Label]]:
    """Each camera's files in order. A file with no `start` follows on from the one before."""
    groups = defaultdict(list)
    for label in sorted(labels, key=lambda label: natural_order(label.path)):
        groups[_series(label, headers[label.path])].append(label)
    series = sum(len(group) > 1 for group in groups.values())
    for (place, name), group in groups.items():
        stated = [headers[label.path] for label in group]
        name = re.sub(PART_WORD, "", name)
        if not CHANNEL.search(name):
            name = re.sub(r"[ _.-]*\d+", "", name)
        parts = [replace(x, folders=place, name=name.strip(SEPARATORS)) for x in group]
        if len({(label.folders, label.name) for label in group}) == 1:
            each = map(by_metadata, group, stated) if layout == "metadata" else group
            yield from ([label] for label in each)
        elif layout == "parts" or len({label.start for label in group}) == len(group):
            yield parts
        else:
            likely = _look_like_parts(group, stated, series > 1)
            seams = _seams(stated)
            apart = bool(seams) and min(seams) > -SEAM_SECONDS
            if apart and (likely or layout == "metadata" or min(seams) < SEAM_SECONDS):
                yield list(map(by_metadata, parts, stated))
            elif layout == "metadata":
                yield from ([label] for label in map(by_metadata, group, stated))
            elif likely:
                raise PasserbyError(
                    f"cannot tell whether {group[0].path} and {group[1].path} are two cameras or "
                    "follow each other: say --layout cameras or --layout parts, or put the start "
                    "times in their names, as in door_20240131_080000.mp4"
                )
            else:
                yield from ([label] for label in group)


def by_metadata(label: Label, header: Header) -> Label:
    if header.created is None:
        raise PasserbyError(f"{label.path} has no creation time: put its start time in its name")
    return replace(label, start=header.created, doubtful=False)


def is_counted(name: str) -> bool:
    """Whether its number may count parts, rather than tell cameras apart."""
    name = CHANNEL.sub("camera", name)
    return bool(name.isdecimal() or re.search(PART_WORD, name) or re.search(COUNTER, name))


def natural_order(path: Path) -> list[int | str]:
    """part2 before part10."""
    pieces = re.split(r"(\d+)", str(path.with_suffix("")))
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def _series(label: Label, header: Header) -> tuple[tuple[str, ...], str]:
    """What the parts of one camera would share: the name, but for its counters."""
    name, titled = label.name, CHANNEL.search(header.title)
    place = label.place
    if channel := CHANNEL.search(name):
        head, tail = name[: channel.end()], name[channel.end() :]
        place = tuple(folder for folder in place if not re.fullmatch(r"[\d_.:h-]+", folder))
        counted = re.search(r"\d", tail) or PERIOD.fullmatch(tail.strip(SEPARATORS))
        return place, head if counted else name
    if titled and is_counted(name):
        return place, titled[0]
    if CHANNEL.fullmatch(label.path.parent.name):
        return place, ""
    return place, re.sub(r"\d+", "0", name)


def _look_like_parts(group: Sequence[Label], stated: Sequence[Header], others: bool) -> bool:
    """`others`: there are more such groups, as in front_1, front_2, back_1, back_2."""
    first = group[0]
    if CHANNEL.search(first.name) or CHANNEL.fullmatch(first.path.parent.name):
        return True  # they name the same channel
    numbers = [re.findall(r"\d+", label.name)[-1:] for label in group]
    length = stated[0].seconds or 0
    return bool(
        first.from_folder
        or re.search(PART_WORD, first.name)
        or len({label.folders for label in group}) > 1  # they differ in a period
        or re.search(COUNTER, first.name)
        or (all(len("".join(number)) == 2 for number in numbers) and numbers[0] != ["01"])  # hours
        or (others and re.search(r"(^|[ _.-])\d+$", first.name))
        or (length > RECORDER_LENGTH - 10 and abs((length + 150) % 300 - 150) < 10)
    )


def _seams(stated: Sequence[Header]) -> list[float]:
    """By their metadata, the seconds from the end of each file to the start of the next."""
    spans = sorted((h.created.timestamp(), h.seconds) for h in stated if h.created and h.seconds)
    if len(spans) < len(stated) or len({start for start, _ in spans}) < len(spans):
        return []
    return [start - (earlier + seconds) for (earlier, seconds), (start, _) in pairwise(spans)]
