"""What is left on disk once a part has been watched."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

SPOOL, TIMES, POSITIONS, ACCOUNT = "spool", "times", "positions", "account.json"
POSITION_COLUMNS = 7  # track, time, left, top, right, bottom, score


class Source(NamedTuple):
    """A clip as it turned out: its first frame is at `start`, and `since` to `until` was used."""

    path: str
    start: float
    since: float
    until: float


@dataclass(frozen=True)
class Watched:
    """The folder holds the spool, and as float64 every frame's time and every track's positions."""

    folder: Path
    sources: list[Source] = field(default_factory=list)
    sizes: list[tuple[float, int, int]] = field(default_factory=list)  # from when, width, height
    notes: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)

    def save(self) -> None:
        account = [self.sources, self.sizes, self.notes, self.unreadable]
        (self.folder / ACCOUNT).write_text(json.dumps(account))

    @classmethod
    def load(cls, folder: Path) -> Self:
        sources, *rest = json.loads((folder / ACCOUNT).read_text())
        return cls(folder, [Source(*source) for source in sources], *rest)

    def times(self) -> np.ndarray:
        return np.fromfile(self.folder / TIMES)

    def positions(self) -> np.ndarray:
        return np.fromfile(self.folder / POSITIONS).reshape(-1, POSITION_COLUMNS)
