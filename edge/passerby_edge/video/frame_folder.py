"""A folder of numbered frames."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import av

from passerby_edge.video.decoding import check_size
from passerby_edge.video.frames import Frame
from passerby_edge.video.photos import SUFFIXES, read_photo
from passerby_edge.video.recording import USUAL_RATE, Header, Recording, Unreadable
from passerby_edge.video.skipping import SKIPPING_RATE, Skipper
from passerby_shared.errors import PasserbyError


def numbered_frames(names: Iterable[str]) -> list[str]:
    """The longest run of pictures whose names differ only in their numbers, in order."""
    runs = defaultdict(list)
    for name in names:
        stem, _, suffix = name.lower().rpartition(".")
        if f".{suffix}" in SUFFIXES and not name.startswith("."):
            runs[re.sub(r"\d+", "0", stem)].append((list(map(int, re.findall(r"\d+", stem))), name))
    longest = max((sorted(runs[shape]) for shape in sorted(runs)), key=len, default=[])
    return [name for _, name in longest] if len(longest) > 1 else []


class FrameFolder(Recording):
    def __init__(self, path: Path, start: float, rate: float | None) -> None:
        super().__init__(path, start)
        self._rate = rate or USUAL_RATE

    @cached_property
    def _names(self) -> list[str]:
        return numbered_frames(file.name for file in self.path.iterdir())

    def header(self) -> Header:
        return Header(len(self._names) / self._rate, self._rate)

    def _frames(self, every: bool, skipper: Skipper, seek: bool) -> Iterator[Frame]:
        stride = 1 if every else int(self._rate // SKIPPING_RATE) + 1
        cause: object = "it holds no numbered pictures"
        shown = False
        for index, name in enumerate(self._names):
            time = round(index / self._rate, 6)
            if time > self._span[1]:
                return
            if time < self._span[0]:
                continue
            self.times.append(time)
            self.landmarks[index] = time
            if index % stride or (shown and self.start + time < skipper.wanted()):
                continue
            try:
                image = read_photo(self.path / name)
                check_size(*image.shape[1::-1])
            except PasserbyError as error:
                cause = error
                self._note_damage(time, time)
                continue
            shown = True
            yield Frame(self.start + time, av.VideoFrame.from_ndarray(image, format="bgr24"))
        if not shown and self._span[0] <= 0:
            raise Unreadable(self.path, cause)
