"""`passerby export`: one person's journey as a clip and a sheet."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from passerby_shared.errors import FootageMoved, PasserbyError


def command(
    person: Annotated[int, typer.Argument(metavar="PERSON", min=1, max=1 << 62)],
    data: Annotated[Path, typer.Option(metavar="DIR", help="The --out folder of a replay.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where to write. [default: person-N]")
    ] = None,
    moved_to: Annotated[
        Path | None, typer.Option("--footage", help="Where the footage is, if it has moved.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier export in the folder.")
    ] = False,
) -> None:
    """Write a person's journey as clip.mp4, with everyone else blurred, and as sheet.html."""
    from passerby.browsing.export import CLIP, SHEET, export, read_journey
    from passerby.browsing.folders import database_in
    from passerby.replay.footage import Footage
    from passerby_hub.store.database import open_for_reading

    database, footage, out = database_in(data), Footage(data), out or Path(f"person-{person}")
    if not overwrite and any((out / name).exists() for name in (CLIP, SHEET)):
        raise PasserbyError(f"{out} holds an export: add --overwrite, or give --out another folder")
    if moved_to:
        footage.look_in(moved_to)
    with closing(open_for_reading(database)) as db:
        journey = read_journey(db, footage, person)
    if journey.person != person:
        print(f"Person {person} was joined to person {journey.person}.")
    try:
        export(journey, footage, out)
    except FootageMoved as error:
        raise PasserbyError(f"{error}. Give --footage the folder that holds it now") from None
    print(f"Wrote {out / CLIP} and {out / SHEET}. Watch the clip through before you pass it on.")
