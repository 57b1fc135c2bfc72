"""What a folder that a user names holds: a hub's data, or a replay's output."""

import json
from pathlib import Path

from passerby.moments import Timekeeping
from passerby.replay.folder import MANIFEST
from passerby.replay.timeline.zones import read_zone
from passerby_hub.store.database import DATABASE_NAME
from passerby_shared.errors import PasserbyError


def database_in(folder: Path) -> Path:
    if not (folder / DATABASE_NAME).is_file():
        raise PasserbyError(
            f"there is no {DATABASE_NAME} in {folder}: name the output folder of a replay, "
            "or the data folder of a hub that has run"
        )
    return folder / DATABASE_NAME


def timekeeping_of(folder: Path) -> Timekeeping:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        return Timekeeping(read_zone(manifest["zone"]), manifest["origin"])
    except (FileNotFoundError, NotADirectoryError):
        return Timekeeping()
    except (ValueError, LookupError, TypeError):
        raise PasserbyError(f"{folder / MANIFEST} is damaged: replay the footage again") from None
