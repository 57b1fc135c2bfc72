"""What is drawn on a camera's picture: masks, lines and zones. Points are [x, y], as shares."""

from math import dist
from typing import Annotated, Self

from pydantic import AfterValidator, Field, WithJsonSchema, model_validator

from passerby_shared.config.tables import Table
from passerby_shared.protocol.messages import Share

# Described as a plain array: some OpenAPI tools cannot read a tuple within a table.
PAIR = {"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 2}
Points = tuple[Annotated[tuple[Share, Share], WithJsonSchema(PAIR)], ...]
MAX_SHAPES = 64  # of each kind, in one camera
HUB_KEYS = frozenset({"lines", "zones", "entrances", "staff_zones"})  # workers have no use for them


def _has_area(polygon: Points) -> Points:
    edges = zip(polygon, polygon[1:] + polygon[:1], strict=True)
    if abs(sum(x1 * y2 - x2 * y1 for (x1, y1), (x2, y2) in edges)) < 1e-9:
        raise ValueError("a zone or a mask covers nothing: list three or more corners around it")
    return polygon


def _has_length(line: Points) -> Points:
    if len(line) != 2 or dist(*line) < 1e-3:
        raise ValueError("a line is two different points, as [[0.1, 0.8], [0.9, 0.8]]")
    return line


def _is_a_name(name: str) -> str:
    if not (name.strip() and len(name) <= 100 and name.isprintable()):
        raise ValueError("a name is 1 to 100 printable characters")
    return name


Polygon = Annotated[Points, Field(max_length=256), AfterValidator(_has_area)]
Line = Annotated[Points, AfterValidator(_has_length)]
Name = Annotated[str, AfterValidator(_is_a_name)]


class Drawing(Table, frozen=True):
    """Part of a [[camera]] table."""

    masks: tuple[Polygon, ...] = Field((), max_length=MAX_SHAPES)
    lines: dict[Name, Line] = Field({}, max_length=MAX_SHAPES)
    zones: dict[Name, Polygon] = Field({}, max_length=MAX_SHAPES)
    # The lines that lead into the site. If no camera says, a site's only line is its entrance.
    entrances: tuple[Name, ...] | None = None
    staff_zones: tuple[Name, ...] = ()  # whoever enters one of these zones is staff

    @model_validator(mode="after")
    def _marks_what_is_drawn(self) -> Self:
        for key, names, kind, drawn in (
            ("entrances", self.entrances or (), "lines", self.lines),
            ("staff_zones", self.staff_zones, "zones", self.zones),
        ):
            if unknown := [name for name in names if name not in drawn]:
                raise ValueError(f"{key} names {unknown[0]!r}: use one of this camera's {kind}")
        return self
