"""What a folder that a user names holds: a hub's data, or a replay's output."""

import json
from pathlib import Path

from passerby.footage.folder import MANIFEST
from passerby_hub.store.database import DATABASE_NAME
from passerby_shared.errors import PasserbyError


def database_in(folder: Path) -> Path:
    if not (folder / DATABASE_NAME).is_file():
        raise PasserbyError(
            f"there is no {DATABASE_NAME} in {folder}: name the output folder of a replay, "
            "or the data folder of a hub that has run"
        )
    return folder / DATABASE_NAME


def origin_of(folder: Path) -> float | None:
    """The made-up time at which a replay starts, if its footage had no dates."""
    try:
        return json.loads((folder / MANIFEST).read_bytes())["origin"]
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError):
        raise PasserbyError(f"{folder / MANIFEST} is damaged: replay the footage again") from None
