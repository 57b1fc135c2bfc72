"""Groups recordings into cameras and names them. Refuses rather than invent a camera."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Literal

from passerby.replay.timeline.clips import printable
from passerby.replay.timeline.layouts import (
    CHANNEL,
    PERIOD,
    PLAIN,
    SEPARATORS,
    Label,
    ambiguous,
)
from passerby.replay.timeline.periods import drop_periods
from passerby_edge.video.recording import Header
from passerby_shared.config.settings import MAX_CAMERAS
from passerby_shared.errors import PasserbyError

Arrangement = Literal["auto", "cameras", "parts", "metadata"]  # the values of --layout
Cameras = dict[str, list[Label]]
Headers = Mapping[Path, Header]

MAX_NAME_BYTES = 200
PART_WORD = r"(?i)(?<![a-z])(part|pt|seg|segment|chunk|split|hour|hr|h|day|hiv)[ _-]?(?=\d)"
# A running number or a time of day, but not 1080p.
COUNTER = r"(?<!\d)(0\d\d|\d{4}(?![\dpx])|\d{5}|\d\d[-_.:h]\d\d|\d\d?([ap]m|h)\b)"
SEAM_SECONDS = 2.5  # a recorder's next file begins this close to the end of its last
RECORDER_LENGTH = 600  # seconds; recorders cut their files at a multiple of five minutes from here


def find_cameras(labels: Sequence[Label], headers: Headers, layout: Arrangement) -> Cameras:
    """Each camera's files. One with no `start` follows on from the one before it."""
    labels = sorted((x for x in labels if x.path in headers), key=_natural_order)
    if layout == "cameras":
        return _named([[label] for label in labels])
    known = drop_periods([x for x in labels if x.layout != PLAIN], headers, layout == "auto")
    plain = [label for label in labels if label.layout == PLAIN]
    return _named(
        [*_known_cameras(known, headers, layout), *_plain_cameras(plain, headers, layout)]
    )


def by_metadata(label: Label, header: Header) -> Label:
    if header.created is None:
        raise PasserbyError(f"{label.path} has no creation time: put its start time in its name")
    return replace(label, start=header.created, exact=True)


def check_count(cameras: int) -> None:
    if cameras > MAX_CAMERAS:
        raise PasserbyError(f"the footage has over {MAX_CAMERAS} cameras: replay it in parts")


def check_names(cameras: Mapping[str, object], named: Sequence[str], source: str) -> None:
    if strangers := [name for name in named if name not in cameras]:
        raise PasserbyError(
            f"{source} names {strangers[0]!r}, but the cameras in the footage are "
            f"{', '.join(cameras):.300}"
        )


def _known_cameras(
    labels: Sequence[Label], headers: Headers, layout: Arrangement
) -> Iterator[list[Label]]:
    """Files whose paths fit a layout. A word after the time, or a running number before it, may
    be a camera or a property of the file. It is a camera only if two such record at once."""
    groups, unsure = defaultdict(list), defaultdict(list)
    for label in labels:
        name = label.name or (label.rest if re.fullmatch(r"\D{2,}\d?\d?", label.rest) else "")
        if name != label.name or (label.layout != "--pattern" and _is_running_number(label)):
            unsure[label.place].append(replace(label, name=name))
        else:
            groups[label.place, name].append(label)
    for place, group in unsure.items():
        other = next((label for label in group if label.name != group[0].name), None)
        if other and layout != "parts" and not _overlap(group, headers):
            raise ambiguous(group[0].path, other.path)
        for label in group:
            name = "" if other and layout == "parts" else label.name
            groups[place, name].append(replace(label, name=name))
    for (place, _), group in groups.items():
        group = [replace(label, folders=place) for label in group]
        stated = [headers[label.path] for label in group]
        if layout == "metadata" or (group[0].start is None and _follow_in_time(stated)):
            group = list(map(by_metadata, group, stated))
        yield group


def _is_running_number(label: Label) -> bool:
    """An event number, a short date, or minutes in a folder of hours. Channels are shorter."""
    in_folder = label.path.stem == label.name
    return bool(
        re.fullmatch(r"\d+" if in_folder else r"\D*(\d{4,}|(\d\d?[-._]){2}\d\d)", label.name)
    )


def _overlap(labels: Sequence[Label], headers: Headers) -> bool:
    """Whether two of them with different names were recorded at once, as far as paths prove."""
    spans = sorted(
        (label.start.timestamp(), headers[label.path].seconds or 0, label.name)
        for label in labels
        if isinstance(label.start, datetime) and label.path.stem != label.name
    )
    return any(
        a != b and at - start <= length / 2 for (start, length, a), (at, _, b) in pairwise(spans)
    )


def _plain_cameras(
    labels: Sequence[Label], headers: Headers, layout: Arrangement
) -> Iterator[list[Label]]:
    """The fallback: a camera for each file, unless some may be one camera's numbered parts."""
    groups = defaultdict(list)
    for label in labels:
        groups[_series(label)].append(label)
    several = sum(len(group) > 1 for group in groups.values()) > 1
    for (place, name), group in groups.items():
        stated = [headers[label.path] for label in group]
        name = re.sub(PART_WORD, "", name)
        name = name if CHANNEL.search(name) else re.sub(r"[ _.-]*\d+", "", name)
        parts = [replace(x, folders=place, name=name.strip(SEPARATORS)) for x in group]
        is_series = len({(label.folders, label.name) for label in group}) > 1
        likely = is_series and _look_like_parts(group, stated[0].seconds or 0, several)
        longest_seam = float("inf") if likely or layout == "metadata" else SEAM_SECONDS
        if is_series and layout == "parts":
            yield parts
        elif is_series and _follow_in_time(stated, longest_seam):
            yield list(map(by_metadata, parts, stated))
        elif layout == "metadata":
            yield from ([label] for label in map(by_metadata, group, stated))
        elif likely:
            raise ambiguous(group[0].path, group[1].path)
        else:
            yield from ([label] for label in group)


def _series(label: Label) -> tuple[tuple[str, ...], str]:
    """What the parts of one camera would share: the name, but for its counters."""
    name, place = label.name, label.place
    if channel := CHANNEL.search(name):
        head, tail = name[: channel.end()], name[channel.end() :]
        place = tuple(folder for folder in place if not re.fullmatch(r"[\d_.:h-]+", folder))
        counted = re.search(r"\d", tail) or PERIOD.fullmatch(tail.strip(SEPARATORS))
        return place, head if counted else name
    return place, "" if CHANNEL.fullmatch(label.path.parent.name) else re.sub(r"\d+", "0", name)


def _look_like_parts(group: Sequence[Label], seconds: float, several: bool) -> bool:
    """`several`: there are more such groups, as in front_1, front_2, back_1, back_2."""
    first = group[0]
    numbers = ["".join(re.findall(r"\d+", label.name)[-1:]) for label in group]
    return bool(
        CHANNEL.search(first.name)  # they all name this channel
        or CHANNEL.fullmatch(first.path.parent.name)
        or re.search(f"{PART_WORD}|{COUNTER}", first.name)
        or len({label.folders for label in group}) > 1  # they differ in a period
        or (all(len(number) == 2 for number in numbers) and numbers[0] != "01")  # hours
        or (several and re.search(r"(^|[ _.-])\d+$", first.name))
        or (seconds > RECORDER_LENGTH - 10 and abs((seconds + 150) % 300 - 150) < 10)
    )


def _follow_in_time(stated: Sequence[Header], longest_seam: float = float("inf")) -> bool:
    """Whether by their creation times no two overlap, and some two are under a seam apart."""
    spans = sorted((h.created.timestamp(), h.seconds) for h in stated if h.created and h.seconds)
    if len({start for start, _ in spans}) < max(len(stated), 2):
        return False
    seam = min(start - earlier - seconds for (earlier, seconds), (start, _) in pairwise(spans))
    return -SEAM_SECONDS < seam < longest_seam


def _natural_order(label: Label) -> tuple:
    """part2 before part10."""
    pieces = re.split(r"(\d+)", str(label.path.with_suffix("")))
    return label.part, [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)]


def _named(groups: Sequence[list[Label]]) -> Cameras:
    """By the files' names, with their folders where those are not enough."""
    check_count(len(groups))
    uses = Counter(group[0].name.casefold() for group in groups)
    cameras: Cameras = {}
    taken: dict[str, Path] = {}  # some file systems ignore case
    for group in groups:
        label = group[0]
        words = [label.name]
        if not label.name or uses[label.name.casefold()] > 1:
            words = [*label.folders, label.name]
        above = replace(label, folders=label.path.parts[1:-1], start=None).place
        name = printable("-".join(filter(None, words)) or [*("camera", *above)][-1])
        name = name.encode()[-MAX_NAME_BYTES:].decode(errors="ignore")
        if (other := taken.setdefault(name.casefold(), label.path)) != label.path:
            raise PasserbyError(
                f"{other} and {label.path} would both be the camera {name}: "
                "leave one out if they are the same footage, or rename one"
            )
        cameras[name] = group
    return dict(sorted(cameras.items()))
