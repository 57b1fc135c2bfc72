"""Groups files into cameras, and names them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from passerby.replay.timeline.clips import printable
from passerby.replay.timeline.labels import Label
from passerby.replay.timeline.series import Layout, is_counted, natural_order, sort_out
from passerby_edge.video.recording import Header
from passerby_shared.config.settings import MAX_CAMERAS
from passerby_shared.errors import PasserbyError

MAX_NAME_BYTES = 200
Cameras = dict[str, list[Label]]


def find_cameras(
    labels: Sequence[Label], headers: Mapping[Path, Header], layout: Layout
) -> Cameras:
    return _name(_group([label for label in labels if label.path in headers], headers, layout))


def check_count(cameras: int) -> None:
    if cameras > MAX_CAMERAS:
        raise PasserbyError(f"the footage has over {MAX_CAMERAS} cameras: replay it in parts")


def check_names(cameras: Mapping[str, object], named: Sequence[str], source: str) -> None:
    if strangers := [name for name in named if name not in cameras]:
        raise PasserbyError(
            f"{source} names {strangers[0]!r}, but the cameras in the footage are "
            f"{', '.join(cameras):.300}"
        )


def _group(
    labels: Sequence[Label], headers: Mapping[Path, Header], layout: Layout
) -> list[list[Label]]:
    if layout == "cameras":
        return [[label] for label in labels]
    stamped, plain = defaultdict(list), []
    for label in sorted(labels, key=lambda label: natural_order(label.path)):
        if (
            label.start is None
            or (label.from_folder and is_counted(label.name))
            or layout == "metadata"
        ):
            plain.append(label)
        else:
            stamped[label.place, label.name].append(replace(label, folders=label.place))
    return [*stamped.values(), *sort_out(plain, headers, layout)]


def _name(groups: Sequence[list[Label]]) -> Cameras:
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
        above = replace(label, folders=label.path.parts[1:-1]).place
        name = printable("-".join(filter(None, words)) or [*("camera", *above)][-1])
        name = name.encode()[-MAX_NAME_BYTES:].decode(errors="ignore")
        if (other := taken.setdefault(name.casefold(), label.path)) != label.path:
            raise PasserbyError(
                f"{other} and {label.path} would both be the camera {name}: "
                "leave one out if they are the same footage, or rename one"
            )
        cameras[name] = group
    return dict(sorted(cameras.items()))
