"""What a user may tell the matcher about a site."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from passerby_shared.protocol.messages import CameraName


class Route(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """What is known about the way between two cameras, in both directions."""

    between: tuple[CameraName, CameraName]
    seconds: tuple[float, float] | None = None  # least and most that the walk usually takes
    overlap: bool | None = None  # whether one person can be in both views at once
    never: bool = False  # nobody goes straight from one to the other

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.between[0] == self.between[1]:
            raise ValueError("between must name two different cameras")
        if self.seconds and not 0 <= self.seconds[0] <= self.seconds[1]:
            raise ValueError("seconds must be [least, most], both 0 or more")
        if self.never and (self.seconds or self.overlap):
            raise ValueError("a route that is never taken has no seconds and no overlap")
        if self.overlap and self.seconds and self.seconds[0] > 0:
            raise ValueError("cameras that overlap have a least time of 0 seconds")
        return self


class Rules(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Raising `least_probability` gives fewer links, more of them right."""

    least_probability: float = Field(0.9, ge=0.5, lt=1)
    gallery_hours: float = Field(12, gt=0)  # a person unseen for this long cannot be matched
    routes: tuple[Route, ...] = ()
