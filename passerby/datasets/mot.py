"""Reads tracks in MOTChallenge's text format: frame, id, left, top, width, height, confidence."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from passerby_shared.errors import PasserbyError

NO_ROWS = np.empty((0, 7))
# Its names vary, but one that has a box's far corner, or another order, is not this format.
HEADER = re.compile(r"(?i)\W*frame\w*(\W+\w+){3}\W+(\w+_)?w(idth)?\W+(\w+_)?h(eight)?\b")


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
    """Takes a header, and commas, semicolons or blanks between columns. None gives no boxes."""
    rows = _read_rows(path) if path else NO_ROWS
    rows = rows[rows[:, 0].argsort(kind="stable")]
    frame, person = rows[:, :2].T.astype(np.int64)
    return TrackedBoxes(
        frame, person, np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]), rows[:, 6]
    )


def _read_rows(path: Path) -> np.ndarray:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeError:
        raise PasserbyError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    start = text.lstrip().partition("\n")[0].rstrip()
    delimiter = next((mark for mark in ";\t," if mark in start), None)
    if delimiter != ",":  # so any comma is a decimal one
        text = text.replace(",", ".")
    stripped = (line.rstrip(" \t,;") for line in text.splitlines())
    numbered = [(number, line) for number, line in enumerate(stripped, 1) if line]
    if numbered and HEADER.match(numbered[0][1]):
        del numbered[0]
    if not (lines := [line for _, line in numbered]):
        return NO_ROWS
    if (rows := _parse(lines, delimiter)) is None:
        ends = range(1, len(lines))
        bad = bisect_left(ends, True, key=lambda end: _parse(lines[:end], delimiter) is None)
        raise PasserbyError(
            f"{path}, line {numbered[bad][0]}, is not in MOT format, which is a number each for "
            f"frame,id,left,top,width,height: {lines[bad]!r:.80}"
        )
    return rows


def _parse(lines: list[str], delimiter: str | None) -> np.ndarray | None:
    """(n, 7), with a confidence of 1 where there is no such column. None for any bad line."""
    columns = 7 if len(lines[0].split(delimiter)) > 6 else 6
    try:
        rows = np.loadtxt(
            lines,
            comments=None,
            delimiter=delimiter,
            usecols=range(columns),
            ndmin=2,
            quotechar='"',
        )
    except ValueError:
        return None
    padded = np.pad(rows, ((0, 0), (0, 7 - columns)), constant_values=1)
    return padded if np.isfinite(rows).all() else None
