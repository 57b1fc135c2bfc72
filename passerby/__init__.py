"""Follows people from camera to camera on plain CPUs."""

from importlib import import_module
from typing import Any

# Loaded on first use: `passerby --help` must not wait for numpy.
_HOMES = {
    "Appeared": "passerby_shared.events",
    "Correction": "passerby_shared.events",
    "Event": "passerby_shared.events",
    "Forgotten": "passerby_shared.events",
    "Left": "passerby_shared.events",
    "Match": "passerby_shared.events",
    "fold": "passerby_shared.events",
    "PasserbyError": "passerby_shared.errors",
    "replay": "passerby.footage.api",
    "subscribe": "passerby.live.subscriber",
    "Reidentifier": "passerby.stills.api",
    "describe": "passerby.stills.api",
    "evaluate": "passerby.stills.api",
    "load_stills": "passerby.stills.api",
    "train": "passerby.stills.api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'passerby' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
