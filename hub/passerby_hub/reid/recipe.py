"""The choices that training offers."""

from dataclasses import dataclass
from typing import get_args

from passerby_hub.reid.metrics import METRICS
from passerby_hub.reid.olmans import Adaptation
from passerby_hub.reid.vectors import MAX_REMEMBERED
from passerby_hub.reid.weights import OBJECTIVES
from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.features import DESCRIPTOR_SIZES, EMBEDDING

FEATURE_SETS = {"five": tuple(DESCRIPTOR_SIZES), "all": (*DESCRIPTOR_SIZES, EMBEDDING)}
CHOICES = {
    "metric": ("auto", *METRICS),
    "fusion": ("late", "early"),
    "weighting": (*OBJECTIVES, "average"),
    "olmans": get_args(Adaptation),
}
LANDMARKS = 2000  # more fit a large set better; the hub's time and the file grow in step


@dataclass(frozen=True)
class Recipe:
    """How to train. docs/training.md describes each choice."""

    features: str = "all"  # or "five", or names with commas between them
    metric: str = "auto"  # klfda-bands for one site, linear for several
    fusion: str = "late"
    weighting: str = "top"
    olmans: Adaptation = "on"
    landmarks: int = LANDMARKS
    seed: int = 0

    def __post_init__(self) -> None:
        for option, choices in CHOICES.items():
            if (chosen := getattr(self, option)) not in choices:
                raise PasserbyError(f"{chosen!r} is no {option}: choose from {', '.join(choices)}.")
        known = [*FEATURE_SETS, *FEATURE_SETS["all"]]
        if unknown := self._named().difference(known):
            raise PasserbyError(f"{min(unknown)!r} is no feature: choose from {', '.join(known)}.")
        if not 10 <= self.landmarks <= MAX_REMEMBERED:
            raise PasserbyError(f"The number of landmarks must be from 10 to {MAX_REMEMBERED}.")
        if self.seed < 0:
            raise PasserbyError("The seed must not be negative.")

    @property
    def blocks(self) -> list[str]:
        named = self._named()
        descriptors = [name for name in DESCRIPTOR_SIZES if name in named]
        if self.fusion == "early" and descriptors:
            descriptors = ["+".join(descriptors)]
        return descriptors + [EMBEDDING] * (EMBEDDING in named)

    def _named(self) -> set[str]:
        words = [word.strip() for word in self.features.lower().split(",")]
        return {name for word in words for name in FEATURE_SETS.get(word, [word])}
