"""Geometry of boxes given as (left, top, right, bottom)."""

from collections.abc import Sequence

from passerby_edge.video.frames import Corners


def area(box: Sequence[float]) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def common_area(one: Sequence[float], other: Sequence[float]) -> float:
    across = min(one[2], other[2]) - max(one[0], other[0])
    return across * max(min(one[3], other[3]) - max(one[1], other[1]), 0) if across > 0 else 0.0


def body_height(box: Corners) -> float:
    """The height of the whole body, of which the box may hold only a part."""
    return max(box[3] - box[1], 2 * (box[2] - box[0]))


def head(box: Corners) -> tuple[float, float]:
    """The middle of the top edge: it stays in view when legs are hidden or out of the picture."""
    return (box[0] + box[2]) / 2, box[1]


def grown(box: Corners, margin: float) -> Corners:
    return box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin


def shifted(box: Corners, across: float, down: float) -> Corners:
    return box[0] + across, box[1] + down, box[2] + across, box[3] + down


def union(*boxes: Corners) -> Corners:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)
