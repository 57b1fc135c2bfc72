"""Finds the database in a folder that a user names."""

from pathlib import Path

from passerby_hub.store.database import DATABASE_NAME
from passerby_shared.errors import PasserbyError


def database_in(folder: Path) -> Path:
    if not (folder / DATABASE_NAME).is_file():
        raise PasserbyError(
            f"there is no {DATABASE_NAME} in {folder}: name the output folder of a replay, "
            "or the data folder of a hub that has run"
        )
    return folder / DATABASE_NAME
