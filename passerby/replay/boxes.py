"""boxes/<camera>.npz: where each track was, and what is needed to show it on the footage again."""

import json
import zipfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from passerby.replay.parts import Part
from passerby.replay.watched import Watched
from passerby_edge.detection.masks import Polygon
from passerby_shared.errors import PasserbyError, check_format
from passerby_shared.private import atomic_write

FORMAT_VERSION = 1


class Reading(NamedTuple):
    """How one file was read. `start` is that of its Source in the manifest."""

    start: float
    rate: float
    pauses: bool
    size: int  # bytes, by which a moved file is recognised; 0 for a folder of frames
    masks: Sequence[Polygon]
    turns: int = 0  # clockwise quarter turns that make its picture upright


@dataclass(frozen=True)
class CameraBoxes:
    times: np.ndarray  # of every frame, in order
    sizes: np.ndarray  # rows of (from when, width, height)
    positions: np.ndarray  # rows of (the hub's track, time, left, top, right, bottom, score)
    readings: list[Reading]

    @classmethod
    def of(cls, part: Part, watched: Watched, tracks: Mapping[int, int]) -> Self:
        """`tracks` gives the hub's number for the edge's."""
        positions = watched.positions()
        positions = positions[np.isin(positions[:, 0], list(tracks))]
        positions[:, 0] = [tracks[number] for number in positions[:, 0].astype(int).tolist()]
        clips = {str(clip.path): clip for clip in part.clips}
        readings = []
        for source in watched.sources:
            clip = clips[source.path]
            file = source.start, clip.rate, clip.pauses, file_size(clip.path)
            readings.append(Reading(*file, part.setup.masks, watched.turns))
        return cls(watched.times(), np.reshape(watched.sizes, (-1, 3)), positions, readings)

    @classmethod
    def join(cls, stretches: Sequence[Self]) -> Self:
        """One camera's, in any order."""
        sizes = np.concatenate([stretch.sizes for stretch in stretches])
        return cls(
            np.sort(np.concatenate([stretch.times for stretch in stretches])),
            sizes[np.argsort(sizes[:, 0])],
            np.concatenate([stretch.positions for stretch in stretches]),
            [reading for stretch in stretches for reading in stretch.readings],
        )

    def only(self, tracks: Collection[int]) -> Self:
        return replace(self, positions=self.positions[np.isin(self.positions[:, 0], list(tracks))])

    def save(self, path: Path) -> None:
        header = json.dumps({"version": FORMAT_VERSION, "readings": self.readings})
        with atomic_write(path) as draft, draft.open("wb") as file:
            np.savez(
                file, header=header, times=self.times, sizes=self.sizes, positions=self.positions
            )

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path) as file:
                header = json.loads(str(file["header"]))
                check_format(path, header["version"], FORMAT_VERSION)
                readings = [Reading(*reading) for reading in header["readings"]]
                return cls(file["times"], file["sizes"], file["positions"], readings)
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            raise PasserbyError(f"{path} is damaged: replay the footage again") from None


def file_size(path: Path) -> int:
    return 0 if path.is_dir() else path.stat().st_size
