"""Follows people from camera to camera on plain CPUs."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from passerby.datasets.api import Reidentifier, describe, evaluate, load_stills, train
    from passerby.live.subscriber import subscribe
    from passerby.replay.api import replay
    from passerby.replay.progress import Progress
    from passerby.replay.result import Replay
    from passerby.result import Result, Visit
    from passerby.tracker import Tracker
    from passerby_shared.errors import PasserbyError
    from passerby_shared.protocol.events import (
        Appeared,
        Correction,
        Event,
        Forgotten,
        Left,
        Match,
        fold,
    )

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
    "Result",
    "Tracker",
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
    "passerby_shared.protocol.events": (
        "Appeared",
        "Correction",
        "Event",
        "Forgotten",
        "Left",
        "Match",
        "fold",
    ),
    "passerby.live.subscriber": ("subscribe",),
    "passerby.replay.api": ("replay", "Replay", "Progress"),
    "passerby.result": ("Result", "Visit"),
    "passerby.tracker": ("Tracker",),
    "passerby.datasets.api": ("Reidentifier", "describe", "evaluate", "load_stills", "train"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(home), name)
    raise AttributeError(f"module 'passerby' has no attribute {name!r}")


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        """Keeps the subpackage `replay`, once imported, from hiding the function of that name."""
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
