"""Whether two pieces of path are one person's, by the motion on both sides of the gap."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, takewhile
from math import log, log1p

from passerby_edge.detection.boxes import body_height, head
from passerby_edge.parameters import Parameters
from passerby_edge.tracking.tracklets import Position

MOST_FITTED = 40  # positions, if every frame of a fast camera comes with boxes


@dataclass(frozen=True, slots=True)
class PathEnd:
    """The first or last position of a piece, with the velocity there."""

    time: float
    head: tuple[float, float]
    height: float  # pixels, of the whole body
    velocity: tuple[float, float]  # pixels a second
    variance: float  # of each of its parts, in body heights


def path_end(positions: Iterable[Position], parameters: Parameters) -> PathEnd:
    """`positions` run from the end inwards. The velocity is a least-squares fit to the nearest."""
    p, inwards = parameters, iter(positions)
    end = next(inwards)
    close = takewhile(lambda each: abs(each.time - end.time) <= p.velocity_span, inwards)
    near = [end, *islice(close, MOST_FITTED)]
    middle = sum(each.time for each in near) / len(near)
    squares, across, down, height = (p.jitter / p.first_speed) ** 2, 0.0, 0.0, 0.0
    for each in near:
        offset, box = each.time - middle, each.steady_box
        x, y = head(box)
        squares, across, down = squares + offset**2, across + offset * x, down + offset * y
        height += body_height(box) / len(near)
    variance = p.jitter**2 / squares + p.speed_change**2
    return PathEnd(
        end.time, head(end.steady_box), height, (across / squares, down / squares), variance
    )


def gap_log_odds(before: PathEnd, after: PathEnd, parameters: Parameters) -> float:
    """Of one person against two. In the gap, one person moves at the mean of the two velocities.
    Errors follow Student's t, since people do turn and boxes do jump."""
    p, elapsed = parameters, after.time - before.time
    height, variance = max(before.height, after.height), before.variance + after.variance
    mean_variance, share = before.variance * after.variance / variance, after.variance / variance
    odds, misplaced, turned = p.rejoin_odds - p.fading * elapsed, 0.0, 0.0
    for axis, freedom in enumerate((1, p.vertical_freedom)):
        one, other = before.velocity[axis], after.velocity[axis]
        walked = elapsed * (other + share * (one - other))
        error = (after.head[axis] - before.head[axis] - walked) / height
        spread = p.jump**2 + mean_variance * (freedom * elapsed) ** 2
        misplaced += error**2 / spread
        turned += ((one - other) / height) ** 2 / variance
        odds -= log(spread / p.jump**2) / 2
    grown = (log(before.height / after.height) / (p.size_jump + p.size_speed * elapsed)) ** 2
    return (
        odds - 3 * log1p(misplaced / 4) - p.turn_weight * log1p(turned / 4) - 2 * log1p(grown / 4)
    )
