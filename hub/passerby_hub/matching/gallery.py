"""The persons who can be matched, with a template for each camera that saw them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from passerby_hub.matching.bias import Bias, Settled
from passerby_hub.matching.parameters import MatcherParameters
from passerby_hub.matching.records import Person, Track
from passerby_hub.matching.scan import Scan
from passerby_hub.reid.model import Model

FULL_WEIGHT = 2.0  # of crops, at which a template counts in full towards a camera's bias
ROW = np.dtype(
    [
        ("person", "i8"),
        ("camera", "i4"),
        ("grey", "?"),
        ("weight", "f4"),
        ("left", "f8"),
    ],
    align=True,
)
VACANT = Settled(np.empty(0, np.float32))


@dataclass(frozen=True)
class Templates:
    vectors: np.ndarray  # (n, d), of unit length, less their cameras' bias as it is known now
    facts: np.ndarray  # (n,) of ROW
    unknown: np.ndarray  # (n,) the share of its camera's bias that is left in each


class Gallery:
    """`rows["left"]` is when the person was last seen, in their latest row, and else NaN."""

    def __init__(
        self, model: Model, camera_numbers: dict[str, int], parameters: MatcherParameters
    ) -> None:
        self.model, self._parameters = model, parameters
        self.persons: dict[int, Person] = {}
        self._numbers = camera_numbers
        self._size = model.negatives.shape[1]
        self._rows = np.zeros(0, ROW)
        self._scan = Scan(model.blocks, model.weights)  # templates as centred when last written
        self._vectors: list[np.ndarray] = []
        self._centres: list[Bias | Settled] = []
        self._free: list[int] = []
        self._biases: dict[tuple[str, bool], Bias] = {}
        self._unbiased = Settled(np.zeros(self._size, np.float32), 1.0)

    @property
    def rows(self) -> np.ndarray:
        return self._rows[: len(self._vectors)]

    def put(self, person: Person, changed: Sequence[Track]) -> None:
        """Adds a person, or brings their templates up to date with the tracks that changed."""
        self.persons[person.id] = person
        for key in dict.fromkeys((track.camera, track.grey) for track in changed):
            self._write(person, key)
        while len(person.rows) > self._parameters.most_templates:
            self._release(person.rows.pop(next(iter(person.rows))))
        self.touch(person)

    def touch(self, person: Person) -> None:
        """Notes where and when the person was last seen."""
        last = person.latest_track()
        # That camera's template may have given way, yet the person must still age out.
        latest = person.rows.get((last.camera, last.grey), next(reversed(person.rows.values()), 0))
        for row in person.rows.values():
            self._rows["left"][row] = last.last_seen if row == latest else np.nan

    def remove(self, person: Person) -> None:
        del self.persons[person.id]
        while person.rows:
            self._release(person.rows.popitem()[1])

    def bias(self, track: Track) -> np.ndarray | float:
        bias = self._biases.get((track.camera, track.grey))
        return bias.mean if bias else 0.0

    def restart_bias(self, camera: str) -> None:
        for grey in (False, True):
            if bias := self._biases.pop((camera, grey), None):
                self._fix(bias.rows(), bias)

    def stored(self, rows: Sequence[int]) -> Templates:
        centres = [self._centres[row] for row in rows]
        return self._centred([self._vectors[row] for row in rows], centres, self._rows[rows])

    def templates(self, persons: Sequence[Person]) -> tuple[Templates, np.ndarray]:
        """Each person's templates in turn, and how many each has. Those of a person who is
        not in the gallery are made from their tracks."""
        most = self._parameters.most_templates
        rows, counts, made = list[int](), list[int](), dict[int, tuple[Person, tuple[str, bool]]]()
        for person in persons:
            own = list(person.rows.values())
            if not own:
                keys = list(dict.fromkeys((t.camera, t.grey) for t in reversed(person.tracks)))
                made |= {len(rows) + i: (person, key) for i, key in enumerate(keys[:most])}
                own = [0] * len(keys[:most])
            rows += own
            counts.append(len(own))
        vectors, centres = [self._vectors[r] for r in rows], [self._centres[r] for r in rows]
        facts = self._rows[rows]
        for at, (person, key) in made.items():
            tracks = self._pooled(person, key)
            vectors[at], weight = _mean(tracks)
            owner = self.persons.get(tracks[0].person)
            row = owner.rows.get(key) if owner else None
            centres[at] = (
                self._biases.get(key, self._unbiased) if row is None else self._centres[row]
            )
            facts[at] = person.id, self._numbers[key[0]], key[1], weight, np.nan
        return self._centred(vectors, centres, facts), np.array(counts)

    def nearest(self, probes: np.ndarray, count: int) -> list[np.ndarray]:
        """For each unit vector, the rows in use that are most like it."""
        if len(self._vectors) - len(self._free) <= count:
            return [np.flatnonzero(self.rows["person"])] * len(probes)
        return list(self._scan.nearest(probes, count))

    def _centred(
        self, vectors: Sequence[np.ndarray], centres: Sequence[Bias | Settled], facts: np.ndarray
    ) -> Templates:
        centred = np.empty((len(vectors), self._size), np.float32)
        for vector, centre, out in zip(vectors, centres, centred, strict=True):
            np.subtract(vector, centre.mean, out)
        unknown = np.array([centre.unknown for centre in centres])
        return Templates(self.model.unit(centred, in_place=True), facts, unknown)

    def _pooled(self, person: Person, key: tuple[str, bool]) -> list[Track]:
        """The tracks that make the person's template for a camera, latest first."""
        own = (track for track in reversed(person.tracks) if (track.camera, track.grey) == key)
        return list(islice(own, self._parameters.pooled_tracks))

    def _write(self, person: Person, key: tuple[str, bool]) -> None:
        if key in person.rows:
            self._release(person.rows.pop(key))
        if not (tracks := self._pooled(person, key)):
            return
        vector, weight = _mean(tracks)
        row = person.rows[key] = self._claim()
        self._vectors[row] = vector
        self._rows[row] = person.id, self._numbers[key[0]], key[1], weight, np.nan
        if not weight:  # the row only tells when they left
            self._centres[row] = self._unbiased
            return
        if key not in self._biases:
            self._biases[key] = Bias(self._size, self._parameters)
        bias = self._centres[row] = self._biases[key]
        members = bias.rows()
        peers = self.model.unit([vector, *(self._vectors[r] for r in members[-16:])])
        trust = min(weight / FULL_WEIGHT, 1)
        apart = self.model.matching.duplicate_cosine - peers[1:] @ peers[0]
        self._fix(bias.add(row, tracks[0].last_seen, vector, trust, apart), bias)
        self._scan.put(row, self.model.unit(vector - bias.mean))

    def _fix(self, rows: list[int], bias: Bias) -> None:
        for row in rows:
            self._centres[row] = Settled(bias.mean)
            self._scan.put(row, self.model.unit(self._vectors[row] - bias.mean))

    def _claim(self) -> int:
        if self._free:
            return self._free.pop()
        row = len(self._vectors)
        if row == len(self._rows):
            self._rows.resize(row + row // 4 + 64, refcheck=False)
            self._scan.grow(len(self._rows))
        self._vectors.append(VACANT.mean)
        self._centres.append(VACANT)
        return row

    def _release(self, row: int) -> None:
        if isinstance(bias := self._centres[row], Bias):
            bias.drop(row)
        self._rows[row] = 0, 0, False, 0, np.nan
        self._scan.drop(row)
        self._vectors[row], self._centres[row] = VACANT.mean, VACANT
        self._free.append(row)


def _mean(tracks: Sequence[Track]) -> tuple[np.ndarray, float]:
    """Of all their crops, with its weight: 0 if no track has a vector."""
    known = [track for track in tracks if track.vector.any()]
    if len(known) < 2:
        return (known[0].vector, known[0].weight) if known else (tracks[0].vector, 0.0)
    weight = sum(track.weight for track in known)
    return np.sum([track.weight / weight * track.vector for track in known], axis=0), weight
