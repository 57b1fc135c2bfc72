"""Watches chunks as Ray tasks. Nodes need passerby and the footage, but no shared output folder."""

import logging
import os
import shutil
import socket
import tempfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from passerby.replay.parts import Chunk
from passerby.replay.watching import watch
from passerby.replay.worker_pool import Advance, one_thread
from passerby_shared.errors import PasserbyError
from passerby_shared.private import atomic_folder

SCRATCH = "passerby-ray-"
CONNECT_SECONDS = 10
RETRIES = 3  # of a task whose worker died


def watch_on_ray(chunks: Sequence[Chunk], work: Path, advance: Advance, address: str) -> None:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError:
        raise PasserbyError("--ray needs Ray: pip install '.[ray]'") from None
    if address == "local":  # a new head node would ask cloud metadata services where it is
        raise PasserbyError("--ray joins a running cluster: leave it out to use this machine")
    ours = not ray.is_initialized()
    try:
        if ours:
            _check_listening(address)
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise PasserbyError(f"cannot join a Ray cluster at {address}: {cause:.300}") from None
    task = ray.remote(num_cpus=1, max_retries=RETRIES)(_watch)
    pending = {task.remote(chunk): chunk for chunk in chunks}
    try:
        while pending:
            [done], _ = ray.wait(list(pending))
            chunk = pending.pop(done)
            try:
                files = ray.get(done)
            except ray.exceptions.RayError as error:
                cause = str(error).strip().splitlines()[-1]
                camera = chunk.part.camera
                raise PasserbyError(f"Ray could not watch {camera}: {cause:.300}") from None
            if isinstance(files, Exception):
                raise PasserbyError(f"on a Ray node: {files}")
            with atomic_folder(work / chunk.key) as folder:
                for name, content in files.items():
                    (folder / name).write_bytes(content)
            advance(chunk.seconds)
    finally:
        for reference in pending:
            ray.cancel(reference)
        if ours:
            ray.shutdown()


def _delete_stale_scratch() -> None:
    """A killed worker leaves pictures of people behind. The next task on its node erases them."""
    if os.name != "posix":  # elsewhere, signal 0 does not merely ask
        return
    for folder in Path(tempfile.gettempdir()).glob(f"{SCRATCH}[0-9]*-*"):
        try:
            os.kill(int(folder.name.removeprefix(SCRATCH).partition("-")[0]), 0)
        except ProcessLookupError:
            shutil.rmtree(folder, ignore_errors=True)
        except (PermissionError, ValueError):  # not ours
            continue


def _check_listening(address: str) -> None:
    """Ray itself would go on trying an address where nothing listens for many minutes."""
    if address != "auto":
        place = urlsplit(address if "://" in address else f"//{address}")
        if not place.port:
            raise ValueError("give it as HOST:PORT, ray://HOST:PORT or auto")
        socket.create_connection((place.hostname, place.port), CONNECT_SECONDS).close()


def _watch(chunk: Chunk) -> dict[str, bytes] | Exception:
    _delete_stale_scratch()
    with tempfile.TemporaryDirectory(prefix=f"{SCRATCH}{os.getpid()}-") as work, one_thread():
        try:
            for clip in chunk.part.clips:
                clip.path.stat()  # a file that this node lacks must not pass for a damaged one
            watch(chunk, Path(work), lambda seconds: None)
        except (PasserbyError, OSError) as error:
            return error
        return {path.name: path.read_bytes() for path in Path(work, chunk.key).iterdir()}
