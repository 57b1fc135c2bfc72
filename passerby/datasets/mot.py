"""Reads tracks in MOTChallenge's text format: frame, id, left, top, width, height, confidence."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from passerby_shared.errors import PasserbyError

NO_ROWS = np.empty((0, 7))


@dataclass(frozen=True, eq=False)
class TrackedBoxes:
    """One camera's boxes, in order of frame.

    Attributes:
        frame: Counts from 1, and on through all of a camera's files.
        person: Whose box it is.
        xyxy: (n, 4) left, top, right and bottom, in pixels.
        score: The detector's confidence.

    Example:
        boxes = passerby.load_replay("result").boxes("door")
        first_person = boxes[boxes.person == 1]
    """

    frame: np.ndarray
    person: np.ndarray
    xyxy: np.ndarray
    score: np.ndarray

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: np.ndarray | slice) -> "TrackedBoxes":
        return TrackedBoxes(self.frame[rows], self.person[rows], self.xyxy[rows], self.score[rows])


def read_boxes(path: Path | None) -> TrackedBoxes:
    """Takes commas, semicolons or spaces between columns, and a header. None gives no boxes."""
    rows = _read_rows(path) if path else NO_ROWS
    rows = rows[rows[:, 0].argsort(kind="stable")]
    frame, person = rows[:, :2].T.astype(np.int64)
    return TrackedBoxes(
        frame, person, np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]), rows[:, 6]
    )


def _read_rows(path: Path) -> np.ndarray:
    content = path.read_bytes()
    encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    text = content.decode(encoding, "replace").translate(str.maketrans(",;", "  "))
    lines = text.splitlines()
    if lines and lines[0].lstrip('#" ').lower().startswith("frame"):
        lines[0] = ""
    if not (first := next((line.split() for line in lines if line.strip()), None)):
        return NO_ROWS
    columns = 7 if len(first) > 6 else 6
    try:
        rows = np.loadtxt(lines, usecols=range(columns), ndmin=2, comments=None)
        if not np.isfinite(rows).all():
            raise ValueError
    except ValueError:
        number = next(_bad_lines(lines, columns), 1)
        raise PasserbyError(
            f"{path}, line {number}, is not in MOT format: frame,id,left,top,width,height"
        ) from None
    return np.pad(rows, ((0, 0), (0, 7 - columns)), constant_values=1)


def _bad_lines(lines: list[str], columns: int) -> Iterator[int]:
    for number, line in enumerate(lines, 1):
        try:
            values = np.array(line.split()[:columns], float)
            if len(values) not in (0, columns) or not np.isfinite(values).all():
                yield number
        except ValueError:
            yield number
