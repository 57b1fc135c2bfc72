"""What is left on disk once a part, or a chunk of one, has been watched."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from passerby.replay.parts import Part
from passerby_edge.transport.spool import SpoolWriter
from passerby_shared.private import atomic_folder
from passerby_shared.protocol.messages import Body, Boxes

SPOOL, TIMES, POSITIONS, SUMMARY = "spool", "times", "positions", "summary.json"
POSITION_COLUMNS = 7  # track, time, left, top, right, bottom, score


class Source(NamedTuple):
    """A file as it was decoded: its first frame is at `start`, and `since` to `until` was used."""

    path: str
    start: float
    since: float
    until: float


@dataclass
class Watched:
    """The folder holds the spool, and as float64 every frame's time and every track's positions."""

    folder: Path
    sources: list[Source] = field(default_factory=list)
    sizes: list[tuple[float, int, int]] = field(default_factory=list)  # from when, width, height
    notes: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    landmarks: dict[str, float] = field(default_factory=dict)  # a chunk's key frames -> their times
    turns: int = 0  # clockwise quarter turns that put its people upright
    problems: list[str] = field(default_factory=list)  # why the camera cannot work well

    def save(self) -> None:
        (self.folder / SUMMARY).write_text(json.dumps(astuple(self)[1:]))

    @classmethod
    def load(cls, folder: Path) -> Self:
        sources, *rest = json.loads((folder / SUMMARY).read_text())
        return cls(folder, [Source(*source) for source in sources], *rest)

    def times(self) -> np.ndarray:
        return np.fromfile(self.folder / TIMES)

    def positions(self) -> np.ndarray:
        return np.fromfile(self.folder / POSITIONS).reshape(-1, POSITION_COLUMNS)


def common_problems(pieces: Sequence[Watched]) -> list[str]:
    """Those of at least half of a camera's pieces. Pieces with nobody in them count only if all
    are so: one windy night does not mean that the camera never finds anyone."""
    pieces = [piece for piece in pieces if (piece.folder / POSITIONS).stat().st_size] or pieces
    counts = Counter(problem for piece in pieces for problem in piece.problems)
    return [problem for problem, count in counts.items() if 2 * count >= len(pieces)]


@contextmanager
def writing(
    folder: Path, part: Part
) -> Iterator[tuple[Watched, Callable[[float, list[Body]], None]]]:
    """A Watched to fill in, and a function that stores messages in it. It appears as `folder`
    once it is whole."""

    def record(time: float, bodies: list[Body]) -> None:
        for body in bodies:
            spool.add(time, body)
            if isinstance(body, Boxes):
                rows = [(track, at, *box, score) for track, at, box, score in body.positions]
                positions.write(np.array(rows, float).tobytes())

    with (
        atomic_folder(folder) as draft,
        SpoolWriter(draft / SPOOL, part.camera, part.spool) as spool,
        (draft / POSITIONS).open("wb") as positions,
    ):
        yield (watched := Watched(draft)), record
        watched.save()
