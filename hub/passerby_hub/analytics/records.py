"""Crossings and stays, as the library gives them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True, slots=True)
class Crossing:
    """One person's step over a line: a row of crossings.csv.

    Example:
        came_in = sum(crossing.direction == "in" for crossing in result.crossings)
    """

    time: datetime
    person: int
    camera: str
    line: str
    direction: Literal["in", "out"]


@dataclass(frozen=True, slots=True)
class Stay:
    """One person's time in a zone, however often their track was cut: a row of stays.csv.

    Example:
        waits = [stay.exit - stay.entry for stay in result.stays if stay.zone == "counter"]
    """

    person: int
    camera: str
    zone: str
    entry: datetime
    exit: datetime
