"""From a stream's timestamps to the worker's clock, and from that to the hub's."""

import math
import time

from passerby_shared.protocol.messages import Body, Boxes, Message, Sighting, TrackEnd

PROMPT_SECONDS = 0.1  # one round trip this short is enough to go by
ENOUGH_ROUND_TRIPS = 3  # on a slower link
DRIFT_WINDOW = 2.0  # seconds: longer rides out more jitter, and follows a slow camera clock later
LONGEST_DELAY = 10.0  # a longer one would have broken the connection
JUMP_SECONDS = 1.0  # back: more than any reordering of frames


class WorkerClock:
    """Starts at the wall clock, and never steps. Adding `offset` gives the hub's clock."""

    def __init__(self) -> None:
        self._epoch = time.time() - time.monotonic()
        self._round_trips = 0
        self.offset = 0.0
        self.settled = False  # the hub has been heard well enough for `offset` to count

    def now(self) -> float:
        return time.monotonic() + self._epoch

    def hear(self, asked: float, hub_time: float, answered: float) -> None:
        """The hub read its clock between two of ours. The offset moves no further than that
        requires, so it is steady under jitter and follows a step at once."""
        self.offset = min(max(self.offset, hub_time - answered), hub_time - asked)
        self._round_trips += 1
        if answered - asked < PROMPT_SECONDS or self._round_trips >= ENOUGH_ROUND_TRIPS:
            self.settled = True

    @property
    def wall_error(self) -> float:
        """The hub's clock less this machine's wall clock."""
        return self.now() + self.offset - time.time()


class StreamClock:
    """Timestamps give the spacing of frames; the promptest recent packet gives their place.

    A camera's own idea of the date is never used: it is too often wrong.
    """

    def __init__(self) -> None:
        self._anchor = math.inf  # capture time less timestamp
        self._window_start = self._latest = self._last_capture = -math.inf
        self._window_least = self._previous_least = math.inf

    def hear(self, stamp: float, arrival: float) -> None:
        """Call for each packet."""
        lateness = arrival - stamp
        if stamp < self._latest - JUMP_SECONDS:
            self._anchor = self._window_least = self._previous_least = math.inf
        self._latest = stamp
        self._anchor = min(self._anchor, lateness)
        if self._window_least == math.inf:
            self._window_start = arrival
        self._window_least = min(self._window_least, lateness)
        if arrival - self._window_start >= DRIFT_WINDOW:
            self._anchor = min(self._window_least, self._previous_least)
            self._previous_least, self._window_least = self._window_least, math.inf

    def place(self, stamp: float) -> float:
        return stamp + self._anchor

    def capture_time(self, stamp: float | None, arrival: float) -> float:
        """Always rises, and never passes the arrival by more than that needs."""
        placed = arrival if stamp is None else min(self.place(stamp), arrival)
        if placed < arrival - LONGEST_DELAY:  # reordered across a jump of the timestamps
            placed = arrival
        self._last_capture = max(placed, self._last_capture + 1e-4)
        return self._last_capture


def shifted(message: Message, seconds: float) -> Message:
    """The message with every time in it moved."""
    if not seconds:
        return message

    def move(at: float) -> float:
        return max(at + seconds, 0)

    body: Body = message.body
    match body:
        case Sighting():
            body = body.model_copy(
                update={"started": move(body.started), "taken": move(body.taken)}
            )
        case TrackEnd():
            body = body.model_copy(update={"last_seen": move(body.last_seen)})
        case Boxes():
            rows = {
                name: tuple((track, move(at), *rest) for track, at, *rest in table)
                for name, table in (("positions", body.positions), ("open", body.open))
            }
            body = body.model_copy(update=rows)
    return message.model_copy(update={"time": move(message.time), "body": body})
