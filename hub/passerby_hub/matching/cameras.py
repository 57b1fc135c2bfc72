"""What the matcher knows of one camera's traffic."""

from dataclasses import dataclass, field

from passerby_hub.matching.records import Track

REMEMBERED = 64  # persons
PRIOR_PERSONS = 4.0  # imagined, half of them new
FEWEST_NEW, MOST_NEW = 0.2, 0.99


@dataclass(eq=False)
class Camera:
    since: float  # when it began to look where it looks now
    novelty: dict[int, float] = field(default_factory=dict)  # of its latest arrivals, by track
    open: dict[tuple[str, int], Track] = field(default_factory=dict)  # by (spool, number)

    def note(self, track: int, novelty: float) -> None:
        self.novelty[track] = round(novelty, 3)
        if len(self.novelty) > REMEMBERED:
            del self.novelty[min(self.novelty)]

    def newcomers(self, besides: int) -> float:
        """The share of arrivals that are new to the site."""
        new = sum(self.novelty.values()) - self.novelty.get(besides, 0) + PRIOR_PERSONS / 2
        count = len(self.novelty) - (besides in self.novelty) + PRIOR_PERSONS
        return min(max(new / count, FEWEST_NEW), MOST_NEW)
