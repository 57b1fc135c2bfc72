"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

TIME_HELP = (
    "Such as \"2026-03-01 14:30\", in the site's or the replay's zone, unless it names one; "
    "or 0:01:30 in footage that has no dates."
)
SiteArgument = Annotated[
    Path | None, typer.Argument(metavar="SITE.TOML", help="The site's settings.")
]
SiteOption = Annotated[Path | None, typer.Option("--site", help="The site's settings file.")]
DataOption = Annotated[
    Path | None,
    typer.Option("--data", help="The data folder. [default: $PASSERBY_HOME, or the user's own]"),
]
HubOption = Annotated[
    str | None, typer.Option("--hub", metavar="HOST[:PORT]", help="A hub on the network.")
]
KeyOption = Annotated[
    Path | None, typer.Option("--key", help="A file from `passerby keys add`, to reach --hub.")
]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace an earlier replay's results in the folder.")
]
VideoOption = Annotated[
    bool, typer.Option("--video", help="Also write each camera's footage with its boxes drawn in.")
]
EmbedderOption = Annotated[
    Path | None, typer.Option(help="The ONNX embedder that the replay used, if it was your own.")
]
