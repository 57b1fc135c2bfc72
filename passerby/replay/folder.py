"""The output folder: its results are replaced whole, and an interrupted run's work is kept."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from filelock import Timeout

from passerby.replay.manifest import Manifest
from passerby_hub.server.store_owner import is_running
from passerby_hub.store.database import DATABASE_NAME
from passerby_shared.config.settings import MANIFEST, MODEL_NAME
from passerby_shared.errors import PasserbyError
from passerby_shared.private import atomic_write, instant_lock, make_folder

TRACKS, BOXES, VIDEO = "tracks", "boxes", "video"
EVENTS, JOURNEYS, REPORT = "matches.jsonl", "journeys.csv", "report.html"
CROSSINGS, STAYS = "crossings.csv", "stays.csv"
DATABASE_FILES = tuple(DATABASE_NAME + suffix for suffix in ("", "-wal", "-shm"))
RESULTS = (
    MANIFEST,
    TRACKS,
    BOXES,
    EVENTS,
    JOURNEYS,
    CROSSINGS,
    STAYS,
    REPORT,
    VIDEO,
    MODEL_NAME,
    *DATABASE_FILES,
)
UNFINISHED = ".unfinished"


def check_folder(out: Path, overwrite: bool, video: bool = False) -> None:
    """Raises unless results can go to `out`. Changes nothing."""
    if out.exists() and not out.is_dir():
        raise PasserbyError(f"{out} is a file: give --out a folder")
    if (out / MANIFEST).exists():
        if is_running(out):
            raise PasserbyError(f"{out} is open in `passerby view`: stop that first")
        if not overwrite:
            raise PasserbyError(
                f"{out} holds the results of an earlier replay: "
                "say --add to extend them or --overwrite to replace them, or use another folder"
            )
        if _made_video(out) or not video:
            return
        names = [VIDEO]
    else:
        names = [name for name in RESULTS if video or name != VIDEO]
    if taken := [name for name in names if (out / name).exists()]:
        raise PasserbyError(
            f"{out / taken[0]} is in the way, and no replay wrote it: give --out another folder"
        )


@contextmanager
def workspace(out: Path, overwrite: bool, video: bool) -> Iterator[tuple[Path, Path]]:
    """A folder for work, which outlives a failure, and one for results, which move to `out` once
    all are written. Until then any earlier results stay as they are."""
    unfinished = out / UNFINISHED
    work, results = unfinished / "parts", unfinished / "results"
    made = not out.exists()
    for folder in (out, unfinished, work):
        make_folder(folder)
    try:
        with instant_lock(unfinished / "lock"):
            try:
                check_folder(out, overwrite, video)
                shutil.rmtree(results, ignore_errors=True)
                results.mkdir(0o700)
                yield work, results
                check_folder(out, overwrite, video)  # `view` may have opened it meanwhile
                _publish(results, out)
                shutil.rmtree(work)
            finally:
                for half_made in (results, *work.glob("*.*")):
                    shutil.rmtree(half_made, ignore_errors=True)
    except Timeout:
        raise PasserbyError(f"another replay is writing to {out}: wait for it to end") from None
    except sqlite3.OperationalError as error:
        raise PasserbyError(f"cannot write to {out} ({error}): mend that, and run again") from None
    except BaseException:
        if not any(work.iterdir()):
            shutil.rmtree(out if made else unfinished)
        raise
    shutil.rmtree(unfinished)


def discard_unfinished(out: Path) -> list[Path]:
    """For `forget`: an interrupted replay's work holds pictures of people who have no number yet.
    Returns the folder if a running replay is using it."""
    unfinished = out / UNFINISHED
    if unfinished.is_dir():
        try:
            instant_lock(unfinished / "lock").acquire().lock.release()
        except Timeout:
            return [unfinished]
        shutil.rmtree(unfinished)
    return []


@contextmanager
def create(path: Path) -> Iterator[TextIO]:
    """A text file for its owner alone, which replaces `path` once it is whole."""
    with atomic_write(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield file


def _made_video(out: Path) -> bool:
    return Manifest.load(out / MANIFEST).video


def _publish(results: Path, out: Path) -> None:
    if (out / MANIFEST).exists():
        for name in RESULTS[1:]:
            if (out / name).is_dir():
                if name != VIDEO or _made_video(out):
                    shutil.rmtree(out / name)
            elif not (results / name).exists():  # the rest are replaced in one step
                (out / name).unlink(missing_ok=True)
    for path in results.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    for name in RESULTS:  # the manifest first: it marks the rest as ours
        if (results / name).exists():
            (results / name).replace(out / name)
