"""Follows people from camera to camera on plain CPUs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from passerby.footage.api import replay
    from passerby.footage.progress import Progress
    from passerby.footage.result import Replay, Visit
    from passerby.live.subscriber import subscribe
    from passerby.stills.api import Reidentifier, describe, evaluate, load_stills, train
    from passerby_shared.errors import PasserbyError
    from passerby_shared.events import Appeared, Correction, Event, Forgotten, Left, Match, fold

__all__ = [
    "Appeared",
    "Correction",
    "Event",
    "Forgotten",
    "Left",
    "Match",
    "PasserbyError",
    "Progress",
    "Reidentifier",
    "Replay",
    "Visit",
    "describe",
    "evaluate",
    "fold",
    "load_stills",
    "replay",
    "subscribe",
    "train",
]

# Loaded on first use: `passerby --help` must not wait for numpy.
_HOMES = {
    "passerby_shared.errors": ("PasserbyError",),
    "passerby_shared.events": (
        "Appeared",
        "Correction",
        "Event",
        "Forgotten",
        "Left",
        "Match",
        "fold",
    ),
    "passerby.live.subscriber": ("subscribe",),
    "passerby.footage.api": ("replay", "Replay", "Progress"),
    "passerby.footage.result": ("Visit",),
    "passerby.stills.api": ("Reidentifier", "describe", "evaluate", "load_stills", "train"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(home), name)
    raise AttributeError(f"module 'passerby' has no attribute {name!r}")
