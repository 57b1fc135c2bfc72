"""What the matcher knows of one camera's traffic."""

from dataclasses import dataclass, field
from math import fsum

from passerby_hub.matching.records import Track
from passerby_shared.protocol.messages import Box

REMEMBERED = 128  # arrivals
PRIOR_ARRIVALS = 4.0  # imagined, half of them new
FEWEST_NEW, MOST_NEW = 0.2, 0.99  # so that neither estimate can feed itself up to certainty
PRIOR_RETURNS, PRIOR_UNTIMELY = 2.0, 0.05  # imagined, and the share of them that keep no timetable


@dataclass(eq=False)
class CameraState:
    """`arrivals` holds, by track, the probabilities of being new, and of being someone known who
    came at a time that the routes do not explain. Each estimate leaves the probe's own out."""

    since: float  # when it began to look where it looks now
    arrivals: dict[int, tuple[float, float]] = field(default_factory=dict)
    open: dict[tuple[str, int], Track] = field(default_factory=dict)  # by (spool, number)
    # When and where the hub ended tracks for a silent worker, which may yet go on with them.
    cut_short: dict[tuple[str, int], tuple[float, Box]] = field(default_factory=dict)

    def note(self, track: int, new: float, untimely: float) -> None:
        self.arrivals[track] = new, untimely
        if len(self.arrivals) > REMEMBERED:
            del self.arrivals[min(self.arrivals)]

    def habits(self, besides: int) -> tuple[float, float]:
        """The share of arrivals that are new, and the share of the others that are untimely."""
        others = [shares for track, shares in self.arrivals.items() if track != besides]
        new, untimely = map(fsum, zip((0.0, 0.0), *others, strict=True))
        newcomers = (new + PRIOR_ARRIVALS / 2) / (len(others) + PRIOR_ARRIVALS)
        untimely = (untimely + PRIOR_RETURNS * PRIOR_UNTIMELY) / (len(others) - new + PRIOR_RETURNS)
        return min(max(newcomers, FEWEST_NEW), MOST_NEW), untimely
