"""Who is in one frame."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from passerby_shared.errors import PasserbyError
from passerby_shared.protocol.events import Event

if TYPE_CHECKING:
    from supervision import Detections

NO_BOXES, NO_FLOATS, NO_NUMBERS = np.empty((0, 4)), np.empty(0), np.empty(0, np.int64)


@dataclass(frozen=True, eq=False, slots=True)
class People:
    """What `Tracker.update` returns. Each array has a row for each person in the frame.

    Attributes:
        xyxy: (n, 4) left, top, right and bottom, in pixels.
        score: The detector's confidence in the box.
        track: The track's number, as in the events. It never changes.
        person: Who the track is taken to be so far. A later event may revise it.
        probability: That `person` is right: the probability of the link to someone seen earlier
            or, without one, of being new.
        index: The row of the boxes that you gave, or -1 with our detector.
        events: All cameras' events since the last call.

    Example:
        people = tracker.update("door", frame, time)
        for box, person in zip(people.xyxy, people.person):
            print(person, box)
    """

    xyxy: NDArray[np.float64]
    score: NDArray[np.float64]
    track: NDArray[np.int64]
    person: NDArray[np.int64]
    probability: NDArray[np.float64]
    index: NDArray[np.int64]
    events: list[Event]

    @classmethod
    def of(cls, rows: list[tuple], events: list[Event]) -> "People":
        """From rows of (index, track, person, probability, score, box)."""
        if not rows:
            return cls(NO_BOXES, NO_FLOATS, NO_NUMBERS, NO_NUMBERS, NO_FLOATS, NO_NUMBERS, events)
        index, track, person, probability, score, boxes = zip(*rows, strict=True)
        numbers, shares = np.array((track, person, index)), np.array((score, probability), float)
        xyxy = np.array(boxes, float)
        return cls(xyxy, shares[0], numbers[0], numbers[1], shares[1], numbers[2], events)

    def __len__(self) -> int:
        return len(self.track)

    def to_detections(self) -> "Detections":
        """As `supervision.Detections`, whose `tracker_id` is the person.

        Its `data` has `track`, `person` and `probability`, and the `class_name` "person".

        Example:
            sv.BoxAnnotator().annotate(frame, people.to_detections())
        """
        try:
            from supervision import Detections
        except ImportError:
            raise PasserbyError(
                "to_detections needs supervision: pip install supervision"
            ) from None
        return Detections(
            xyxy=self.xyxy,
            confidence=self.score,
            class_id=np.zeros(len(self), int),
            tracker_id=self.person,
            data={
                "class_name": np.full(len(self), "person"),
                "track": self.track,
                "person": self.person,
                "probability": self.probability,
            },
        )
