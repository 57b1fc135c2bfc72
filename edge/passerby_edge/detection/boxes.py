"""Geometry of boxes given as (left, top, right, bottom)."""

from collections.abc import Sequence


def area(box: Sequence[float]) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def common_area(one: Sequence[float], other: Sequence[float]) -> float:
    across = min(one[2], other[2]) - max(one[0], other[0])
    return across * max(min(one[3], other[3]) - max(one[1], other[1]), 0) if across > 0 else 0.0
