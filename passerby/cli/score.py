"""`passerby score`."""

import json
from pathlib import Path
from typing import Annotated

import typer

TITLES = {
    "idf1": "IDF1",
    "hota": "HOTA",
    "deta": "  detection (DetA)",
    "assa": "  association (AssA)",
    "idf1_local": "IDF1 within cameras",
    "box_f1": "box F1",
    "link_precision": "link precision",
    "link_recall": "link recall",
    "link_f1": "link F1",
}


def command(
    truth: Annotated[
        Path,
        typer.Argument(metavar="TRUTH", help="A folder with a <camera>.txt each, in MOT format."),
    ],
    results: Annotated[
        Path,
        typer.Argument(metavar="RESULTS", help="A replay's output folder, or a folder like TRUTH."),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score tracks against ground truth.

    Prints IDF1, HOTA, and the precision and recall of links between cameras, in percent.
    """
    from passerby.datasets.tracking_scores import score

    figures = score(truth, results)
    if as_json:
        print(json.dumps(figures))
        return
    for name, title in TITLES.items():
        print(f"{title:22}{'-' if figures[name] is None else figures[name]:>6}")
