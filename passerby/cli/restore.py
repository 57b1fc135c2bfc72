from pathlib import Path
from typing import Annotated

import typer

from passerby.cli._options import DataOption, SiteOption


def command(
    file: Annotated[Path, typer.Argument(help="From `passerby backup`, or a copy of hub.db.")],
    site: SiteOption = None,
    data: DataOption = None,
) -> None:
    """Replace a stopped hub's store with a backup.

    What the hub stored after the backup is lost. No event or person number is used twice.
    """
    from passerby.live.backups import restore
    from passerby_shared.config.site_file import load_site

    restored = restore(load_site(site, data), file)
    print(f"Restored up to event {restored.last_event}. Events go on from {restored.next_event}.")
    if restored.files:
        print(f"Also put back, as they were missing: {', '.join(restored.files)}.")
    if restored.forgotten is None:
        print("Whoever was forgotten after the backup is back: forget them again.")
    elif restored.forgotten:
        print(f"Tracks erased again, as they were forgotten since: {restored.forgotten}.")
