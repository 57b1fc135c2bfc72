"""Where someone who was lost from view turns up again, by their motion on both sides of the gap."""

from math import exp, log, pi

from passerby_hub.matching.parameters import MatcherParameters
from passerby_hub.matching.records import Track
from passerby_shared.protocol.messages import Box

VIEW_SHAPE = 1.5  # a usual picture's width over its height
SMOOTHING_SECONDS = 1.2  # over which a velocity is taken


def follow(track: Track, time: float, box: Box) -> None:
    """Moves the track to a new position, and updates its velocities."""
    if (elapsed := time - track.box_time) > 0:
        age = time - track.started
        share = 1 - exp(-elapsed / SMOOTHING_SECONDS)
        share /= 1 - exp(-max(age, elapsed) / SMOOTHING_SECONDS)
        step = (_head(box) - _head(track.box)) / elapsed
        track.velocity += share * (step - track.velocity)
        if age - elapsed < SMOOTHING_SECONDS:
            track.first_velocity = (_head(box) - _head(track.origin)) / max(age, elapsed)
    track.box, track.box_time = box, time


def reappearance(previous: Track, track: Track, parameters: MatcherParameters) -> float:
    """The density, per second and per area of the picture, of `track` starting when and where it
    did, if it is the person of `previous` and they never left."""
    gap = max(track.started - previous.last_seen, 0)
    before, after = _height(previous.box), _height(track.origin)
    # A track of one moment has no velocity to speak of.
    ours, theirs = (min(t.box_time - t.started, SMOOTHING_SECONDS) ** 2 for t in (previous, track))
    doubt = parameters.velocity_doubt
    velocity = (ours * previous.velocity + theirs * track.first_velocity) / (ours + theirs + doubt)
    persistence = parameters.heading_seconds
    travelled = velocity * persistence * (1 - exp(-gap / persistence))
    miss = _head(track.origin) - _head(previous.box) - travelled
    size, unknown = max(before, after), doubt / (ours + theirs + doubt)
    straying = parameters.straying + parameters.speed * unknown**0.5
    place = (
        _student(miss / size, parameters.jitter**2 + (straying * gap) ** 2) * VIEW_SHAPE / size**2
    )
    # These two are ratios to what any other newcomer's course and size would be.
    known = ours / (ours + doubt) * theirs / (theirs + doubt) * exp(-gap / persistence / 2)
    turn = _student((track.first_velocity - previous.velocity) / size, parameters.turning**2)
    course = 1 - known + known * turn / _student(track.first_velocity / size, parameters.speed**2)
    growth = parameters.growth * (1 + gap / persistence)
    likeness = (
        max(parameters.sizes / growth, 1) * (1 + (log(after / before) / growth) ** 2 / 4) ** -2.5
    )
    typical = parameters.hidden_seconds
    return place * course * likeness * typical / (gap + typical) ** 2


def _student(offset: complex, variance: float) -> float:
    """A density in the plane, with the heavy tails of Student's t at 4 degrees of freedom."""
    return (1 + abs(offset) ** 2 / (4 * variance)) ** -3 / (2 * pi * variance)


def _head(box: Box) -> complex:
    """x + iy, in heights of the picture. Legs are hidden more often than heads."""
    return complex((box[0] + box[2]) / 2 * VIEW_SHAPE, box[1])


def _height(box: Box) -> float:
    return max(box[3] - box[1], 0.01)
