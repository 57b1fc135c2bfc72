"""A finished replay to which footage is added. Its store goes on, with the operator's answers."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from passerby.replay.boxes import CameraBoxes, file_size
from passerby.replay.folder import BOXES
from passerby.replay.manifest import Manifest
from passerby.replay.parts import Part, Setup
from passerby.replay.timeline.clips import Clip, Timeline
from passerby.replay.timeline.overlaps import NAME_PRECISION
from passerby_shared.config.settings import MANIFEST, MODEL_NAME
from passerby_shared.errors import PasserbyError


class EarlierReplay:
    def __init__(self, folder: Path) -> None:
        if not (folder / MANIFEST).exists():
            raise PasserbyError(f"{folder} holds no replay to add to: leave out --add")
        if not (folder / BOXES).exists():
            raise PasserbyError(
                f"{folder} was written by release 0.1, which did not record its masks or frame "
                "times: replay all of the footage into another folder"
            )
        self.folder, self.manifest = folder, Manifest.load(folder / MANIFEST)
        self.model = folder / MODEL_NAME if (folder / MODEL_NAME).exists() else None
        self._readings = {
            camera: CameraBoxes.load(folder / BOXES / f"{camera}.npz").readings
            for camera in self.manifest.cameras
        }

    def new_in(self, timeline: Timeline) -> Timeline:
        """The timeline less the files that have been watched."""
        if timeline.dated != self.manifest.dated:
            raise PasserbyError(
                f"the footage in {self.folder} has {'dates' if self.manifest.dated else 'no dates'}"
                ", and what is added must be the same: see --start"
            )
        owners = {s.path: name for name, files in self.manifest.cameras.items() for s in files}
        for name in timeline.cameras.keys() - self.manifest.cameras.keys():
            # A camera's name depends on the other paths that are given with it.
            if again := owners.keys() & {str(clip.path) for clip in timeline.cameras[name]}:
                path = min(again)
                raise PasserbyError(
                    f"{path} was replayed as the camera {owners[path]}, and would now be {name}: "
                    "replay all of the footage with --overwrite"
                )
            if name.casefold() in map(str.casefold, self.manifest.cameras):
                raise PasserbyError(
                    f"{name} differs from an earlier camera only in case: rename it"
                )
        cameras = {name: self._new(name, clips) for name, clips in timeline.cameras.items()}
        if not any(cameras.values()):
            raise PasserbyError(f"{self.folder} has all of this footage already")
        return replace(
            timeline,
            cameras={name: clips for name, clips in cameras.items() if clips},
            notes=tuple(note for note in timeline.notes if note not in self.manifest.notes),
            unreadable=tuple(x for x in timeline.unreadable if x not in self.manifest.unreadable),
        )

    def masked(self, camera: str, setup: Setup) -> Setup:
        """A camera keeps the masks that it had, unless it is given others."""
        readings = self._readings.get(camera)
        if setup.masks or not readings:
            return setup
        return replace(setup, masks=tuple(tuple((x, y) for x, y in m) for m in readings[-1].masks))

    def renamed(self, part: Part) -> Part:
        """Under a spool name that no earlier part had, or the hub would drop it as a repeat."""
        files = sum(map(len, self.manifest.cameras.values()))
        return replace(part, spool=f"{part.spool}-after-{files}", key=f"{part.key}-{files}")

    def _new(self, camera: str, clips: Sequence[Clip]) -> tuple[Clip, ...]:
        sources = self.manifest.cameras.get(camera, [])
        sizes = {reading.start: reading.size for reading in self._readings.get(camera, ())}
        watched = {(Path(source.path).name, sizes[source.start]) for source in sources}
        new: list[Clip] = []
        for clip in clips:
            end = max(clip.end - NAME_PRECISION, clip.start + 1 / clip.rate)
            index = bisect_left(sources, end, key=lambda source: source.since)
            overlap = sources[index - 1].until - clip.start if index else 0
            if overlap <= NAME_PRECISION and (overlap <= 0 or clip.end > sources[index - 1].until):
                start = clip.start + max(overlap, 0)
                new.append(replace(clip, start=start, follows=clip.follows and bool(new)))
            elif (clip.path.name, file_size(clip.path)) not in watched:
                raise PasserbyError(
                    f"{clip.path} shows {camera} at the same time as {sources[index - 1].path}: "
                    "say when it begins with --start, or give it another camera's name"
                )
        return tuple(new)
