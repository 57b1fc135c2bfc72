"""replay.json: what the results were made from, and all that is needed to rewrite them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from passerby.replay.timeline.clips import ORIGIN, Timeline
from passerby.replay.timeline.zones import read_zone
from passerby.replay.watched import Source
from passerby_shared.errors import PasserbyError, check_format
from passerby_shared.private import write_private

FORMAT_VERSION = 1
TrackRows = list[tuple[int, int, int]]  # a track, its person in tracks/, and its first frame


@dataclass(frozen=True)
class Manifest:
    dated: bool
    zone: str | None
    video: bool
    notes: list[str]
    unreadable: list[str]
    cameras: dict[str, list[Source]]
    tracks: dict[str, TrackRows]

    def timeline(self) -> Timeline:
        """A timeline with no clips, for formatting times."""
        return Timeline(dict.fromkeys(self.cameras, ()), self.dated, read_zone(self.zone))

    def save(self, path: Path) -> None:
        fields = {"version": FORMAT_VERSION, "origin": None if self.dated else ORIGIN.timestamp()}
        cameras = {name: [s._asdict() for s in files] for name, files in self.cameras.items()}
        write_private(path, json.dumps(fields | vars(self) | {"cameras": cameras}).encode())

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            fields = json.loads(path.read_bytes())
            check_format(path, fields.pop("version"), FORMAT_VERSION)
            del fields["origin"]
            cameras = {
                name: [Source(**s) for s in files] for name, files in fields["cameras"].items()
            }
            return cls(**fields | {"cameras": cameras})
        except (ValueError, TypeError, KeyError, AttributeError):
            raise PasserbyError(f"{path} is damaged or is not ours: use another folder") from None
