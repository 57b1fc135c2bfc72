"""Folders and files for their owner alone."""

import os
from pathlib import Path

from filelock import FileLock

from passerby_shared.errors import PasserbyError


def make_folder(path: Path) -> Path:
    """For a folder that the user names. One that exists keeps its mode: it may have other uses."""
    path.mkdir(0o700, parents=True, exist_ok=True)
    return path


def private_folder(path: Path) -> Path:
    """For a folder that is ours alone."""
    make_folder(path.parent)
    check_owner(make_folder(path))
    path.chmod(0o700)
    return path


def check_owner(path: Path) -> None:
    """Holds for root too, whose new files the owner could not read."""
    if path.exists() and {path.lstat().st_uid, path.stat().st_uid} != {os.getuid()}:
        raise PasserbyError(f"{path} belongs to another user: run as that user, with sudo -u")


def instant_lock(path: Path) -> FileLock:
    """Acquiring it raises filelock's Timeout at once if it is held. It dies with its process."""
    return FileLock(path, timeout=0, mode=0o600, thread_local=False)


def write_private(path: Path, content: bytes) -> None:
    """After a crash, the file is as it was or has all of `content`."""
    draft = path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """A file's name survives a power cut only once its folder is flushed too."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def file_stamp(path: Path | None) -> tuple[int, ...] | None:
    """Changes whenever the file does. None if there is no file."""
    try:
        status = path.stat() if path else None
    except OSError:
        return None
    return status and (status.st_ino, status.st_ctime_ns, status.st_size)
