"""A video file, or a folder of numbered frames, as Frames with sound times."""

from pathlib import Path

from passerby_edge.video.file import VideoFile
from passerby_edge.video.frame_folder import FrameFolder
from passerby_edge.video.recording import Recording
from passerby_shared.errors import PasserbyError


def open_recording(
    path: Path,
    start: float = 0.0,
    *,
    rate: float | None = None,
    pauses: bool = False,
    hardware: str | None = None,
) -> Recording:
    """`rate` is the frame rate of footage without timestamps. `pauses` says that the recorder
    follows the wall clock, and may have stopped and started within the file."""
    if not path.exists():
        raise PasserbyError(f"cannot read {path}: there is no such file")
    if path.is_dir():
        return FrameFolder(path, start, rate)
    return VideoFile(path, start, rate, pauses, hardware)
