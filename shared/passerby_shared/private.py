"""Folders and files for their owner alone, written whole or not at all."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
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
    if sys.platform == "win32":  # which has no user ids: a file takes its folder's access list
        return
    roots = path.is_dir() and path.lstat().st_uid == 0 and not path.stat().st_mode & stat.S_ISVTX
    if roots and os.access(path, os.W_OK):
        return  # a volume that root has opened to us, as Kubernetes does by its group
    if path.exists() and {path.lstat().st_uid, path.stat().st_uid} != {os.getuid()}:
        raise PasserbyError(f"{path} belongs to another user: run as that user, with sudo -u")


def instant_lock(path: Path) -> FileLock:
    """Acquiring it raises filelock's Timeout at once if it is held. It dies with its process."""
    return FileLock(path, timeout=0, mode=0o600, thread_local=False)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yields an empty owner-only file, which replaces `path` if the block ends without an error.

    Close it inside the block. After a crash or a power cut, `path` is as it was or is whole.
    """
    draft = path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    draft.touch(0o600, exist_ok=False)
    with _renaming(draft, path):
        yield draft


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """The same for a folder of files, where `path` does not exist yet."""
    draft = path.with_suffix(f".{os.getpid()}")
    draft.mkdir(0o700)
    with _renaming(draft, path):
        yield draft


@contextmanager
def _renaming(draft: Path, path: Path) -> Iterator[None]:
    try:
        yield
        for name in draft.iterdir() if draft.is_dir() else [draft]:
            with name.open("r+b") as file:  # Windows flushes only what is open for writing
                os.fsync(file)
        draft.replace(path)
    except BaseException:
        shutil.rmtree(draft) if draft.is_dir() else draft.unlink(missing_ok=True)
        raise
    sync_folder(path.parent)


def write_private(path: Path, content: bytes) -> None:
    with atomic_write(path) as draft:
        draft.write_bytes(content)


def sync_folder(folder: Path) -> None:
    """A file's name survives a power cut only once its folder is flushed too."""
    if sys.platform == "win32":  # which cannot open a folder
        return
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
