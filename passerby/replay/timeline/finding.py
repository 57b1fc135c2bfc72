"""Finds the recordings among the paths that a user names."""

import os
import re
from collections.abc import Sequence
from mimetypes import guess_type
from pathlib import Path

from passerby.replay.folder import VIDEO
from passerby.replay.timeline.clips import printable
from passerby_edge.video.file import open_recording
from passerby_edge.video.frame_folder import numbered_frames
from passerby_edge.video.recording import Unreadable
from passerby_shared.config.settings import MANIFEST
from passerby_shared.errors import PasserbyError

VIDEO_NAME = re.compile(
    r"(?is)[^.].*\.(mp4|m4v|mov|qt|3gp|mkv|webm|avi|ts|m2?ts|m2[tv]|mpe?g|ps|vob|h?26[45]|avc|hevc|"
    r"dav|ifv|asf|wmv|flv|f4v|ogv|mxf|nut|ivf|dv|y4m|mjpe?g)"
)
SYSTEM_FOLDERS = {"@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
MAX_FILES = 1_000_000  # four months of one camera in Frigate's ten-second pieces
MAX_PROBED = 200  # files of unknown suffix in one folder that are opened to see if they are video


def find_recordings(paths: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """Absolute paths, each recording once; and a note for each video that is skipped."""
    found: dict[Path, Path] = {}
    skipped: list[str] = []
    stray = PasserbyError("name at least one video file, or a folder of them")
    for path in paths:
        if not path.exists():
            hint = ": replay reads files; `passerby run` reads cameras" if ":/" in str(path) else ""
            shown = "a URL" if hint else path  # a URL may hold a password
            raise PasserbyError(f"cannot read {shown}: no such file or folder{hint}")
        path = Path(os.path.normpath(path.absolute()))
        recordings = _search(path, skipped) if path.is_dir() else [path]
        if not path.is_dir() and not VIDEO_NAME.fullmatch(path.name) and (error := _fault(path)):
            stray, recordings = error, []
            skipped += [str(error)] if _is_typed_as_video(path) else []
        found |= {recording.resolve(): recording for recording in recordings}
    if not found:
        raise stray
    return sorted(found.values()), list(map(printable, skipped))


def _search(top: Path, skipped: list[str]) -> list[Path]:
    """Its videos at any depth. Folders of pictures beside videos are snapshots, not footage."""
    videos: list[Path] = []
    others: list[Path] = []
    picture_folders, visited = [], set()
    for name, folders, files in os.walk(top, onerror=_refuse, followlinks=True):
        folder = Path(name)
        if folder.resolve() in visited:  # by a link
            folders.clear()
            continue
        visited.add(folder.resolve())
        derived = {VIDEO} if MANIFEST in files else set()
        derived |= {"previews"} if folder.name == "clips" else set()  # Frigate's time-lapses
        skipped += [
            f"{folder / f} is skipped: it is made from footage" for f in derived & {*folders}
        ]
        folders[:] = sorted(f for f in {*folders} - derived - SYSTEM_FOLDERS if f[0] != ".")
        for file in files:
            if not file.startswith("."):
                (videos if VIDEO_NAME.fullmatch(file) else others).append(folder / file)
        if len(videos) > MAX_FILES:
            raise PasserbyError(f"{top} holds over {MAX_FILES:,} videos: replay it in parts")
        if not videos and numbered_frames(files):
            picture_folders.append(folder)
    unknown = [path for path in others if guess_type(path.name)[0] is None and path.is_file()]
    passed = [path for path in others if _is_typed_as_video(path)]
    passed += [path for path in unknown[:MAX_PROBED] if not _fault(path)]
    notes = [
        f"{path} is skipped for its suffix: name the file to use it" for path in sorted(passed)
    ]
    if not videos and not picture_folders:
        raise PasserbyError(
            "; ".join([f"{top} holds no video files or numbered frames", *notes[:1]])
        )
    skipped += notes
    return videos or picture_folders


def _is_typed_as_video(path: Path) -> bool:
    return (guess_type(path.name)[0] or "").startswith(("video/", "image/gif"))


def _fault(path: Path) -> Unreadable | None:
    try:
        open_recording(path).header()
    except Unreadable as error:
        return error
    return None


def _refuse(error: OSError) -> None:
    raise PasserbyError(f"cannot read {error.filename}: {error.strerror}")
