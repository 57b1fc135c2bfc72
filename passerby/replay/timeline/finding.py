"""Finds the recordings among the paths that a user names."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from passerby.replay.folder import MANIFEST, VIDEO
from passerby_edge.video.frame_folder import numbered_frames
from passerby_edge.video.opening import open_recording
from passerby_edge.video.recording import Unreadable
from passerby_shared.errors import PasserbyError

VIDEO_NAME = re.compile(
    r"(?is)[^.].*\.(mp4|m4v|mov|qt|3gp|mkv|webm|avi|ts|m2?ts|m2[tv]|mpe?g|ps|vob|h?26[45]|avc|hevc|"
    r"dav|ifv|asf|wmv|flv|f4v|ogv|mxf|nut|ivf|dv|y4m|mjpe?g)"
)
SYSTEM_FOLDERS = {"@eaDir", "#recycle", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
MAX_FILES = 1_000_000  # four months of one camera in Frigate's ten-second pieces


def find_recordings(paths: Sequence[Path]) -> list[Path]:
    """Absolute paths, each recording once. Stray files count only if nothing else is named."""
    found: dict[Path, Path] = {}
    stray = PasserbyError("name at least one video file, or a folder of them")
    for path in paths:
        if not path.exists():
            hint = ": replay reads files; `passerby run` reads cameras" if ":/" in str(path) else ""
            shown = "a URL" if hint else path  # a URL may hold a password
            raise PasserbyError(f"cannot read {shown}: no such file or folder{hint}")
        path = Path(os.path.normpath(path.absolute()))
        recordings = _search(path) if path.is_dir() else [path]
        if not path.is_dir() and not VIDEO_NAME.fullmatch(path.name):
            try:
                open_recording(path).header()
            except Unreadable as error:
                stray, recordings = error, []
        found |= {recording.resolve(): recording for recording in recordings}
    if not found:
        raise stray
    return sorted(found.values())


def _search(top: Path) -> list[Path]:
    """Its videos at any depth. Folders of pictures beside videos are snapshots, not footage."""
    videos: list[Path] = []
    picture_folders, visited = [], set()
    for name, folders, files in os.walk(top, onerror=_refuse, followlinks=True):
        folder = Path(name)
        if folder.resolve() in visited:  # by a link
            folders.clear()
            continue
        visited.add(folder.resolve())
        skipped = SYSTEM_FOLDERS | ({VIDEO} if MANIFEST in files else set())
        skipped |= {"previews"} if folder.name == "clips" else set()  # Frigate's time-lapses
        folders[:] = sorted(f for f in folders if not f.startswith(".") and f not in skipped)
        videos += [folder / file for file in files if VIDEO_NAME.fullmatch(file)]
        if len(videos) > MAX_FILES:
            raise PasserbyError(f"{top} holds over {MAX_FILES:,} videos: replay it in parts")
        if not videos and numbered_frames(files):
            picture_folders.append(folder)
    if not videos and not picture_folders:
        raise PasserbyError(f"{top} holds no video files and no numbered frames")
    return videos or picture_folders


def _refuse(error: OSError) -> None:
    raise PasserbyError(f"cannot read {error.filename}: {error.strerror}")
