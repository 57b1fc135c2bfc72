"""The options of commands that write a replay's results."""

from typing import Annotated

import typer

OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace an earlier replay's results in the folder.")
]
VideoOption = Annotated[
    bool, typer.Option("--video", help="Also write each camera's footage with its boxes drawn in.")
]
