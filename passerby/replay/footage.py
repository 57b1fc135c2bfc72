"""Reads a replay's footage again, with its masks black and with each person's box."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from passerby.replay.boxes import CameraBoxes, Reading, file_size
from passerby.replay.folder import BOXES
from passerby.replay.manifest import Manifest
from passerby.replay.timeline.clips import printable
from passerby.replay.tracks import LONGEST_BRIDGE, SLACK, boxes
from passerby.replay.watched import Source
from passerby_edge.detection.masks import Masks
from passerby_edge.detection.view import turned, turned_back
from passerby_edge.video.file import open_recording
from passerby_edge.video.frames import Frame
from passerby_shared.config.settings import MANIFEST
from passerby_shared.errors import FootageMoved, PasserbyError

Size = tuple[int, int]  # width and height


@dataclass(frozen=True)
class Shot:
    time: float
    image: np.ndarray  # BGR
    people: dict[int, np.ndarray]  # person -> left, top, right and bottom, in the image's pixels


class Footage:
    """With `upright`, a sideways camera's frames are turned. `moved` has the files that were found
    elsewhere, by their path in the manifest."""

    def __init__(self, folder: Path, upright: bool = True) -> None:
        if not (folder / MANIFEST).exists():
            raise PasserbyError(
                f"{folder} holds no replay, and a live hub keeps no video: "
                "run `passerby replay` on the recorder's files for that time"
            )
        self.manifest = Manifest.load(folder / MANIFEST)
        self.moved: dict[str, str] = {}
        self._folder, self._upright, self._boxes = folder, upright, dict[str, CameraBoxes]()

    def boxes(self, camera: str) -> CameraBoxes:
        if camera not in self.manifest.cameras:
            raise PasserbyError(f"this replay has no camera {camera!r}")
        if camera not in self._boxes:
            if not (path := self._folder / BOXES / f"{camera}.npz").exists():
                raise PasserbyError(
                    "this replay is from an earlier release, which kept no record of its masks: "
                    "replay the footage again to watch or export it"
                )
            self._boxes[camera] = CameraBoxes.load(path)
        return self._boxes[camera]

    def files(self, camera: str, since: float, until: float) -> list[tuple[Source, Reading]]:
        """Those that hold any of that time."""
        readings = {reading.start: reading for reading in self.boxes(camera).readings}
        return [
            (source._replace(path=self.moved.get(source.path, source.path)), readings[source.start])
            for source in self.manifest.cameras[camera]
            if source.since <= until and since < source.until
        ]

    def check(self, camera: str, since: float, until: float) -> None:
        """Raises unless every file of that time is where it should be."""
        for source, reading in self.files(camera, since, until):
            if not _is_the_file(Path(source.path), reading):
                raise FootageMoved(f"the footage has moved or changed: {printable(source.path)}")

    def look_in(self, place: Path) -> None:
        """Looks for each missing file under a folder, by the end of its old path and by its size.
        `place` may also be one file, renamed."""
        for camera in self.manifest.cameras:
            for source, reading in self.files(camera, -math.inf, math.inf):
                if not _is_the_file(old := Path(source.path), reading):
                    options = [place.joinpath(*old.parts[cut:]) for cut in range(1, len(old.parts))]
                    options += [place] if reading.size else []
                    if new := next((path for path in options if _is_the_file(path, reading)), None):
                        self.moved[source.path] = str(new.absolute())

    def shots(
        self,
        camera: str,
        persons: Mapping[int, int],
        within: Size,
        since: float = -math.inf,
        until: float = math.inf,
        most_rate: float = math.inf,
        hardware: str | None = None,
    ) -> Iterator[Shot]:
        """Frames that are scaled to fit `within`. `persons` gives the person of each track whose
        boxes are wanted."""
        self.check(camera, since, until)
        kept = self.boxes(camera)
        times = kept.times[slice(*np.searchsorted(kept.times, (since - SLACK, until + SLACK)))]
        windows = boxes(times, _around(kept.positions, since, until), persons)
        rows, turns = np.empty((0, 7)), self._turns(camera)
        within = within[::-1] if turns % 2 else within
        for frame, masks in self._frames(camera, since, until, most_rate, hardware):
            index = np.searchsorted(times, frame.time - SLACK)
            while not len(rows) or rows[-1, 0] < index:
                rows = next(windows, np.full((1, 7), np.inf))
            image = masks.apply(frame.colour(min(np.divide(within, frame.size))))
            here = rows[slice(*np.searchsorted(rows[:, 0], (index, index + 1)))]
            image = turned(image, turns)
            corners = [turned_back(row[2:6], 1, 1, -turns % 4) for row in here.tolist()]
            pixels = np.reshape(corners, (-1, 4)) * (image.shape[1::-1] * 2)
            people = dict(zip(here[:, 1].astype(int).tolist(), pixels, strict=True))
            yield Shot(frame.time, image, people)

    def size(self, cameras: list[str], longest_side: int) -> Size:
        """The least that holds these cameras' pictures, if need be scaled down. Sides are even."""
        sizes = [np.roll(self.boxes(c).sizes[:, 1:], self._turns(c), axis=1) for c in cameras]
        largest = np.concatenate(sizes).max(axis=0)
        width, height = largest * min(longest_side / largest.max(), 1)
        return max(round(width / 2) * 2, 2), max(round(height / 2) * 2, 2)

    def _turns(self, camera: str) -> int:
        return self._upright * max(reading.turns for reading in self.boxes(camera).readings)

    def _frames(
        self, camera: str, since: float, until: float, most_rate: float, hardware: str | None
    ) -> Iterator[tuple[Frame, Masks]]:
        due = -math.inf
        for source, reading in self.files(camera, since, until):
            recording = open_recording(
                Path(source.path),
                source.start,
                rate=reading.rate,
                pauses=reading.pauses,
                hardware=hardware,
            )
            masks = Masks(reading.masks)
            # A file whose clock jumps is longer or shorter than it says, and cannot be sought in.
            steady = abs(source.start + (recording.header().seconds or 0) - source.until) < 1
            for frame in recording.frames(
                True, since=max(since, source.since) - SLACK, seek=steady
            ):
                if frame.time > until + SLACK or frame.time >= source.until:
                    break
                if frame.time >= due:
                    due = frame.time + 0.95 / most_rate  # frame times jitter
                    yield frame, masks


def _is_the_file(path: Path, reading: Reading) -> bool:
    try:
        return file_size(path) == reading.size
    except (OSError, ValueError):
        return False


def _around(positions: np.ndarray, since: float, until: float) -> np.ndarray:
    """The rows of the tracks that reach into that time, or that a bridge may."""
    tracks, times = positions[:, :2].T
    begun, going = tracks[times <= until + LONGEST_BRIDGE], tracks[times >= since - LONGEST_BRIDGE]
    return positions[np.isin(tracks, np.intersect1d(begun, going))]
