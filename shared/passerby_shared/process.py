"""What holds for a whole process: its platform, threads, garbage collector and open files."""

import gc
import os
import sys

from passerby_shared.errors import PasserbyError

OPEN_FILES = 8192  # two for each camera of the largest site


def require_unix() -> None:
    """A live site needs Unix sockets, signals and file modes."""
    if sys.platform == "win32":
        raise PasserbyError(
            "a live site needs Linux or macOS: on Windows use WSL or Docker, or replay recordings"
        )


def use_one_thread() -> None:
    """For work that is spread over processes, one a core. Call it before numpy is imported."""
    for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(pool, "1")


def collect_seldom() -> None:
    """A full garbage collection walks every object that numba has loaded."""
    gc.set_threshold(20_000, 20, 100)


def allow_many_open_files() -> None:
    """The usual soft limit, 1,024 on Linux and 256 on macOS, is less than one for each camera."""
    if sys.platform != "win32":  # which allows 8,192 already
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
